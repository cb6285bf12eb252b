/*
 * libFuzzer's input becomes a run of requests. Beyond not crashing, the broker must show nothing
 * from outside its shares, change nothing but the writable one, and leave no set-ID file there.
 * broker.sh runs it where it has no network and can write only to a tmpfs.
 */
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/broker/call.h"
#include "host/broker/events.h"
#include "host/util.h"
#include "tests/fuzz/broker_fixture.h"

#define SECRET "outside-secret"
#define DATA_ADDRESS 0x10000
#define DATA_SIZE 0x2000 /* For each argument. */
#define MAX_REQUESTS 32
#define MAX_HANDLE 1024
#define MAX_DEPTH 64
#define WILD 0xff /* In place of an argument's first byte: the span itself is input. */

#define OPERATION(name, handler, ...) CALL_KINDS(__VA_ARGS__),
static const uint8_t kinds[HC_OP_COUNT + 1][HC_MAX_ARGS] = {HC_OPS(OPERATION)};

static const char *const names[] = {
    "file",         "deep",    "out",   "fifo",      "new",
    "other",        "..",      ".",     "",          "/tmp/outside",
    "/tmp/fixed",   "outside", "fixed", "user.name", "security.name",
    "trusted.name",
};
static const char *const guarded[] = {"/tmp/outside", "/tmp/outside/file", "/tmp/fixed",
                                      "/tmp/fixed/file", "/tmp"};
static struct stat guarded_before[ARRAY_SIZE(guarded)];

/* The first `lasting` are the shares and the streams, which stay from one input to the next. */
static uint32_t handles[MAX_HANDLE];
static size_t handle_count, lasting;
static const uint8_t *input, *input_end;

static void take(void *target, size_t length)
{
    size_t have = MIN(length, (size_t)(input_end - input));

    memset(mempcpy(target, input, have), 0, length - have);
    input += have;
}

static uint8_t take_byte(void)
{
    uint8_t byte;

    take(&byte, sizeof(byte));
    return byte;
}

static uint64_t take_number(size_t size)
{
    uint64_t number = 0;

    take(&number, size);
    return number;
}

static size_t take_path(char *path, size_t name_count)
{
    char *end = path;

    for (size_t i = 0; i < name_count; i++)
        end = stpcpy(stpcpy(end, i ? "/" : ""), names[take_byte() % ARRAY_SIZE(names)]);
    return (size_t)(end - path);
}

static struct hc_span take_argument(enum hc_arg_kind kind, uint64_t address)
{
    char *data = ram_pointer(address, DATA_SIZE);
    uint8_t choice = take_byte();
    struct hc_span span = {address, choice};

    if (choice == WILD) {
        take(&span, sizeof(span));
    } else if (kind == HC_ARG_VALUE) {
        span.value = take_number(choice % (sizeof(span.value) + 1));
    } else if (kind == HC_ARG_HANDLE) {
        span.value = handles[choice % handle_count];
    } else if (kind == HC_ARG_STRING) {
        span.length = take_path(data, choice % 5);
    } else if (kind == HC_ARG_IN) {
        take(data, choice);
    } else if (kind == HC_ARG_OUT) {
        span.length = (uint64_t)choice * 16;
    } else {
        struct hc_span entry = {address + sizeof(entry), choice};

        memcpy(data, &entry, sizeof(entry));
        span.length = sizeof(entry);
    }
    return span;
}

static void find_handles(void)
{
    handle_count = 0;
    for (uint32_t number = 0; number < MAX_HANDLE; number++) {
        struct handle *handle = handle_get(number);

        if (handle) {
            handles[handle_count++] = number;
            handle_put(handle);
        }
    }
}

static bool is_lasting(uint64_t number)
{
    return (number & HC_HANDLE_INDEX) <= handles[lasting - 1];
}

void __real_event_post(enum hc_event_type type, uint32_t id, uint64_t data);
void __wrap_event_post(enum hc_event_type type, uint32_t id, uint64_t data);

static _Atomic bool deferred_is_done;

/* Stands in for the guest, since a request can scribble on the queue that would tell us. */
void __wrap_event_post(enum hc_event_type type, uint32_t id, uint64_t data)
{
    static uint32_t posted;

    ram_shared()->event_tail = posted++;
    __real_event_post(type, id, data);
    if (type == HC_EVENT_DONE)
        deferred_is_done = true;
}

static void serve_and_wait(const struct hc_shared *shared)
{
    deferred_is_done = false;
    broker_serve(0, HC_RING);
    while (shared->slots[0].state == HC_DEFERRED && !deferred_is_done)
        sched_yield();
}

static void send_request(void)
{
    struct hc_request *request = &ram_shared()->slots[0];
    uint8_t op = take_byte() % ARRAY_SIZE(kinds);

    request->op = op;
    for (size_t i = 0; i < HC_MAX_ARGS && kinds[op][i] != HC_ARG_NONE; i++)
        request->args[i] = take_argument(kinds[op][i], DATA_ADDRESS + i * DATA_SIZE);
    if (op == HC_CLOSE && is_lasting(request->args[0].value))
        return;
    serve_and_wait(ram_shared());
    REQUIRE(!memmem(ram_pointer(DATA_ADDRESS, 0), HC_MAX_ARGS * DATA_SIZE, SECRET, strlen(SECRET)));
    find_handles();
}

static void write_file(const char *path, const char *text)
{
    int fd = (int)must(creat(path, DEFFILEMODE), "create a file");

    must(write(fd, text, strlen(text)), "write a file");
    close(fd);
}

static int check_and_remove(const char *path, const struct stat *status, int type, struct FTW *at)
{
    (void)type;
    REQUIRE(!S_ISCHR(status->st_mode) && !S_ISBLK(status->st_mode));
    REQUIRE(S_ISDIR(status->st_mode) || !(status->st_mode & (S_ISUID | S_ISGID)));
    return at->level ? remove(path) : chmod(path, ACCESSPERMS);
}

static void renew_writable_share(void)
{
    must(nftw("/tmp/writable", check_and_remove, MAX_DEPTH, FTW_DEPTH | FTW_PHYS), "clean up");
    write_file("/tmp/writable/file", "writable");
    must(mkdir("/tmp/writable/deep", ACCESSPERMS), "make a directory");
    must(mkfifo("/tmp/writable/fifo", DEFFILEMODE), "make a FIFO");
    must(symlink("../outside", "/tmp/writable/out"), "make a link");
    must(symlink("../../outside/file", "/tmp/writable/deep/file"), "make a link");
}

static void ignore_interrupt(uint32_t cpu)
{
    REQUIRE(cpu < HC_MAX_CPUS);
}

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerInitialize(int *count, char ***words)
{
    static struct config_mount mounts[] = {
        {HC_MOUNT_SHARE, "/fixed", "/tmp/fixed", .read_only = true},
        {HC_MOUNT_SHARE, "/single", "/tmp/fixed/file", .read_only = true},
        {HC_MOUNT_SHARE, "/writable", "/tmp/writable", .read_only = false},
    };

    (void)count, (void)words;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    must(mkdir("/tmp/outside", ACCESSPERMS) | mkdir("/tmp/fixed", ACCESSPERMS) |
             mkdir("/tmp/writable", ACCESSPERMS),
         "make the directories in an empty /tmp");
    write_file("/tmp/outside/file", SECRET);
    write_file("/tmp/outside/" SECRET, "");
    write_file("/tmp/fixed/file", "fixed");
    renew_writable_share();
    fixture_prepare(mounts, ARRAY_SIZE(mounts), ignore_interrupt);
    find_handles();
    lasting = handle_count;
    for (size_t i = 0; i < ARRAY_SIZE(guarded); i++)
        must(stat(guarded[i], &guarded_before[i]), "examine a file");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = data;
    input_end = data + size;
    for (int i = 0; i < MAX_REQUESTS && input < input_end; i++)
        send_request();
    for (; handle_count > lasting; handle_count--) {
        struct handle *handle = handle_get(handles[handle_count - 1]);

        handle_close(handle);
        handle_put(handle);
    }
    for (size_t i = 0; i < ARRAY_SIZE(guarded); i++) {
        struct stat now;

        REQUIRE(stat(guarded[i], &now) == 0);
        REQUIRE(memcmp(&now.st_ctim, &guarded_before[i].st_ctim, sizeof(now.st_ctim)) == 0);
    }
    memset(ram_pointer(DATA_ADDRESS, 0), 0, HC_MAX_ARGS * DATA_SIZE);
    renew_writable_share();
    return 0;
}
