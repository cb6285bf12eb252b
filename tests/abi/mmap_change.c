/* Changing a mapping: mremap, madvise, mincore and mlock. */
#include "tools.h"

static char *filled(size_t size)
{
    return memset(map_private(size), 1, size);
}

static char *remap(void *old, size_t old_size, size_t size, int flags, void *target)
{
    return (char *)syscall(SYS_mremap, old, old_size, size, flags, target);
}

static bool is_resident(void *page)
{
    unsigned char state;

    OK(mincore(page, PAGE, &state));
    return state & 1;
}

TEST(mremap_shrinks_and_grows_in_place)
{
    char *memory = filled(4 * PAGE);

    CHECK_EQ(remap(memory, 4 * PAGE, PAGE, 0, NULL), memory);
    CHECK(!is_mapped(memory + PAGE));
    CHECK_EQ(remap(memory, PAGE, 3 * PAGE, 0, NULL), memory);
    CHECK(all_bytes_are(memory, PAGE, 1) && all_bytes_are(memory + PAGE, 2 * PAGE, 0));
}

TEST(mremap_moves_only_when_allowed)
{
    char *memory = filled(3 * PAGE);

    CHECK_ERRNO(remap(memory + PAGE, PAGE, 2 * PAGE, 0, NULL), ENOMEM);

    char *moved = OK(remap(memory + PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE, NULL));

    CHECK(moved[0] == 1 && moved[PAGE] == 0);
    CHECK(is_mapped(memory) && !is_mapped(memory + PAGE) && is_mapped(memory + 2 * PAGE));
}

TEST(mremap_fixed_moves_large_pages_to_any_alignment)
{
    enum {
        SIZE = 6 * MIB
    };
    char *memory = map_private(SIZE), *target = filled(SIZE + 3 * PAGE) + 3 * PAGE;

    for (long i = 0; i < SIZE; i += PAGE)
        *(long *)(memory + i) = i;
    CHECK_EQ(remap(memory, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, target), target);
    for (long i = 0; i < SIZE; i += PAGE)
        CHECK_EQ(*(long *)(target + i), i);
    CHECK_EQ(target[-1], 1);
}

TEST(mremap_keeps_copy_on_write_and_protection)
{
    char *memory = filled(PAGE), *target = map_private(PAGE);

    CHECK_EXITS(IN_CHILD(*OK(remap(memory, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target)) = 2),
                0);
    CHECK_EQ(*memory, 1);
    OK(mprotect(memory, PAGE, PROT_READ));
    CHECK_EQ(signal_from_writing(OK(remap(memory, PAGE, MIB, MREMAP_MAYMOVE, NULL))), SIGSEGV);
}

TEST(mremap_dontunmap_leaves_empty_pages)
{
    char *memory = filled(PAGE);
    char *moved = OK(remap(memory, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL));

    CHECK(*moved == 1 && *memory == 0);
}

TEST(mremap_of_no_bytes_aliases_shared_memory)
{
    char *memory = map_shared(PAGE), *alias = OK(remap(memory, 0, PAGE, MREMAP_MAYMOVE, NULL));

    *alias = 4;
    CHECK(alias != memory && *(volatile char *)memory == 4);
}

TEST(mremap_errors)
{
    char *memory = filled(4 * PAGE);

    CHECK_ERRNO(remap(memory + 1, PAGE, PAGE, 0, NULL), EINVAL);
    CHECK_ERRNO(remap(memory, PAGE, 0, 0, NULL), EINVAL);
    CHECK_ERRNO(remap(memory, PAGE, PAGE, 0x100, NULL), EINVAL);
    CHECK_ERRNO(remap(memory, 0, PAGE, MREMAP_MAYMOVE, NULL), EINVAL);
    CHECK_ERRNO(remap(memory, PAGE, PAGE, MREMAP_FIXED, memory + PAGE), EINVAL);
    CHECK_ERRNO(remap(memory, 2 * PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, memory + PAGE),
                EINVAL);
    CHECK_ERRNO(remap(find_hole(PAGE), PAGE, MIB, MREMAP_MAYMOVE, NULL), EFAULT);
    OK(mprotect(memory, PAGE, PROT_READ));
    CHECK_ERRNO(remap(memory, 2 * PAGE, MIB, MREMAP_MAYMOVE, NULL), EFAULT);
    OK(mprotect(memory, PAGE, READ_WRITE));
    OK(remap(memory, 4 * PAGE, MIB, MREMAP_MAYMOVE, NULL));
}

TEST(dontneed_empties_private_pages_only)
{
    char *private = filled(3 * PAGE), *shared = memset(map_shared(PAGE), 1, PAGE);

    OK(madvise(private + PAGE, PAGE, MADV_DONTNEED));
    OK(madvise(shared, PAGE, MADV_DONTNEED));
    CHECK(all_bytes_are(private + PAGE, PAGE, 0));
    CHECK(private[PAGE - 1] == 1 && private[2 * PAGE] == 1);
    CHECK(all_bytes_are(shared, PAGE, 1));
}

TEST(write_after_madv_free_is_kept)
{
    char *memory = filled(PAGE);

    OK(madvise(memory, PAGE, MADV_FREE));
    memory[0] = 2;
    CHECK(memory[0] == 2 && (memory[1] == 0 || memory[1] == 1));
    CHECK_ERRNO(madvise(map_shared(PAGE), PAGE, MADV_FREE), EINVAL);
}

TEST(advice_about_fork)
{
    char *memory = filled(3 * PAGE);

    OK(madvise(memory, 2 * PAGE, MADV_DONTFORK));
    OK(madvise(memory + PAGE, PAGE, MADV_DOFORK));
    OK(madvise(memory + 2 * PAGE, PAGE, MADV_WIPEONFORK));
    CHECK_EXITS(IN_CHILD(CHECK(!is_mapped(memory) && memory[PAGE] == 1 && memory[2 * PAGE] == 0)),
                0);
    CHECK(all_bytes_are(memory, 3 * PAGE, 1));
}

TEST(hints_change_nothing)
{
    static const int hints[] = {MADV_NORMAL,   MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED,
                                MADV_DONTDUMP, MADV_DODUMP, MADV_COLD};
    char *memory = filled(PAGE);

    for (size_t i = 0; i < COUNT(hints); i++)
        OK(madvise(memory, PAGE, hints[i]));
    CHECK(all_bytes_are(memory, PAGE, 1));
}

TEST(madvise_errors)
{
    char *memory = filled(3 * PAGE);

    CHECK_ERRNO(madvise(memory + 1, PAGE, MADV_NORMAL), EINVAL);
    CHECK_ERRNO(madvise(memory, PAGE, 777), EINVAL);
    OK(munmap(memory + PAGE, PAGE));
    CHECK_ERRNO(madvise(memory, 3 * PAGE, MADV_DONTNEED), ENOMEM);
    CHECK(memory[0] == 0 && memory[2 * PAGE] == 0);
}

TEST(mincore_follows_touch_and_populate)
{
    char *memory = map_private(PAGE);
    unsigned char state;

    CHECK(!is_resident(memory));
    *memory = 1;
    CHECK(is_resident(memory));
    OK(madvise(memory, PAGE, MADV_DONTNEED));
    CHECK(!is_resident(memory));
    CHECK(is_resident(OK(mmap(NULL, PAGE, READ_WRITE, ANONYMOUS | MAP_POPULATE, -1, 0))));
    CHECK_ERRNO(mincore(memory + 1, PAGE, &state), EINVAL);
}

TEST(mlock_makes_pages_resident_within_the_limit)
{
    char *memory = map_private(MIB);

    drop_root();
    set_limit(RLIMIT_MEMLOCK, 4 * PAGE);
    OK(mlock(memory + 1, PAGE));
    CHECK(is_resident(memory) && is_resident(memory + PAGE));
    CHECK_ERRNO(madvise(memory, PAGE, MADV_DONTNEED), EINVAL);
    OK(munlock(memory, 2 * PAGE));
    OK(madvise(memory, PAGE, MADV_DONTNEED));
    CHECK_ERRNO(mlock(memory, MIB), ENOMEM);
    CHECK_ERRNO(mlock(find_hole(PAGE), PAGE), ENOMEM);
    CHECK_ERRNO(mlockall(0), EINVAL);
    set_limit(RLIMIT_MEMLOCK, 0);
    CHECK_ERRNO(mlock(memory, PAGE), EPERM);
}
