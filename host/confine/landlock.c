#include "host/confine/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/confine/confine.h"
#include "host/util.h"

/* The first version of each feature, and the parts of the ABI that Debian 12's headers lack. */
#define VERSION_REFER 2 /* Before it, no file could move between directories. */
#define VERSION_TRUNCATE 3
#define VERSION_NETWORK 4
#define VERSION_SCOPES 6
#define ACCESS_TRUNCATE (1ULL << 14)
#define ACCESS_TCP_BIND_AND_CONNECT 3
#define SCOPE_ABSTRACT_SOCKETS 1

struct ruleset_attributes {
    uint64_t files, network, scopes;
};

#define ACCESS_ALL ((ACCESS_TRUNCATE << 1) - 1)
#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ACCESS_FOR_FILES                                                                         \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | \
     ACCESS_TRUNCATE)

static const uint64_t access_for[] = {
    [LANDLOCK_READ] = ACCESS_READ,
    [LANDLOCK_RUN] = ACCESS_READ | LANDLOCK_ACCESS_FS_EXECUTE,
    [LANDLOCK_WRITE] = ACCESS_ALL & ~(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
                                      LANDLOCK_ACCESS_FS_MAKE_BLOCK),
    [LANDLOCK_DEVICE] = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE,
};

static uint64_t handled;

int confine_landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    return version < VERSION_REFER ? 0 : (int)version;
}

int landlock_begin(bool network)
{
    int version = confine_landlock_version();

    if (!version)
        return -1;
    handled = version < VERSION_TRUNCATE ? ACCESS_ALL & ~ACCESS_TRUNCATE : ACCESS_ALL;
    struct ruleset_attributes attributes = {
        .files = handled,
        .network = version < VERSION_NETWORK || network ? 0 : ACCESS_TCP_BIND_AND_CONNECT,
        .scopes = version < VERSION_SCOPES ? 0 : SCOPE_ABSTRACT_SOCKETS,
    };

    return (int)must(syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0),
                     "create Landlock rules");
}

void landlock_allow(int ruleset, int fd, bool is_directory, enum landlock_use use)
{
    struct landlock_path_beneath_attr rule = {
        .allowed_access =
            access_for[use] & handled & (is_directory ? ACCESS_ALL : ACCESS_FOR_FILES),
        .parent_fd = fd,
    };

    if (ruleset >= 0)
        must(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
             "add a Landlock rule");
}

void landlock_allow_path(int ruleset, const char *path, enum landlock_use use)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return;
    must(fstat(fd, &status), "add a Landlock rule");
    landlock_allow(ruleset, fd, S_ISDIR(status.st_mode), use);
    close(fd);
}

void landlock_enforce(int ruleset)
{
    if (ruleset < 0)
        return;
    must(syscall(SYS_landlock_restrict_self, ruleset, 0), "enforce Landlock rules");
    close(ruleset);
}
