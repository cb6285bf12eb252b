/* The system call entry itself, bad pointers, and the calls that describe the system. */
#include "tools.h"

#include <sys/random.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#define KERNEL_ADDRESS 0xffff800000000000UL
#define KERNEL_TEXT 0xffffffff80100000UL
#define NONCANONICAL_ADDRESS 0x8000000000000000UL
#define USER_TOP 0x7ffffffff000UL

TEST(unknown_number_gives_enosys)
{
    static const long numbers[] = {SYS_afs_syscall, SYS_tuxcall, SYS_vserver, 400, 1023,
                                   99999,           -1,          -4096};

    for (size_t i = 0; i < COUNT(numbers); i++)
        CHECK_ERRNO(syscall(numbers[i], 0, 0, 0), ENOSYS);
}

TEST(int_arguments_ignore_their_high_half)
{
    CHECK_EQ(syscall(SYS_getpgid, 0x7777777700000000L), getpgrp());
    OK(syscall(SYS_fcntl, 0x7777777700000001L, F_GETFD));
}

TEST(registers_survive_a_call)
{
    register long r8 __asm__("r8") = 8, r9 __asm__("r9") = 9, r10 __asm__("r10") = 10;
    register long r12 __asm__("r12") = 12, r15 __asm__("r15") = 15;
    long rax = SYS_sched_yield, rbx = 3, rdx = 4, rsi = 5, rdi = 6;
    bool carry;

    __asm__ volatile("stc; syscall"
                     : "+a"(rax), "+b"(rbx), "+d"(rdx), "+S"(rsi), "+D"(rdi), "+r"(r8), "+r"(r9),
                       "+r"(r10), "+r"(r12), "+r"(r15), "=@ccc"(carry)
                     :
                     : "rcx", "r11");
    CHECK(rax == 0 && rbx == 3 && rdx == 4 && rsi == 5 && rdi == 6 && carry && r8 == 8 && r9 == 9 &&
          r10 == 10 && r12 == 12 && r15 == 15);
}

TEST(direction_flag_does_not_reach_the_kernel)
{
    struct utsname expected, names[2] = {0};
    long rax = SYS_uname;

    OK(uname(&expected));
    __asm__ volatile("std; syscall; cld" : "+a"(rax) : "D"(&names[1]) : "rcx", "r11", "memory");
    CHECK_EQ(rax, 0);
    CHECK_STR(names[1].machine, expected.machine);
    CHECK(all_bytes_are(&names[0], sizeof(names[0]), 0));
}

static void check_pointer_is_refused(unsigned long pointer)
{
    int ends[2];

    OK(pipe(ends));
    CHECK_ERRNO(syscall(SYS_write, ends[1], pointer, 8), EFAULT);
    CHECK_ERRNO(syscall(SYS_writev, ends[1], pointer, 1), EFAULT);
    CHECK_ERRNO(writev(ends[1], &(struct iovec){(void *)pointer, 8}, 1), EFAULT);
    CHECK_EQ(write(ends[1], "12345678", 8), 8);
    CHECK_ERRNO(syscall(SYS_read, ends[0], pointer, 8), EFAULT);
    CHECK_ERRNO(syscall(SYS_open, pointer, O_RDONLY), EFAULT);
    CHECK_ERRNO(syscall(SYS_stat, ".", pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_pipe, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_uname, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_sysinfo, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_getrandom, pointer, 8, 0), EFAULT);
    CHECK_ERRNO(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_gettimeofday, pointer, NULL), EFAULT);
    CHECK_ERRNO(syscall(SYS_nanosleep, pointer, NULL), EFAULT);
    CHECK_ERRNO(syscall(SYS_rt_sigaction, SIGUSR1, pointer, NULL, 8), EFAULT);
    CHECK_ERRNO(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, pointer, 8), EFAULT);
    CHECK_ERRNO(syscall(SYS_sigaltstack, pointer, NULL), EFAULT);
    CHECK_ERRNO(syscall(SYS_getrlimit, RLIMIT_STACK, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_getrusage, RUSAGE_SELF, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_times, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_getresuid, pointer, pointer, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_sched_getaffinity, 0, 128, pointer), EFAULT);
    CHECK_ERRNO(syscall(SYS_futex, pointer, 0, 0, NULL), EFAULT);
    CHECK_ERRNO(syscall(SYS_execve, pointer, NULL, NULL), EFAULT);
    CHECK_ERRNO(syscall(SYS_execve, test_program, pointer, NULL), EFAULT);
}

TEST(bad_pointers_give_efault)
{
    check_pointer_is_refused((unsigned long)BAD_POINTER);
    check_pointer_is_refused((unsigned long)OK(mmap(NULL, PAGE, PROT_NONE, ANONYMOUS, -1, 0)));
    check_pointer_is_refused(USER_TOP);
    check_pointer_is_refused(NONCANONICAL_ADDRESS);
    check_pointer_is_refused(KERNEL_ADDRESS);
    check_pointer_is_refused(KERNEL_TEXT);
    check_pointer_is_refused(-4UL);
}

TEST(kernel_does_not_write_to_read_only_memory)
{
    char *page = map_private(PAGE);

    page[0] = 1;
    OK(mprotect(page, PAGE, PROT_READ));
    CHECK_ERRNO(syscall(SYS_uname, page), EFAULT);
    CHECK_EQ(page[0], 1);
}

TEST(buffers_may_end_at_a_mapping_edge_but_not_cross_it)
{
    char *edge = map_private(2 * PAGE) + PAGE;

    OK(munmap(edge, PAGE));
    OK(syscall(SYS_uname, edge - sizeof(struct utsname)));
    CHECK_ERRNO(syscall(SYS_uname, edge - sizeof(struct utsname) + 1), EFAULT);
    memcpy(edge - 2, ".", 2);
    OK(syscall(SYS_access, edge - 2, F_OK));
    edge[-1] = '.';
    CHECK_ERRNO(syscall(SYS_access, edge - 2, F_OK), EFAULT);
}

TEST(uname_names_linux_on_x86_64)
{
    struct utsname name;
    char *rest;

    OK(uname(&name));
    CHECK_STR(name.sysname, "Linux");
    CHECK_STR(name.machine, "x86_64");
    CHECK_RANGE(strtol(name.release, &rest, 10), 5, 99);
    CHECK_EQ(*rest, '.');
}

TEST(only_root_names_the_host)
{
    drop_root();
    CHECK_ERRNO(sethostname("other", 5), EPERM);
    CHECK_ERRNO(setdomainname("other", 5), EPERM);
}

TEST(sysinfo_is_plausible)
{
    struct sysinfo info;

    OK(sysinfo(&info));
    CHECK_RANGE(info.totalram * info.mem_unit, 16 * MIB, 1L << 50);
    CHECK_RANGE(info.freeram, 1, info.totalram);
    CHECK_RANGE(info.uptime - clock_ns(CLOCK_BOOTTIME) / SECOND, -60, 1);
    CHECK(info.procs >= 2);
}

TEST(getrandom_fills_the_buffer_evenly)
{
    enum {
        SIZE = 256 * 1024,
        MEAN = SIZE / 256
    };
    unsigned char *bytes = (unsigned char *)map_private(SIZE);
    int counts[256] = {0};

    CHECK_EQ(getrandom(bytes, SIZE, 0), SIZE);
    for (size_t i = 0; i < SIZE; i++)
        counts[bytes[i]]++;
    for (size_t i = 0; i < COUNT(counts); i++)
        CHECK_RANGE(counts[i], MEAN * 3 / 4, MEAN * 5 / 4); /* Eight standard deviations. */
}

TEST(getrandom_differs_across_fork)
{
    uint64_t *values = map_shared(PAGE);

    CHECK_EXITS(IN_CHILD(CHECK_EQ(getrandom(&values[0], 8, GRND_NONBLOCK), 8)), 0);
    CHECK_EQ(getrandom(&values[1], 8, GRND_RANDOM), 8);
    CHECK(values[0] != values[1]);
}

TEST(getrandom_checks_flags)
{
    char byte;

    CHECK_EQ(getrandom(&byte, 0, 0), 0);
    CHECK_ERRNO(getrandom(&byte, 1, 0x100), EINVAL);
    CHECK_ERRNO(getrandom(&byte, 1, GRND_RANDOM | GRND_INSECURE), EINVAL);
}
