/* Making, linking, removing, renaming and listing names. */
#include "file.h"

#include <dirent.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    NO_REPLACE = 1,
    EXCHANGE = 2
};

static long rename_with(const char *from, const char *to, unsigned flags)
{
    return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, flags);
}

TEST(directories)
{
    umask(022);
    OK(mkdir("a/", 0777));
    CHECK_EQ(status_of("a").st_mode, S_IFDIR | 0755);
    CHECK_ERRNO(mkdir("a", 0777), EEXIST);
    CHECK_ERRNO(mkdir("a/.", 0777), EEXIST);
    CHECK_ERRNO(mkdir("/", 0777), EEXIST);
    CHECK_ERRNO(mkdir("b/c", 0777), ENOENT);
    write_file("a/file", "");
    CHECK_ERRNO(mkdir("a/file/c", 0777), ENOTDIR);
    CHECK_ERRNO(rmdir("a"), ENOTEMPTY);
    CHECK_ERRNO(rmdir("a/file"), ENOTDIR);
    CHECK_ERRNO(rmdir("a/."), EINVAL);
    CHECK_ERRNO(rmdir("a/.."), ENOTEMPTY);
    CHECK_ERRNO(unlink("a"), EISDIR);
    CHECK_ERRNO(unlink("a/file/"), ENOTDIR);
    CHECK_ERRNO(unlinkat(AT_FDCWD, "a/file", 1), EINVAL);
    OK(unlink("a/file"));
    CHECK_ERRNO(unlink("a/file"), ENOENT);
    OK(rmdir("a/"));
    CHECK_ERRNO(access("a", F_OK), ENOENT);
}

TEST(hard_links)
{
    write_file("one", "text");
    OK(link("one", "two"));
    CHECK_EQ(status_of("one").st_nlink, 2);
    CHECK_EQ(status_of("one").st_ino, status_of("two").st_ino);
    CHECK_ERRNO(link("one", "two"), EEXIST);
    CHECK_ERRNO(link(".", "directory"), EPERM);
    CHECK_ERRNO(link("/proc/version", "other"), EXDEV);
    OK(rename("one", "two"));
    OK(unlink("one"));
    CHECK_EQ(status_of("two").st_nlink, 1);
    CHECK_STR(read_file("two"), "text");

    OK(symlink("two", "link"));
    OK(link("link", "same_link"));
    OK(linkat(AT_FDCWD, "link", AT_FDCWD, "followed", AT_SYMLINK_FOLLOW));
    CHECK_STR(link_text("same_link"), "two");
    CHECK_EQ(status_of("followed").st_ino, status_of("two").st_ino);
}

TEST(link_text)
{
    char text[4];

    OK(symlink("/no/such/file", "link"));
    CHECK_EQ(status_of("link").st_size, 13);
    CHECK_EQ(status_of("link").st_mode, S_IFLNK | 0777);
    CHECK_EQ(readlink("link", text, sizeof(text)), sizeof(text));
    CHECK_ERRNO(readlink(".", text, sizeof(text)), EINVAL);
    CHECK_ERRNO(symlink("", "empty"), ENOENT);
    CHECK_ERRNO(symlink("text", "slash/"), ENOENT);
    OK(unlink("link"));
    OK(symlink("/no/such/name", "link"));
    CHECK_STR(link_text("link"), "/no/such/name");
}

TEST(renaming)
{
    int replaced = open_with("b", "old");

    write_file("a", "new");
    OK(mkdir("full", 0755));
    OK(mkdir("full/inner", 0755));
    OK(mkdir("empty", 0755));
    OK(rename("a", "b"));
    CHECK_STR(read_file("b"), "new");
    CHECK_STR(take(replaced), "old");
    CHECK_ERRNO(rename("a", "b"), ENOENT);
    CHECK_ERRNO(rename("b", "empty"), EISDIR);
    CHECK_ERRNO(rename("b", "c/"), ENOTDIR);
    CHECK_ERRNO(rename("empty", "b"), ENOTDIR);
    CHECK_ERRNO(rename("empty", "full"), ENOTEMPTY);
    CHECK_ERRNO(rename("full", "full/inner/deeper"), EINVAL);
    CHECK_ERRNO(rename("full/inner", "full"), ENOTEMPTY);
    CHECK_ERRNO(rename(".", "dot"), EBUSY);
    CHECK_ERRNO(rename("b", "/proc/b"), EXDEV);
    OK(rename("full", "empty"));
    OK(access("empty/inner", F_OK));
    CHECK_ERRNO(access("full/inner", F_OK), ENOENT);
}

TEST(renaming_with_flags)
{
    write_file("file", "text");
    OK(mkdir("directory", 0755));
    write_file("directory/inner", "inner");
    CHECK_ERRNO(rename_with("file", "directory/inner", NO_REPLACE), EEXIST);
    CHECK_ERRNO(rename_with("file", "missing", EXCHANGE), ENOENT);
    CHECK_ERRNO(rename_with("file", "directory", EXCHANGE | NO_REPLACE), EINVAL);
    OK(rename_with("file", "directory", EXCHANGE));
    CHECK_STR(read_file("directory"), "text");
    CHECK_STR(read_file("file/inner"), "inner");
}

TEST(descriptor_follows_a_renamed_directory)
{
    OK(mkdir("old", 0755));
    int directory = OK(open("old", O_RDONLY));

    OK(rename("old", "new"));
    OK(mkdir("old", 0755));
    OK(mkdirat(directory, "inner", 0755));
    OK(access("new/inner", F_OK));
}

TEST(special_files)
{
    struct sockaddr_un address = {AF_UNIX, "socket"};

    OK(mkfifo("fifo", 0600));
    int reader = OK(open("fifo", O_RDONLY | O_NONBLOCK));

    CHECK_EQ(write(OK(open("fifo", O_WRONLY | O_TRUNC | O_CREAT, 0)), "abc", 3), 3);
    CHECK_STR(take(reader), "abc");
    OK(bind(OK(socket(AF_UNIX, SOCK_STREAM, 0)), (void *)&address, sizeof(address)));
    CHECK(S_ISSOCK(status_of("socket").st_mode));
    CHECK_ERRNO(open("socket", O_RDONLY), ENXIO);
    OK(mknod("plain", 0600, 0));
    CHECK(S_ISREG(status_of("plain").st_mode));
    CHECK_ERRNO(mknod("directory", S_IFDIR | 0700, 0), EPERM);
}

static int count_entries(DIR *directory)
{
    int count = 0;

    while (readdir(directory))
        count++;
    return count;
}

TEST(listing)
{
    static const char odd[] = "a b:c\n\xff";
    int seen = 0;

    write_file(odd, "");
    OK(mkdir("directory", 0755));
    OK(symlink("nowhere", "link"));
    DIR *directory = opendir(".");

    for (const struct dirent *entry; (entry = readdir(directory)); seen++) {
        CHECK_EQ(entry->d_type, IFTODT(status_of(entry->d_name).st_mode));
        if (strcmp(entry->d_name, "..") != 0)
            CHECK_EQ(entry->d_ino, status_of(entry->d_name).st_ino);
    }
    CHECK_EQ(seen, 5);
    write_file("later", "");
    rewinddir(directory);
    CHECK(readdir(directory) && readdir(directory) && readdir(directory));
    long middle = telldir(directory);

    CHECK_EQ(count_entries(directory), 3);
    seekdir(directory, middle);
    CHECK_EQ(count_entries(directory), 3);
    closedir(directory);
}

TEST(listing_errors)
{
    char records[256];

    OK(mkdir("directory", 0755));
    int fd = OK(open("directory", O_RDONLY));

    CHECK_ERRNO(syscall(SYS_getdents64, fd, records, 8), EINVAL);
    CHECK_ERRNO(syscall(SYS_getdents64, fd, BAD_POINTER, 256), EFAULT);
    CHECK_ERRNO(syscall(SYS_getdents64, open_with("file", ""), records, 256), ENOTDIR);
    CHECK_EQ(syscall(SYS_getdents, fd, records, 24), 24);
    CHECK_EQ(records[18], '.');
    CHECK_EQ(records[23], DT_DIR);
    OK(fsync(fd));
    OK(rmdir("directory"));
    CHECK_ERRNO(syscall(SYS_getdents64, fd, records, 256), ENOENT);
}

HEAVY_TEST(removing_while_listing)
{
    enum {
        FILES = 1500
    };
    char name[128];
    int removed = 0;

    OK(mkdir("many", 0755));
    for (int i = 0; i < FILES; i++) {
        snprintf(name, sizeof(name), "many/%0100d", i);
        OK(mknod(name, 0600, 0));
    }
    DIR *directory = opendir("many");

    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] != '.') {
            OK(unlinkat(dirfd(directory), entry->d_name, 0));
            removed++;
        }
    }
    closedir(directory);
    CHECK_EQ(removed, FILES);
    OK(rmdir("many"));
}
