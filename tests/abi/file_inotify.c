#include "file.h"
#include "tools.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

#define EXPECT(id, mask, name) expect(__LINE__, id, mask, name)

static int events;

static int watch(const char *path, uint32_t mask)
{
    if (!events)
        events = OK(inotify_init1(IN_NONBLOCK));
    return OK(inotify_add_watch(events, path, mask));
}

/* Takes the next event, and gives its cookie. */
static uint32_t expect(int line, int id, uint32_t mask, const char *name)
{
    union {
        struct inotify_event event;
        char bytes[32];
    } next = {0};

    check_success(__FILE__, line, "read", read(events, &next, *name ? 32 : 16));
    check_equal(__FILE__, line, "mask", next.event.mask, mask);
    check_equal(__FILE__, line, "id", next.event.wd, id);
    check_string(__FILE__, line, "name", next.event.name, name);
    return next.event.cookie;
}

static void expect_no_more(void)
{
    CHECK_EQ(poll(&(struct pollfd){events, POLLIN, 0}, 1, 0), 0);
    CHECK_ERRNO(read(events, (char[64]){0}, 64), EAGAIN);
}

TEST(life_of_a_file)
{
    int id = watch(".", IN_ALL_EVENTS), pending;
    int fd = OK(open("file", O_CREAT | O_RDWR, 0600));

    CHECK_EQ(write(fd, "a", 1), 1);
    CHECK_EQ(write(fd, "b", 1), 1);
    CHECK_EQ(pread(fd, &(char){0}, 1, 0), 1);
    OK(fchmod(fd, 0644));
    OK(close(fd));
    OK(unlink("file"));
    OK(ioctl(events, FIONREAD, &pending));
    CHECK_EQ(pending, 7 * 32);
    CHECK_ERRNO(read(events, (char[16]){0}, 16), EINVAL);
    EXPECT(id, IN_CREATE, "file");
    EXPECT(id, IN_OPEN, "file");
    EXPECT(id, IN_MODIFY, "file");
    EXPECT(id, IN_ACCESS, "file");
    EXPECT(id, IN_ATTRIB, "file");
    EXPECT(id, IN_CLOSE_WRITE, "file");
    EXPECT(id, IN_DELETE, "file");
    expect_no_more();
}

TEST(moves)
{
    OK(mkdir("old", 0755));
    int parent = watch(".", IN_MOVE), self = watch("old", IN_MOVE_SELF | IN_DELETE_SELF);

    OK(rename("old", "new"));
    OK(rmdir("new"));
    uint32_t cookie = EXPECT(parent, IN_MOVED_FROM | IN_ISDIR, "old");

    CHECK_EQ(EXPECT(parent, IN_MOVED_TO | IN_ISDIR, "new"), cookie);
    EXPECT(self, IN_MOVE_SELF, "");
    EXPECT(self, IN_DELETE_SELF, "");
    EXPECT(self, IN_IGNORED, "");
    CHECK_ERRNO(inotify_rm_watch(events, self), EINVAL);
}

TEST(deleted_at_last_close)
{
    int fd = open_with("file", ""), id = watch("file", IN_ATTRIB | IN_DELETE_SELF);

    OK(unlink("file"));
    EXPECT(id, IN_ATTRIB, "");
    expect_no_more();
    OK(close(fd));
    EXPECT(id, IN_DELETE_SELF, "");
}

TEST(options)
{
    int fd = open_with("file", ""), id = watch("file", IN_ATTRIB);

    CHECK_EQ(watch("file", IN_MODIFY | IN_MASK_ADD | IN_ONESHOT), id);
    CHECK_ERRNO(inotify_add_watch(events, "file", IN_OPEN | IN_MASK_CREATE), EEXIST);
    CHECK_ERRNO(inotify_add_watch(events, "file", IN_OPEN | IN_ONLYDIR), ENOTDIR);
    CHECK_ERRNO(inotify_add_watch(events, "file", 0), EINVAL);
    CHECK_ERRNO(inotify_add_watch(fd, "file", IN_OPEN), EINVAL);
    OK(fchmod(fd, 0600));
    OK(ftruncate(fd, 1));
    EXPECT(id, IN_ATTRIB, "");
    EXPECT(id, IN_IGNORED, "");
    expect_no_more();
}

TEST(signal_driven)
{
    int fd = OK(inotify_init());
    sigset_t set = set_of(SIGIO);

    block_signal(SIGIO);
    OK(inotify_add_watch(fd, ".", IN_CREATE));
    OK(fcntl(fd, F_SETOWN, getpid()));
    OK(ioctl(fd, FIOASYNC, &(int){1}));
    write_file("file", "");
    CHECK_EQ(sigwaitinfo(&set, NULL), SIGIO);
}
