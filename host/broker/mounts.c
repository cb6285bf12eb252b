/* Opens the shares, and builds the mount table that the guest asks for. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/broker/internal.h"
#include "host/util.h"

static struct share *shares;
static size_t share_count;
static char *table;
static size_t table_size;

static uint32_t open_share(const struct config_mount *mount)
{
    struct share *share = &shares[share_count++];
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = mount->refuses_links ? RESOLVE_NO_SYMLINKS : 0,
    };
    int fd = (int)syscall(SYS_openat2, AT_FDCWD, mount->source, &how, sizeof(how));
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        fail("cannot share %s: %s", mount->source, strerror(errno));
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        fail("cannot share %s: it is neither a directory nor a regular file", mount->source);
    *share = (struct share){
        .fd = fd,
        .read_only = mount->read_only,
        .is_directory = S_ISDIR(status.st_mode),
        .guest_path = mount->guest_path,
    };
    int64_t number = handle_create(&(struct handle){
        .fd = fd,
        .kind = HANDLE_PATH,
        .rights = mount->read_only ? 0 : RIGHT_CHANGE,
        .share = share,
    });

    /* The share holds its handle for good, so that CLOSE cannot take its descriptor away. */
    handle_get((uint64_t)number);
    return (uint32_t)number;
}

static void append(const struct config_mount *mount)
{
    bool is_share = mount->kind == HC_MOUNT_SHARE;
    const char *text = is_share || !mount->source ? "" : mount->source;
    size_t size = roundup(sizeof(struct hc_mount) + strlen(mount->guest_path) + strlen(text) + 2,
                          sizeof(uint64_t));

    table = resize(table, table_size + size, 1);
    struct hc_mount *entry = memset(table + table_size, 0, size);

    entry->size = (uint32_t)size;
    entry->kind = mount->kind;
    entry->handle = is_share ? open_share(mount) : 0;
    entry->read_only = mount->read_only;
    entry->flags = mount->flags;
    entry->mode = mount->mode;
    entry->uid = mount->uid;
    entry->gid = mount->gid;
    entry->byte_limit = mount->byte_limit;
    stpcpy(stpcpy(entry->strings, mount->guest_path) + 1, text);
    table_size += size;
}

void mounts_prepare(const struct config *config)
{
    shares = resize(NULL, config->mount_count, sizeof(*shares));
    for (size_t i = 0; i < config->mount_count; i++)
        append(&config->mounts[i]);
}

const struct share *broker_shares(size_t *count)
{
    *count = share_count;
    return shares;
}

int64_t serve_mounts(struct call *call)
{
    call_copy_out(&call->args[0], table, table_size);
    return (int64_t)table_size;
}
