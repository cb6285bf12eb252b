/* Anonymous memory: placement, protection, splitting, the heap and the stack. */
#include "tools.h"

#include <sys/uio.h>

#define TIB (1L << 40)

static void *map_at(void *address, size_t size, int flags)
{
    return mmap(address, size, READ_WRITE, ANONYMOUS | flags, -1, 0);
}

TEST(recycled_memory_is_zero)
{
    for (size_t size = PAGE; size <= 4 * MIB; size *= 4)
        for (int round = 0; round < 2; round++) {
            char *memory = map_private(size);

            memory[0] = 0;
            CHECK(all_bytes_are(memory, size, 0));
            OK(munmap(memset(memory, 0xee, size), size));
        }
}

TEST(bad_arguments)
{
    char *page = map_private(PAGE);

    CHECK_ERRNO(map_at(NULL, 0, 0), EINVAL);
    CHECK_ERRNO(map_at(page + 1, PAGE, MAP_FIXED), EINVAL);
    CHECK_ERRNO(mmap(NULL, PAGE, PROT_READ, MAP_ANONYMOUS, -1, 0), EINVAL);
    CHECK_ERRNO(syscall(SYS_mmap, NULL, PAGE, PROT_READ, ANONYMOUS, -1, 1), EINVAL);
    CHECK_ERRNO(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0), EBADF);
    CHECK_ERRNO(syscall(SYS_mmap, NULL, -1L, PROT_NONE, ANONYMOUS, -1, 0), ENOMEM);
    CHECK_ERRNO(mmap(NULL, 1L << 60, PROT_NONE, ANONYMOUS, -1, 0), ENOMEM);
    CHECK_ERRNO(map_at((void *)0xffff800000000000, PAGE, MAP_FIXED), ENOMEM);
    CHECK_ERRNO(munmap(page + 1, PAGE), EINVAL);
    CHECK_ERRNO(munmap(page, 0), EINVAL);
    CHECK_ERRNO(munmap(page, -PAGE), EINVAL);
    CHECK_ERRNO(syscall(SYS_mprotect, page + 1, PAGE, PROT_READ), EINVAL);
    CHECK_ERRNO(mprotect(page, PAGE, 0x100), EINVAL);
    CHECK_ERRNO(syscall(SYS_mprotect, page, -PAGE, PROT_READ), ENOMEM);
}

TEST(free_hint_is_taken_and_a_busy_one_is_not)
{
    char *hint = find_hole(64 * PAGE) + 8 * PAGE;

    CHECK_EQ(map_at(hint, PAGE, 0), hint);
    *hint = 1;
    CHECK(OK(map_at(hint, PAGE, 0)) != hint);
    CHECK_ERRNO(map_at(hint - PAGE, 2 * PAGE, MAP_FIXED_NOREPLACE), EEXIST);
    CHECK_EQ(map_at(hint - PAGE, PAGE, MAP_FIXED_NOREPLACE), hint - PAGE);
    CHECK_EQ(*hint, 1);
}

TEST(map_32bit_is_low)
{
    CHECK_RANGE(map_at(NULL, MIB, MAP_32BIT), PAGE, 2 * GIB - MIB);
}

TEST(fixed_replaces_only_its_range)
{
    char *memory = memset(map_private(3 * PAGE), 1, 3 * PAGE);

    OK(map_at(memory + PAGE, 1, MAP_FIXED));
    CHECK(all_bytes_are(memory, PAGE, 1));
    CHECK(all_bytes_are(memory + PAGE, PAGE, 0));
    CHECK(all_bytes_are(memory + 2 * PAGE, PAGE, 1));
}

TEST(munmap_splits_and_may_span_holes)
{
    char *memory = memset(map_private(5 * PAGE), 1, 5 * PAGE);

    OK(munmap(memory + 2 * PAGE, PAGE));
    CHECK_EQ(signal_from_reading(memory + 2 * PAGE), SIGSEGV);
    CHECK_ERRNO(mprotect(memory, 5 * PAGE, READ_WRITE), ENOMEM);
    OK(munmap(memory + PAGE, 2 * PAGE + 1));
    CHECK(!is_mapped(memory + PAGE) && !is_mapped(memory + 3 * PAGE));
    CHECK(memory[PAGE - 1] == 1 && memory[4 * PAGE] == 1);
}

TEST(protection_is_per_page_and_keeps_the_contents)
{
    char *memory = memset(map_private(3 * PAGE), 1, 3 * PAGE);

    OK(mprotect(memory + PAGE, PAGE, PROT_READ));
    CHECK_EQ(signal_from_reading(memory + PAGE), 0);
    CHECK_EQ(signal_from_writing(memory + PAGE), SIGSEGV);
    CHECK_EQ(signal_from_writing(memory + 2 * PAGE), 0);
    OK(mprotect(memory, 3 * PAGE, PROT_NONE));
    CHECK_EQ(signal_from_reading(memory), SIGSEGV);
    OK(mprotect(memory, 3 * PAGE, READ_WRITE));
    CHECK(all_bytes_are(memory, 3 * PAGE, 1));
}

TEST(write_after_read_does_not_reach_other_untouched_pages)
{
    volatile char *memory = map_private(2 * PAGE);

    CHECK(memory[0] == 0 && memory[PAGE] == 0);
    OK(mprotect((char *)memory, 2 * PAGE, PROT_READ));
    OK(mprotect((char *)memory, 2 * PAGE, READ_WRITE));
    memory[0] = 1;
    CHECK(memory[PAGE] == 0 && *map_private(PAGE) == 0);
}

TEST(only_executable_pages_run_and_new_code_is_seen)
{
    unsigned char code[] = {0xb8, 0, 0, 0, 0, 0xc3}; /* mov $N, %eax; ret */
    char *page = map_private(PAGE);
    int (*function)(void) = (int (*)(void))page;

    for (code[1] = 1; code[1] < 4; code[1]++) {
        OK(map_at(page, PAGE, MAP_FIXED));
        memcpy(page, code, sizeof(code));
        CHECK_KILLED(IN_CHILD(function()), SIGSEGV);
        OK(mprotect(page, PAGE, PROT_READ | PROT_EXEC));
        CHECK_EQ(function(), code[1]);
    }
}

TEST(large_pages_split_without_losing_data)
{
    char *memory = (char *)((uintptr_t)(map_private(10 * MIB) + 2 * MIB) & -(2 * MIB));

    madvise(memory, 8 * MIB, MADV_HUGEPAGE);
    memset(memory, 7, 8 * MIB);
    OK(munmap(memory + MIB, PAGE));
    OK(mprotect(memory + 3 * MIB, PAGE, PROT_READ));
    OK(madvise(memory + 5 * MIB, PAGE, MADV_DONTNEED));
    CHECK_EXITS(IN_CHILD(memory[7 * MIB] = 0; CHECK_EQ(memory[7 * MIB + PAGE], 7)), 0);
    CHECK_EQ(signal_from_reading(memory + MIB), SIGSEGV);
    CHECK_EQ(signal_from_writing(memory + 3 * MIB), SIGSEGV);
    CHECK(all_bytes_are(memory + MIB + PAGE, 4 * MIB - PAGE, 7));
    CHECK(all_bytes_are(memory + 5 * MIB, PAGE, 0));
    CHECK(all_bytes_are(memory + 5 * MIB + PAGE, 3 * MIB - PAGE, 7));
}

TEST(shared_pages_first_touched_by_a_child)
{
    char *memory = map_shared(4 * MIB);

    CHECK_EXITS(IN_CHILD(memory[3 * MIB] = 5; OK(munmap(memory, 4 * MIB))), 0);
    CHECK_EQ(memory[3 * MIB], 5);
}

TEST(reservations_of_many_tebibytes_are_cheap)
{
    enum {
        SPAN = 20
    };
    char *reserved = OK(mmap(NULL, 4 * TIB, PROT_NONE, ANONYMOUS, -1, 0));
    char *sparse = OK(map_at(NULL, SPAN * TIB, MAP_NORESERVE));

    OK(mprotect(reserved + 3 * TIB, PAGE, READ_WRITE));
    reserved[3 * TIB] = 1;
    for (long i = 0; i < SPAN; i++)
        sparse[i * (TIB + PAGE)] += i;
    CHECK_EXITS(IN_CHILD({
                    CHECK_EQ(reserved[3 * TIB]++, 1);
                    for (long i = 0; i < SPAN; i++)
                        CHECK_EQ(sparse[i * (TIB + PAGE)]++, i);
                }),
                0);
    CHECK(reserved[3 * TIB] == 1 && sparse[TIB + PAGE] == 1);
    OK(mprotect(sparse, SPAN * TIB, PROT_READ));
    OK(madvise(sparse, SPAN * TIB, MADV_DONTNEED));
    CHECK_EQ(sparse[TIB + PAGE], 0);
    OK(munmap(sparse, SPAN * TIB));
}

TEST(heap_grows_and_shrinks)
{
    char *start = (char *)((syscall(SYS_brk, 0) + PAGE - 1) & -PAGE), *end = start + MIB;

    CHECK_EQ(syscall(SYS_brk, end), end);
    memset(start, 1, MIB);
    CHECK_EQ(syscall(SYS_brk, start + 5), start + 5);
    CHECK(!is_mapped(start + PAGE));
    CHECK_EQ(syscall(SYS_brk, end), end);
    CHECK(all_bytes_are(start + PAGE, MIB - PAGE, 0));
    CHECK_EQ(syscall(SYS_brk, PAGE), end);
    OK(map_at(end + MIB, PAGE, MAP_FIXED_NOREPLACE));
    CHECK_EQ(syscall(SYS_brk, end + 2 * MIB), end);
}

static long use_stack(long pages)
{
    volatile char frame[PAGE];

    frame[0] = 1;
    return pages ? use_stack(pages - 1) + frame[0] : 0;
}

TEST(stack_grows_up_to_its_limit)
{
    set_limit(RLIMIT_STACK, 4 * MIB);
    CHECK_KILLED(IN_CHILD(use_stack(5 * MIB / PAGE)), SIGSEGV);
    CHECK_EQ(use_stack(3 * MIB / PAGE), 3 * MIB / PAGE);
    set_limit(RLIMIT_STACK, 8 * MIB);
    CHECK_EQ(use_stack(5 * MIB / PAGE), 5 * MIB / PAGE);
}

TEST(write_by_the_kernel_grows_the_stack)
{
    OK(syscall(SYS_uname, (char *)__builtin_frame_address(0) - MIB));
}

TEST(growsdown_mapping)
{
    char *top = OK(map_at(find_hole(8 * MIB) + 6 * MIB, PAGE, MAP_FIXED | MAP_GROWSDOWN));

    top[-3 * PAGE] = 1;
    CHECK(is_mapped(top - 2 * PAGE));
}

TEST(memory_of_a_child_can_be_read_and_written)
{
    char *memory = memcpy(map_private(PAGE), "old", 4), text[4] = "new";
    struct iovec local = {text, sizeof(text)}, remote = {memory, sizeof(text)};
    pid_t child = spawn(sleep_forever);

    CHECK_EQ(process_vm_writev(child, &local, 1, &remote, 1, 0), sizeof(text));
    CHECK_STR(memory, "old");
    text[0] = 0;
    CHECK_EQ(process_vm_readv(child, &local, 1, &remote, 1, 0), sizeof(text));
    CHECK_STR(text, "new");
    remote.iov_base = BAD_POINTER;
    CHECK_ERRNO(process_vm_readv(child, &local, 1, &remote, 1, 0), EFAULT);
}
