/* Opening files, and the walk that finds them. */
#include "file.h"

#include <limits.h>
#include <linux/openat2.h>

TEST(create)
{
    umask(027);
    int fd = OK(open("file", O_CREAT | O_EXCL | O_WRONLY, 0666));

    CHECK_EQ(status_of_fd(fd).st_mode, S_IFREG | 0640);
    CHECK_EQ(status_of_fd(fd).st_uid, geteuid());
    CHECK_ERRNO(open("file", O_CREAT | O_EXCL | O_WRONLY, 0666), EEXIST);
    CHECK_EQ(status_of_fd(OK(open("file", O_CREAT | O_RDONLY, 0))).st_ino, status_of_fd(fd).st_ino);
    CHECK_ERRNO(open("missing/file", O_CREAT | O_WRONLY, 0666), ENOENT);
    CHECK_ERRNO(open("new/", O_CREAT | O_WRONLY, 0666), EISDIR);
}

TEST(creator_may_write_whatever_the_mode)
{
    drop_capabilities();
    int fd = OK(open("file", O_CREAT | O_RDWR, 0));

    CHECK_EQ(write(fd, "abc", 3), 3);
    OK(ftruncate(fd, 1));
    OK(lockf(fd, F_TLOCK, 0));
    CHECK_ERRNO(open("file", O_RDONLY), EACCES);
}

TEST(wrong_kinds)
{
    write_file("file", "");
    OK(mkdir("directory", 0755));
    CHECK_ERRNO(open("", O_RDONLY), ENOENT);
    CHECK_ERRNO(syscall(SYS_open, BAD_POINTER, O_RDONLY), EFAULT);
    CHECK_ERRNO(open("file/", O_RDONLY), ENOTDIR);
    CHECK_ERRNO(open("file/.", O_RDONLY), ENOTDIR);
    CHECK_ERRNO(open("file/../file", O_RDONLY), ENOTDIR);
    CHECK_ERRNO(open("missing/../file", O_RDONLY), ENOENT);
    CHECK_ERRNO(open("file", O_RDONLY | O_DIRECTORY), ENOTDIR);
    CHECK_ERRNO(open("directory", O_WRONLY), EISDIR);
    CHECK_ERRNO(open("directory", O_CREAT | O_RDONLY, 0), EISDIR);
    CHECK_ERRNO(read(OK(open("directory/", O_RDONLY)), &(char){0}, 1), EISDIR);
    CHECK_ERRNO(openat(999, "file", O_RDONLY), EBADF);
    CHECK_ERRNO(openat(OK(open("file", O_RDONLY)), "file", O_RDONLY), ENOTDIR);
    OK(openat(999, "/", O_RDONLY));
}

TEST(truncating)
{
    write_file("file", "abc");
    OK(open("file", O_WRONLY | O_TRUNC));
    CHECK_EQ(status_of("file").st_size, 0);
    write_file("file", "abc");
    OK(open("file", O_RDONLY | O_TRUNC));
    CHECK_EQ(status_of("file").st_size, 0);
}

TEST(long_names)
{
    char name[PATH_MAX + 1] = "";

    memset(name, 'n', NAME_MAX);
    OK(creat(name, 0600));
    name[NAME_MAX] = 'n';
    CHECK_ERRNO(creat(name, 0600), ENAMETOOLONG);
    memset(name, '/', PATH_MAX - 1);
    OK(open(name, O_RDONLY));
    name[PATH_MAX - 1] = '/';
    CHECK_ERRNO(open(name, O_RDONLY), ENAMETOOLONG);
}

TEST(deeper_than_a_path_can_say)
{
    enum {
        DEPTH = 40
    };
    char name[NAME_MAX] = "";

    memset(name, 'd', sizeof(name) - 1);
    for (int i = 0; i < DEPTH; i++) {
        OK(mkdir(name, 0755));
        OK(chdir(name));
    }
    write_file("file", "deep");
    OK(rename("file", "../moved"));
    CHECK_STR(read_file("../moved"), "deep");
    OK(unlink("../moved"));
    for (int i = 0; i < DEPTH; i++) {
        OK(chdir(".."));
        OK(rmdir(name));
    }
}

TEST(symbolic_links)
{
    OK(mkdir("a", 0755));
    OK(mkdir("a/b", 0755));
    write_file("a/file", "text");
    OK(symlink("a/b", "link"));
    OK(symlink("../file", "a/b/up"));
    OK(symlink("made", "dangling"));
    CHECK_STR(read_file("link/up"), "text");
    CHECK_STR(read_file("link/../file"), "text");
    CHECK_ERRNO(open("link", O_RDONLY | O_NOFOLLOW), ELOOP);
    OK(open("link/", O_RDONLY | O_NOFOLLOW));
    CHECK_ERRNO(open("dangling", O_CREAT | O_EXCL | O_WRONLY, 0600), EEXIST);
    OK(open("dangling", O_CREAT | O_WRONLY, 0600));
    CHECK(S_ISREG(status_of("made").st_mode));
}

TEST(forty_links_and_no_more)
{
    char name[16], target[16];

    write_file("0", "end");
    for (int i = 1; i <= 41; i++) {
        snprintf(name, sizeof(name), "%d", i);
        snprintf(target, sizeof(target), "%d", i - 1);
        OK(symlink(target, name));
    }
    CHECK_STR(read_file("40"), "end");
    CHECK_ERRNO(open("41", O_RDONLY), ELOOP);
}

TEST(permissions)
{
    OK(mkdir("closed", 0700));
    write_file("closed/file", "");
    drop_capabilities();
    OK(chmod("closed/file", 0400));
    CHECK_ERRNO(open("closed/file", O_WRONLY), EACCES);
    CHECK_ERRNO(open("closed/file", O_RDONLY | O_TRUNC), EACCES);
    OK(chmod("closed", 0500));
    CHECK_ERRNO(creat("closed/new", 0600), EACCES);
    CHECK_ERRNO(unlink("closed/file"), EACCES);
    CHECK_ERRNO(mkdir("closed/file", 0700), EEXIST);
    OK(chmod("closed", 0600));
    CHECK_ERRNO(open("closed/file", O_RDONLY), EACCES);
    CHECK_ERRNO(chdir("closed"), EACCES);
    OK(chmod("closed", 0700));
    OK(open("closed/file", O_RDONLY));
}

TEST(path_only)
{
    write_file("file", "text");
    OK(symlink("file", "link"));
    int fd = OK(open("file", O_PATH)), link = OK(open("link", O_PATH | O_NOFOLLOW));
    char text[8];

    CHECK_ERRNO(read(fd, text, 1), EBADF);
    CHECK_ERRNO(syscall(SYS_fchmod, fd, 0600), EBADF);
    CHECK_EQ(syscall(SYS_fcntl, fd, F_GETFL), O_PATH);
    CHECK_EQ(status_of_fd(fd).st_size, 4);
    CHECK(S_ISLNK(status_of_fd(link).st_mode));
    CHECK_EQ(readlinkat(link, "", text, sizeof(text)), 4);
    CHECK_STR(read_file(proc_path_of(fd)), "text");
    OK(openat(OK(open(".", O_PATH)), "file", O_RDONLY));
}

TEST(unnamed)
{
    int fd = OK(open(".", O_TMPFILE | O_RDWR, 0600));
    int private = OK(open(".", O_TMPFILE | O_RDWR | O_EXCL, 0600));

    CHECK_ERRNO(open(".", O_TMPFILE | O_RDONLY, 0600), EINVAL);
    CHECK_EQ(write(fd, "abc", 3), 3);
    CHECK_EQ(status_of_fd(fd).st_nlink, 0);
    OK(linkat(AT_FDCWD, proc_path_of(fd), AT_FDCWD, "named", AT_SYMLINK_FOLLOW));
    CHECK_STR(read_file("named"), "abc");
    CHECK_EQ(status_of_fd(fd).st_nlink, 1);
    CHECK_ERRNO(linkat(AT_FDCWD, proc_path_of(private), AT_FDCWD, "other", AT_SYMLINK_FOLLOW),
                ENOENT);
}

TEST(outlives_its_name)
{
    int fd = open_with("file", "text");

    OK(unlink("file"));
    write_file("file", "another");
    CHECK_EQ(status_of_fd(fd).st_nlink, 0);
    OK(fchmod(fd, 0640));
    CHECK_STR(take(fd), "text");
    CHECK_STR(read_file(proc_path_of(fd)), "text");
    CHECK(strstr(link_text(proc_path_of(fd)), "/file (deleted)"));
}

static long open_resolving(int directory, const char *path, uint64_t resolve)
{
    return syscall(SYS_openat2, directory, path, &(struct open_how){.resolve = resolve},
                   sizeof(struct open_how));
}

TEST(confined_walks)
{
    OK(mkdir("top", 0755));
    write_file("top/file", "inside");
    OK(symlink("/file", "top/absolute"));
    int top = OK(open("top", O_PATH));

    CHECK_ERRNO(open_resolving(top, "../top/file", RESOLVE_BENEATH), EXDEV);
    CHECK_ERRNO(open_resolving(top, "absolute", RESOLVE_BENEATH), EXDEV);
    CHECK_ERRNO(open_resolving(top, "absolute", RESOLVE_NO_SYMLINKS), ELOOP);
    CHECK_STR(take((int)OK(open_resolving(top, "/absolute", RESOLVE_IN_ROOT))), "inside");
    CHECK_ERRNO(open_resolving(top, proc_path_of(top), RESOLVE_NO_MAGICLINKS), ELOOP);
    CHECK_ERRNO(open_resolving(top, "/proc/self", RESOLVE_NO_XDEV), EXDEV);
    CHECK_ERRNO(open_resolving(top, "file", 1U << 20), EINVAL);
    CHECK_ERRNO(syscall(SYS_openat2, top, "file", &(struct open_how){.mode = 1}, 24), EINVAL);
    CHECK_ERRNO(syscall(SYS_openat2, top, "file", &(struct open_how){0}, 8), EINVAL);
}

TEST(working_directory)
{
    char top[PATH_MAX], path[PATH_MAX];

    CHECK(getcwd(top, sizeof(top)));
    OK(mkdir("old", 0755));
    OK(chdir("old"));
    OK(rename("../old", "../new"));
    CHECK(getcwd(path, sizeof(path)));
    CHECK_STR(path + strlen(top), "/new");
    CHECK_ERRNO(syscall(SYS_getcwd, path, strlen(path)), ERANGE);
    OK(rmdir("../new"));
    CHECK_ERRNO(syscall(SYS_getcwd, path, sizeof(path)), ENOENT);
    CHECK_ERRNO(creat("file", 0600), ENOENT);
    CHECK_EQ(status_of(".").st_nlink, 0);
    OK(chdir(".."));
}

TEST(changed_root)
{
    char path[PATH_MAX];

    OK(mkdir("jail", 0755));
    write_file("jail/file", "inside");
    OK(symlink("/../file", "jail/link"));
    if (chroot("jail")) {
        CHECK_EQ(errno, EPERM);
        CHECK(geteuid() != 0);
        return;
    }
    OK(chdir("/.."));
    CHECK_STR(getcwd(path, sizeof(path)), "/");
    CHECK_STR(read_file("link"), "inside");
}
