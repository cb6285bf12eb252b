/* A new program's stack: its arguments, environment and auxiliary vector. */
#include "kernel/lib/random.h"
#include "kernel/mman/mman.h"
#include "kernel/proc/exec.h"
#include "kernel/task/task.h"

#include <linux/auxvec.h>
#include <linux/elf.h>

#define STACK_ALIGNMENT 16
#define STACK_RANDOM_RANGE 8192
/* Mapped below the first frame from the start, as on Linux. */
#define INITIAL_ROOM (128UL << 10)
#define RANDOM_BYTES 16

/* After an error it stores no more. */
struct pusher {
    struct space *space;
    u64 top;
    long error;
};

static void store(struct pusher *stack, u64 address, const void *bytes, size_t length)
{
    struct iter from = iter_kernel(bytes, length);

    if (!stack->error && space_transfer(stack->space, address, &from, length, true) != length)
        stack->error = -ENOMEM;
}

static u64 push(struct pusher *stack, const void *bytes, size_t length)
{
    stack->top -= length;
    store(stack, stack->top, bytes, length);
    return stack->top;
}

static void fill_auxv(struct space *space, const struct image *image, u64 path, u64 platform,
                      u64 random)
{
    const struct cred *cred = current->cred;
    const u64 auxv[][2] = {
        {AT_SYSINFO_EHDR, space->vdso},
        {AT_MINSIGSTKSZ, arch_signal_frame_size()},
        {AT_HWCAP, arch_hardware_capabilities()},
        {AT_PAGESZ, PAGE_SIZE},
        {AT_CLKTCK, TICKS_PER_SECOND},
        {AT_PHDR, image->headers},
        {AT_PHENT, sizeof(Elf64_Phdr)},
        {AT_PHNUM, image->header_count},
        {AT_BASE, image->interpreter_base},
        {AT_FLAGS, 0},
        {AT_ENTRY, image->entry},
        {AT_UID, cred->user.real},
        {AT_EUID, cred->user.effective},
        {AT_GID, cred->group.real},
        {AT_EGID, cred->group.effective},
        {AT_SECURE,
         cred->user.real != cred->user.effective || cred->group.real != cred->group.effective},
        {AT_RANDOM, random},
        {AT_EXECFN, path},
        {AT_PLATFORM, platform},
        {AT_NULL, 0},
    };

    _Static_assert(sizeof auxv <= sizeof space->auxv, "the vector fits");
    memcpy(space->auxv, auxv, sizeof auxv);
}

/* The argument count, then a pointer to each string, with a null one after each list. */
static void store_pointers(struct pusher *stack, const struct program *program, u64 address)
{
    struct space *space = stack->space;
    u64 batch[64] = {program->argument_count};
    size_t used = 1, offset = 0, total = program->argument_count + program->environment_count + 2UL;

    for (size_t i = 0; i < total; i++) {
        bool is_null = i == program->argument_count || i == total - 1;

        if (i == program->argument_count)
            space->arguments_end = space->arguments_start + offset;
        batch[used++] = is_null ? 0 : space->arguments_start + offset;
        offset += is_null ? 0 : strlen(program->strings + offset) + 1;
        if (used == ARRAY_SIZE(batch) || i == total - 1) {
            store(stack, address, batch, used * sizeof *batch);
            address += used * sizeof *batch;
            used = 0;
        }
    }
}

int program_build_stack(struct program *program, const struct image *image, u64 top)
{
    struct space *space = program->space;
    size_t pointers = (program->argument_count + program->environment_count + 3UL) * sizeof(u64);
    u64 needed =
        ALIGN_UP(program->strings_size + pointers + STACK_RANDOM_RANGE + 2UL * PATH_MAX, PAGE_SIZE);
    u64 size =
        MAX(needed, MIN(needed + INITIAL_ROOM, ALIGN_DOWN(current_limit(RLIMIT_STACK), PAGE_SIZE)));
    long mapped = space_map(
        space, top - size, size, PROT_READ | PROT_WRITE | (image->executable_stack ? PROT_EXEC : 0),
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_GROWSDOWN, NULL, 0);
    struct pusher stack = {space, top - sizeof(u64), mapped < 0 ? -ENOMEM : 0};
    u8 random[RANDOM_BYTES];
    u64 path = push(&stack, program->path, strlen(program->path) + 1);

    space->environment_end = path;
    space->arguments_start = push(&stack, program->strings, program->strings_size);
    stack.top -= random_offset(STACK_RANDOM_RANGE, STACK_ALIGNMENT);
    random_fill(random, sizeof random);

    u64 platform = push(&stack, ARCH_NAME, sizeof ARCH_NAME);

    fill_auxv(space, image, path, platform, push(&stack, random, sizeof random));
    space->stack_start = ALIGN_DOWN(stack.top - sizeof space->auxv - pointers, STACK_ALIGNMENT);
    store(&stack, space->stack_start + pointers, space->auxv, sizeof space->auxv);
    store_pointers(&stack, program, space->stack_start);
    program->stack_pointer = space->stack_start;
    return (int)stack.error;
}
