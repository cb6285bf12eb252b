/* /proc, /sys and /dev. */
#include "ready.h"

#include <dirent.h>
#include <elf.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

/* The text is never freed. */
__attribute__((format(printf, 1, 2))) static const char *formatted(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    OK(vasprintf(&text, format, arguments));
    va_end(arguments);
    return text;
}

/* What follows the label on the first line that has it. */
static const char *after(const char *path, const char *label)
{
    static char line[8192];
    FILE *file = fopen(path, "r");

    CHECK(file);
    do
        CHECK(fgets(line, sizeof(line), file));
    while (!strstr(line, label));
    fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return strstr(line, label) + strlen(label);
}

/* Numbered as in proc(5), from 4 on. */
static long stat_field(const char *path, int number)
{
    const char *field = strrchr(read_file(path), ')');

    for (int i = 2; i < number; i++)
        field = strchr(field, ' ') + 1;
    return atol(field);
}

static bool is_listed(const char *path, long number)
{
    DIR *directory = opendir(path);
    int times = 0;

    for (struct dirent *entry; (entry = readdir(directory));)
        times += !strcmp(entry->d_name, formatted("%ld", number));
    closedir(directory);
    return times == 1;
}

/* The line of maps that holds the address, from its permissions on. */
static const char *mapping_at(const void *address)
{
    static char line[PATH_MAX + 100];
    FILE *maps = fopen("/proc/self/maps", "r");
    char *rest;

    do
        CHECK(fgets(line, sizeof(line), maps));
    while (strtoul(strchr(line, '-') + 1, &rest, 16) <= (uintptr_t)address);
    CHECK(strtoul(line, NULL, 16) <= (uintptr_t)address);
    fclose(maps);
    return rest + 1;
}

HELPER(show_arguments)
{
    char text[PATH_MAX];
    long length = OK(read(OK(open("/proc/self/cmdline", O_RDONLY)), text, sizeof(text)));
    const char expected[] = "renamed\0--helper\0show_arguments";

    CHECK(length == sizeof(expected) && !memcmp(text, expected, length));
    CHECK_EQ(read(OK(open("/proc/self/environ", O_RDONLY)), text, sizeof(text)), 8);
    CHECK(!memcmp(text, "A=1\0B=2", 8));
    memset(program_invocation_name, 'x', sizeof(expected) + 2);
    CHECK_EQ(strlen(read_file("/proc/self/cmdline")), sizeof(expected) + 3);
}

TEST(exe_is_the_program_to_read_open_and_run)
{
    struct stat opened, named;

    CHECK_STR(link_text("/proc/self/exe"), realpath(test_program, NULL));
    OK(fstat(OK(open("/proc/self/exe", O_RDONLY)), &opened));
    OK(stat(test_program, &named));
    CHECK(opened.st_ino == named.st_ino && opened.st_dev == named.st_dev);
    CHECK_EXITS(IN_CHILD(OK(execle("/proc/self/exe", "renamed", "--helper", "show_arguments", NULL,
                                   (const char *[]){"A=1", "B=2", NULL}))),
                0);
}

TEST(links_name_the_caller_and_its_places)
{
    CHECK_STR(link_text("/proc/self"), formatted("%d", getpid()));
    CHECK_STR(link_text("/proc/thread-self"), formatted("%d/task/%d", getpid(), getpid()));
    CHECK_STR(link_text("/proc/self/cwd"), getcwd(NULL, 0));
    CHECK_STR(link_text("/proc/self/root"), "/");
    CHECK_ERRNO(access(formatted("/proc/0%d", getpid()), F_OK), ENOENT);
}

TEST(descriptors)
{
    int file = OK(open("gone", O_RDWR | O_CREAT | O_CLOEXEC, 0600)), ends[2];
    struct stat status;

    put(file, "still here");
    OK(unlink("gone"));
    CHECK_STR(link_text(formatted("/proc/self/fd/%d", file)),
              formatted("%s/gone (deleted)", getcwd(NULL, 0)));
    CHECK_STR(read_file(formatted("/dev/fd/%d", file)), "still here");
    CHECK_STR(after(formatted("/proc/self/fdinfo/%d", file), "pos:\t"), "10");
    CHECK_STR(after(formatted("/proc/self/fdinfo/%d", file), "flags:\t"), "02100002");
    OK(pipe(ends));
    OK(fstat(ends[0], &status));
    CHECK_STR(link_text(formatted("/proc/self/fd/%d", ends[1])),
              formatted("pipe:[%lu]", status.st_ino));
    OK(lstat(formatted("/proc/self/fd/%d", ends[1]), &status));
    CHECK_EQ(status.st_mode, S_IFLNK | 0300);
    OK(dup2(OK(eventfd(0, 0)), 200));
    CHECK_STR(link_text("/proc/self/fd/200"), "anon_inode:[eventfd]");
    CHECK(is_listed("/proc/self/fd", 200) && !is_listed("/proc/self/fd", 199));
}

TEST(stat_and_status_describe_the_process)
{
    OK(prctl(PR_SET_NAME, "a) b\n"));
    umask(027);
    block_signal(SIGUSR2);
    catch_signal(SIGHUP, 0);
    CHECK(strstr(read_file("/proc/self/stat"), " (a) b\n) R "));
    CHECK_EQ(stat_field("/proc/self/stat", 4), getppid());
    CHECK_EQ(stat_field("/proc/self/stat", 5), getpgrp());
    CHECK_EQ(stat_field("/proc/self/stat", 20), 1);
    CHECK_EQ(stat_field("/proc/self/stat", 23), atol(read_file("/proc/self/statm")) * PAGE);
    CHECK_EQ(stat_field("/proc/self/stat", 38), SIGCHLD);
    CHECK_EQ(stat_field("/proc/self/stat", 48), program_invocation_name);
    CHECK_STR(after("/proc/self/status", "Name:\t"), "a) b\\n");
    CHECK_STR(after("/proc/self/status", "Umask:\t"), "0027");
    CHECK_STR(after("/proc/self/status", "SigBlk:\t"), "0000000000000800");
    CHECK_STR(after("/proc/self/status", "SigCgt:\t"), "0000000000000001");
    CHECK_EQ(atol(after("/proc/self/status", "Uid:")), getuid());
    set_limit(RLIMIT_NOFILE, 77);
    CHECK_EQ(atol(after("/proc/self/limits", "Max open files")), 77);
}

TEST(directory_follows_the_life_of_a_process)
{
    pid_t child = spawn(sleep_forever);
    const char *status = formatted("/proc/%d/status", child);
    int held = OK(open(status, O_RDONLY));
    char byte;

    CHECK(is_listed("/proc", child));
    OK(kill(child, SIGSTOP));
    WAIT_UNTIL(!strcmp(after(status, "State:\t"), "T (stopped)"));
    OK(kill(child, SIGKILL));
    WAIT_UNTIL(!strcmp(after(status, "State:\t"), "Z (zombie)"));
    CHECK_STR(read_file(formatted("/proc/%d/cmdline", child)), "");
    CHECK_EQ(stat_field(formatted("/proc/%d/stat", child), 52), SIGKILL);
    CHECK_KILLED(child, SIGKILL);
    CHECK_ERRNO(read(held, &byte, 1), ESRCH);
    CHECK_ERRNO(access(status, F_OK), ENOENT);
}

TEST(threads_are_listed_under_task)
{
    struct thread thread;
    struct stat status;

    thread_start(&thread, sleep_forever);
    CHECK(is_listed("/proc/self/task", thread.tid) && is_listed("/proc/self/task", getpid()));
    CHECK(!is_listed("/proc", thread.tid));
    CHECK_EQ(atol(after(formatted("/proc/%d/status", thread.tid), "Tgid:")), getpid());
    CHECK_ERRNO(access(formatted("/proc/self/task/%d", getppid()), F_OK), ENOENT);
    write_file(formatted("/proc/self/task/%d/comm", thread.tid), "worker");
    CHECK_STR(read_file(formatted("/proc/self/task/%d/comm", thread.tid)), "worker\n");
    write_file("/proc/self/comm", "line\n");
    CHECK_STR(read_file("/proc/self/comm"), "line\n\n");
    OK(stat("/proc/self/task", &status));
    CHECK_EQ(status.st_nlink, 4);
}

TEST(other_users_see_no_secrets)
{
    pid_t owner = getpid();

    need_root();
    CHECK_EXITS(IN_CHILD({
                    drop_root();
                    OK(open(formatted("/proc/%d/stat", owner), O_RDONLY));
                    CHECK_ERRNO(open(formatted("/proc/%d/environ", owner), O_RDONLY), EACCES);
                    CHECK_ERRNO(open(formatted("/proc/%d/maps", owner), O_RDONLY), EACCES);
                    CHECK_ERRNO(open(formatted("/proc/%d/cwd", owner), O_RDONLY), EACCES);
                    CHECK_ERRNO(open(formatted("/proc/%d/fd/1", owner), O_WRONLY), EACCES);
                    CHECK(is_listed("/proc/self/fd", 1));
                }),
                0);
}

TEST(maps_show_split_ranges_files_and_the_stack)
{
    char *vast = OK(mmap(NULL, 32 * GIB, PROT_NONE, ANONYMOUS, -1, 0));
    int file = OK(open("new\nline", O_RDWR | O_CREAT, 0600));
    pthread_attr_t attributes;
    size_t size;
    void *base;

    OK(mprotect(vast + PAGE, PAGE, PROT_READ));
    CHECK_STR(mapping_at(vast), "---p 00000000 00:00 0 \n");
    CHECK_STR(mapping_at(vast + PAGE), "r--p 00000000 00:00 0 \n");
    CHECK(strstr(mapping_at(mapping_at), "r-xp") && strchr(mapping_at(mapping_at), '/'));
    CHECK(strstr(mapping_at(&size), " [stack]\n"));
    const char *line = mapping_at(OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, file, 3 * PAGE)));

    CHECK(strstr(line, "rw-s 00003000 ") && strstr(line, "/new\\012line\n"));
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    CHECK_EQ(pthread_attr_getstack(&attributes, &base, &size), 0);
    CHECK_RANGE(&size, base, (char *)base + size);
}

TEST(touched_memory_shows_as_resident)
{
    long before = atol(after("/proc/self/smaps_rollup", "Anonymous:"));

    memset(map_private(8 * MIB), 1, 8 * MIB);
    CHECK_RANGE(atol(after("/proc/self/smaps_rollup", "Anonymous:")) - before, 8192, 8192 + 4096);
    CHECK_RANGE(atol(after("/proc/self/status", "VmRSS:")), 7000, 20000);
    CHECK_EQ(atol(after("/proc/self/smaps", "KernelPageSize:")), 4);
}

HEAVY_TEST(maps_list_each_of_many_mappings)
{
    enum {
        MAPPINGS = 30000
    };
    char *pages = map_private(MAPPINGS * PAGE), line[PATH_MAX];
    long count = 0;

    for (long i = 1; i < MAPPINGS; i += 2)
        OK(mprotect(pages + i * PAGE, PAGE, PROT_READ));
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof(line), maps);)
        count++;
    CHECK_RANGE(count, MAPPINGS, MAPPINGS + 30);
}

TEST(text_can_be_read_in_pieces_and_again)
{
    int fd = OK(open("/proc/self/comm", O_RDONLY));
    char text[4] = "";

    OK(prctl(PR_SET_NAME, "abcdef"));
    CHECK_EQ(read(fd, text, 2), 2);
    CHECK_STR(take(fd), "cdef\n");
    CHECK_STR(take(fd), "");
    CHECK_EQ(pread(fd, text, 3, 1), 3);
    CHECK_STR(text, "bcd");
    OK(prctl(PR_SET_NAME, "fresh"));
    OK(lseek(fd, 0, SEEK_SET));
    CHECK_STR(take(fd), "fresh\n");
}

TEST(auxv_mem_and_oom_score_adj)
{
    Elf64_auxv_t vector[64] = {0}, *entry = vector;
    static char text[] = "old";

    OK(read(OK(open("/proc/self/auxv", O_RDONLY)), vector, sizeof(vector)));
    while (entry->a_type && entry->a_type != AT_ENTRY)
        entry++;
    CHECK_EQ(entry->a_un.a_val, getauxval(AT_ENTRY));
    int memory = OK(open("/proc/self/mem", O_RDWR));

    CHECK_EQ(pwrite(memory, "new", 3, (off_t)text), 3);
    CHECK_STR(text, "new");
    CHECK_ERRNO(pread(memory, text, 1, 0), EIO);
    write_file("/proc/self/oom_score_adj", "1000\n");
    CHECK_STR(read_file("/proc/self/oom_score_adj"), "1000\n");
    CHECK_ERRNO(write(OK(open("/proc/self/oom_score_adj", O_WRONLY)), "1001", 4), EINVAL);
}

TEST(system_files_agree_with_system_calls)
{
    struct sysinfo system;
    struct utsname names;
    struct statfs mounted;
    int cpus =
        atoi(strrchr(formatted("-%s", read_file("/sys/devices/system/cpu/online")), '-') + 1) + 1;

    OK(sysinfo(&system));
    OK(uname(&names));
    CHECK_EQ(atol(after("/proc/meminfo", "MemTotal:")), system.totalram * system.mem_unit / 1024);
    CHECK_RANGE(atol(read_file("/proc/uptime")), system.uptime - 1, system.uptime + 100);
    CHECK_RANGE(atol(after("/proc/stat", "btime")), time(NULL) - system.uptime - 100, time(NULL));
    CHECK(strstr(read_file("/proc/version"), names.release));
    CHECK_STR(read_file("/proc/sys/kernel/hostname"), formatted("%s\n", names.nodename));
    CHECK_EQ(strlen(read_file("/proc/sys/kernel/random/uuid")), 37);
    CHECK_STR(after("/proc/cpuinfo", formatted("processor\t: %d", cpus - 1)), "");
    OK(access(formatted("/sys/devices/system/cpu/cpu%d/topology/core_id", cpus - 1), R_OK));
    CHECK(strstr(after("/proc/mounts", " /proc "), "proc rw"));
    CHECK(strstr(after("/proc/self/mountinfo", " /proc "), " - proc "));
    OK(statfs("/proc", &mounted));
    CHECK_EQ(mounted.f_type, 0x9fa0);
}

TEST(memory_devices)
{
    int null = OK(open("/dev/null", O_RDWR | O_TRUNC)), zero = OK(open("/dev/zero", O_RDWR));
    char *bytes = memset(map_private(3 * MIB), 1, 3 * MIB);
    struct stat status;

    OK(fstat(null, &status));
    CHECK(status.st_mode == (S_IFCHR | 0666) && status.st_rdev == makedev(1, 3));
    put(null, "gone");
    CHECK_STR(take(null), "");
    CHECK_EQ(lseek(null, 5, SEEK_SET), 0);
    CHECK(!isatty(null) && errno == ENOTTY);
    CHECK_EQ(read(zero, bytes, 3 * MIB), 3 * MIB);
    CHECK(all_bytes_are(bytes, 3 * MIB, 0));
    CHECK_ERRNO(write(OK(open("/dev/full", O_WRONLY)), "x", 1), ENOSPC);
    CHECK_EQ(read(OK(open("/dev/urandom", O_RDONLY)), bytes, PAGE), PAGE);
    CHECK_EQ(read(OK(open("/dev/random", O_RDONLY)), bytes + PAGE, 32), 32);
    CHECK(memcmp(bytes, bytes + PAGE, 32) && !all_bytes_are(bytes + PAGE - 32, 32, 0));
    char *shared = OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, zero, 0));

    CHECK_EXITS(IN_CHILD(*shared = 'x'), 0);
    CHECK_EQ(*shared, 'x');
}

TEST(fdinfo_follows_an_append)
{
    write_file("file", "abc");
    int fd = OK(open("file", O_WRONLY | O_APPEND));

    put(fd, "de");
    CHECK(strstr(read_file(formatted("/proc/self/fdinfo/%d", fd)), "pos:\t5\n"));
}

TEST(times_can_be_set)
{
    int fd = OK(open("/proc/self/comm", O_RDONLY));
    struct stat status;

    OK(futimens(fd, (struct timespec[]){{1, 0}, {2, 0}}));
    OK(fstat(fd, &status));
    CHECK_EQ(status.st_mtime, 2);
}
