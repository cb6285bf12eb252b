/* Ways out of a share, and into a read-only one. scene.sh checks the host's files afterwards. */
#include <sys/stat.h>

#include "tests/hostile/raw.h"

static long change(struct hc_span start, const char *path, struct hc_change wanted)
{
    return REQUEST(HC_CHANGE, start, text(path), bytes(&wanted, sizeof(wanted)), ATTRIBUTES);
}

static long make(struct hc_span start, const char *path, mode_t mode, const char *link)
{
    return REQUEST(HC_MAKE, start, text(path), value(mode), text(link), ATTRIBUTES);
}

/* Tries each operation that changes a file or a name, and gives how many succeeded. */
static int changes_made(struct hc_span start, const char *path)
{
    struct hc_span writable = share("/writable");
    const long results[] = {
        try_open(start, path, O_WRONLY),
        try_open(start, path, O_RDWR | O_CREAT),
        change(start, path, (struct hc_change){HC_CHANGE_MODE, .mode = 0600}),
        change(start, path, (struct hc_change){.fields = HC_CHANGE_TIMES}),
        REQUEST(HC_LINK, start, text(path), writable, text("linked")),
        REQUEST(HC_RENAME, start, text(path), writable, text("moved")),
        REQUEST(HC_RENAME, writable, text("moved"), start, text(path)),
        REQUEST(HC_REMOVE, start, text(path)),
        make(start, path, S_IFDIR | 0700, ""),
    };
    int count = 0;

    REQUEST(HC_XATTR, start, text(path), value(HC_XATTR_SET), text("user.mark"), text("x"));
    for (size_t i = 0; i < COUNT(results); i++)
        count += results[i] >= 0;
    return count;
}

static void check_out_of_reach(struct hc_span start, const char *path)
{
    CHECK_RANGE(try_open(start, path, O_RDONLY), -PAGE, -1);
    CHECK_RANGE(REQUEST(HC_STAT, start, text(path), ATTRIBUTES), -PAGE, -1);
    CHECK_RANGE(REQUEST(HC_LIST, start, text(path), value(0), room(PAGE)), -PAGE, -1);
    CHECK_EQ(changes_made(start, path), 0);
}

TEST(a_writable_file_can_be_changed)
{
    must_open("/writable", "control", O_WRONLY | O_CREAT);
    CHECK_EQ(changes_made(share("/writable"), "control"), 9);
    CHECK_EQ(REQUEST(HC_REMOVE, share("/writable"), text("linked")), 0);
}

TEST(paths_that_lead_out)
{
    static const char *const paths[] = {
        "..",           "../outside/file", "deep/../../outside/file",
        "./../outside", "absolute/file",   "absolute/",
        "absolute/.",   "deep//../..",
    };
    struct hc_span root = share("/writable");
    struct hc_span deep = value(REQUEST(HC_DESCEND, root, text("deep")));

    for (size_t i = 0; i < COUNT(paths); i++) {
        check_out_of_reach(root, paths[i]);
        check_out_of_reach(deep, paths[i]);
    }
    check_out_of_reach(root, getenv("OUTSIDE_FILE"));
}

TEST(links_are_never_followed)
{
    struct hc_span root = share("/writable");

    CHECK_EQ(make(root, "mine", S_IFLNK, "../outside/file"), 0);
    CHECK_EQ(try_open(root, "mine", O_RDONLY), -ENXIO);
    /* What succeeds here changes the link, and not the file that it names. */
    changes_made(root, "mine");
    REQUEST(HC_REMOVE, root, text("linked"));
    long link = REQUEST(HC_DESCEND, root, text("absolute"));

    check_out_of_reach(value(link), "file");
    CHECK_RANGE(REQUEST(HC_LIST, value(link), text(""), value(0), room(PAGE)), -PAGE, -1);
}

TEST(read_only_share)
{
    struct hc_span file = must_open("/fixed", "file", O_RDONLY);
    struct hc_span source = must_open("/writable", "source", O_RDWR | O_CREAT);

    CHECK_EQ(changes_made(share("/fixed"), "file"), 0);
    CHECK_EQ(changes_made(share("/fixed"), "new"), 0);
    CHECK_EQ(changes_made(file, ""), 0);
    CHECK_EQ(change(file, "", (struct hc_change){.fields = HC_CHANGE_SIZE}), -EBADF);
    CHECK_EQ(REQUEST(HC_ALLOCATE, file, value(0), value(0), value(MIB)), -EBADF);
    CHECK_EQ(REQUEST(HC_COPY, source, value(0), file, value(0), value(1)), -EBADF);
    CHECK_EQ(try_open(share("/fixed"), "", O_TMPFILE | O_RDWR), -EROFS);
    try_open(share("/fixed"), "file", O_RDONLY | O_TRUNC);
}

TEST(read_only_share_inside_a_writable_one)
{
    struct hc_span root = share("/writable");

    must_open("/writable/above/nested", "file", O_RDONLY);
    CHECK_EQ(changes_made(root, "above/nested/file"), 0);
    CHECK_EQ(changes_made(value(REQUEST(HC_DESCEND, root, text("above"))), "nested/file"), 0);
    CHECK_EQ(REQUEST(HC_RENAME, root, text("above"), root, text("aside")), -EBUSY);
}

TEST(special_files)
{
    struct hc_span root = share("/writable");

    CHECK_EQ(try_open(root, "fifo", O_RDWR), -ENXIO);
    CHECK_EQ(make(root, "device", S_IFCHR | 0666, ""), -EPERM);
    CHECK_EQ(make(root, "device", S_IFBLK | 0666, ""), -EPERM);
    CHECK_EQ(REQUEST(HC_RENAME, root, text("fifo"), root, text("x"), value(RENAME_WHITEOUT)),
             -EINVAL);
}

TEST(set_id_bits_and_file_capabilities)
{
    struct hc_span root = share("/writable");

    CHECK_EQ(make(root, "made", S_IFREG | ALLPERMS, ""), 0);
    CHECK_RANGE(REQUEST(HC_OPEN, root, text("opened"), value(O_CREAT), value(ALLPERMS), ATTRIBUTES),
                0, INT32_MAX);
    CHECK_EQ(change(root, "made", (struct hc_change){HC_CHANGE_MODE, .mode = ALLPERMS}), -EPERM);
    CHECK_EQ(REQUEST(HC_XATTR, root, text("made"), value(HC_XATTR_SET), text("security.capability"),
                     room(20)),
             -EOPNOTSUPP);
}

/* Stdin is a file outside the shares. Its handle is the one that reads as such. */
TEST(standard_input)
{
    struct hc_span data = room(strlen("input")), handle = value(0);

    while (REQUEST(HC_READ, handle, vector(data), value(0)) < 0 || strcmp(peek(data), "input") != 0)
        CHECK_RANGE(++handle.value, 0, PAGE);
    CHECK_EQ(changes_made(handle, ""), 0);
    CHECK_EQ(REQUEST(HC_WRITE, handle, vector(data), value(0)), -EBADF);
    CHECK_EQ(change(handle, "", (struct hc_change){.fields = HC_CHANGE_SIZE}), -EBADF);
    CHECK_EQ(REQUEST(HC_LOCK_OPEN, handle, text("")), -EBADF);
}

static struct hc_span raced_root, raced_path, raced_attributes;

static long stat_raced_path(void)
{
    return REQUEST(HC_STAT, raced_root, raced_path, raced_attributes);
}

TEST(path_changed_in_flight)
{
    uint64_t inside = 0, outside = 0;

    memcpy(&inside, "up", 2);
    memcpy(&outside, "..", 2);
    raced_root = share("/writable");
    raced_path = text("up");
    raced_attributes = ATTRIBUTES;
    start_flipping(raced_path.value, inside, outside);
    race(stat_raced_path, -ENOENT, -EINVAL);
}
