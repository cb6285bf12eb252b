/* Modes, owners, times and extended attributes. */
#include "file.h"

#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

TEST(status)
{
    int fd = open_with("file", "abc");
    struct stat status;
    uint64_t extended[32];

    OK(syscall(SYS_newfstatat, fd, "", &status, AT_EMPTY_PATH));
    CHECK_EQ(status.st_size, 3);
    CHECK_EQ(status.st_dev, status_of(".").st_dev);
    CHECK(status.st_dev != status_of("/proc").st_dev);
    CHECK_RANGE(status.st_mtime, time(NULL) - 60, time(NULL) + 2);
    CHECK_ERRNO(syscall(SYS_newfstatat, fd, "", &status, 0), ENOENT);
    CHECK_ERRNO(syscall(SYS_newfstatat, AT_FDCWD, "file", &status, 1), EINVAL);
    CHECK_ERRNO(syscall(SYS_stat, "file", BAD_POINTER), EFAULT);
    CHECK_ERRNO(syscall(SYS_fstat, AT_FDCWD, &status), EBADF);
    OK(syscall(SYS_statx, AT_FDCWD, "file", 0, 0x7ff, extended));
    CHECK_EQ(extended[0] & 0x7ff, 0x7ff);
    CHECK_EQ(extended[4], status.st_ino);
    CHECK_EQ(extended[5], 3);
}

TEST(file_system_status)
{
    struct statvfs by_name, by_descriptor;

    OK(statvfs(".", &by_name));
    OK(fstatvfs(open_with("file", ""), &by_descriptor));
    CHECK_EQ(by_name.f_namemax, 255);
    CHECK_EQ(by_name.f_blocks, by_descriptor.f_blocks);
    CHECK_RANGE(by_name.f_bavail, 1, by_name.f_blocks);
    CHECK_EQ(by_name.f_flag & ST_RDONLY, 0);
}

TEST(modes)
{
    int fd = open_with("file", "");

    OK(symlink("file", "link"));
    OK(chmod("link", 0751));
    CHECK_EQ(status_of_fd(fd).st_mode, S_IFREG | 0751);
    OK(access("file", R_OK | W_OK | X_OK));
    OK(fchmod(fd, 0400));
    CHECK_ERRNO(access("file", X_OK), EACCES);
    CHECK_ERRNO(access("file", 8), EINVAL);
    drop_capabilities();
    CHECK_ERRNO(access("file", W_OK), EACCES);
    OK(syscall(SYS_faccessat2, AT_FDCWD, "link", W_OK, AT_SYMLINK_NOFOLLOW));
    OK(mkdir("shared", 0700));
    OK(chmod("shared", 03770));
    OK(mkdir("shared/inner", 0700));
    CHECK_EQ(status_of("shared/inner").st_mode, S_IFDIR | 02700);
}

TEST(owners)
{
    int fd = open_with("file", "");

    drop_capabilities();
    OK(fchown(fd, geteuid(), getegid()));
    OK(lchown("file", -1, -1));
    CHECK_ERRNO(chown("file", geteuid() + 1, -1), EPERM);
    CHECK_ERRNO(chown("file", -1, 54321), EPERM);
    CHECK_ERRNO(fchownat(AT_FDCWD, "file", -1, -1, 1), EINVAL);
}

TEST(other_users)
{
    need_root();
    OK(chmod(".", 01777));
    write_file("file", "");
    OK(chmod("file", 0666));
    OK(setegid(54321));
    OK(seteuid(54321));
    OK(utimes("file", NULL));
    CHECK_ERRNO(utimes("file", (struct timeval[2]){{1, 0}, {1, 0}}), EPERM);
    CHECK_ERRNO(chmod("file", 0777), EPERM);
    CHECK_ERRNO(open("file", O_RDONLY | O_NOATIME), EPERM);
    CHECK_ERRNO(unlink("file"), EPERM);
    CHECK_ERRNO(rename("file", "mine"), EPERM);
    OK(seteuid(0));
    OK(chmod("file", 0600));
    OK(seteuid(54321));
    CHECK_ERRNO(open("file", O_WRONLY | O_TRUNC), EACCES);
    OK(access("file", R_OK));
    CHECK_ERRNO(syscall(SYS_faccessat2, AT_FDCWD, "file", R_OK, AT_EACCESS), EACCES);
}

TEST(times)
{
    int fd = open_with("file", "");

    OK(symlink("file", "link"));
    OK(utimensat(AT_FDCWD, "link", (struct timespec[]){{1, 2}, {3, 4}}, 0));
    OK(utimensat(AT_FDCWD, "link", (struct timespec[]){{5, 0}, {6, 0}}, AT_SYMLINK_NOFOLLOW));
    OK(futimens(fd, (struct timespec[]){{-7, 8}, {0, UTIME_OMIT}}));
    CHECK_EQ(status_of("file").st_atim.tv_sec, -7);
    CHECK_EQ(status_of("file").st_mtim.tv_nsec, 4);
    CHECK_EQ(status_of("link").st_mtime, 6);
    CHECK_ERRNO(futimens(fd, (struct timespec[]){{0, SECOND}, {0, 0}}), EINVAL);
    OK(syscall(SYS_utimes, "file", (struct timeval[]){{1, 0}, {2, 3}}));
    CHECK_EQ(status_of("file").st_mtim.tv_nsec, 3000);
    OK(syscall(SYS_utime, "file", &(struct utimbuf){8, 9}));
    CHECK_EQ(status_of("file").st_mtime, 9);
}

TEST(changes_set_the_time)
{
    static const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    int fd = open_with("file", "");

    OK(futimens(fd, long_ago));
    CHECK_EQ(write(fd, "a", 1), 1);
    CHECK(status_of_fd(fd).st_mtime > 1);
    OK(futimens(fd, long_ago));
    char *map = OK(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0));

    *map = 'b';
    OK(msync(map, PAGE, MS_SYNC));
    CHECK(status_of_fd(fd).st_mtime > 1);
    OK(futimens(fd, long_ago));
    OK(ftruncate(fd, 0));
    CHECK(status_of("file").st_mtime > 1);
    OK(utimensat(AT_FDCWD, ".", long_ago, 0));
    OK(unlink("file"));
    CHECK(status_of(".").st_mtime > 1);
}

TEST(extended)
{
    int fd = open_with("file", "");
    char value[32] = "";

    if (setxattr("file", "user.name", "abc", 3, 0) && errno == EOPNOTSUPP)
        skip("this file system has no extended attributes");
    CHECK_EQ(fgetxattr(fd, "user.name", NULL, 0), 3);
    CHECK_ERRNO(getxattr("file", "user.name", value, 2), ERANGE);
    CHECK_ERRNO(fsetxattr(fd, "user.name", "", 0, XATTR_CREATE), EEXIST);
    CHECK_ERRNO(fsetxattr(fd, "user.other", "", 0, XATTR_REPLACE), ENODATA);
    OK(lsetxattr("file", "user.name", "wxyz", 4, XATTR_REPLACE));
    CHECK_EQ(lgetxattr("file", "user.name", value, sizeof(value)), 4);
    CHECK_STR(value, "wxyz");
    CHECK_EQ(listxattr("file", value, sizeof(value)), sizeof("user.name"));
    CHECK_STR(value, "user.name");
    CHECK_ERRNO(flistxattr(fd, value, 1), ERANGE);
    CHECK_ERRNO(setxattr("file", "unknown.name", "", 0, 0), EOPNOTSUPP);
    CHECK_ERRNO(setxattr("file", "", "", 0, 0), ERANGE);
    OK(removexattr("file", "user.name"));
    CHECK_ERRNO(fremovexattr(fd, "user.name"), ENODATA);
    OK(symlink("file", "link"));
    CHECK_ERRNO(lsetxattr("link", "user.name", "", 0, 0), EPERM);
}
