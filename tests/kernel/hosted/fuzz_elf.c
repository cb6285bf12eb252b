/* Loads any bytes as a program, and as its own dynamic loader, through the real memory code. */
#include "tests/kernel/hosted/machine.h"

#include "kernel/fs/process.h"
#include "kernel/proc/exec.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

static struct file *input;

struct file *fs_open_executable(int directory_fd, const char *path, int at_flags)
{
    return strlen(path) % 2 ? file_get(input) : error_pointer(-ENOENT);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
    static char strings[] = "program\0NAME=value";
    struct image image = {0};

    if (!page_array)
        machine_start();
    input = machine_file(bytes, size);

    struct program program = {"program", strings,       sizeof strings,         1,
                              1,         .file = input, .space = space_create()};

    program.space->mmap_top = USER_END / 8 * 7;

    int error = elf_load(&program, &image);

    ASSERT(error != -ENOEXEC || program.complaint);
    if (!error && !program_build_stack(&program, &image, USER_END))
        ASSERT(program.entry < USER_END && vma_at(program.space, program.stack_pointer));
    FOR_EACH_VMA(vma, program.space)
        ASSERT(SPACE_LOWEST <= vma->start && vma->start < vma->end &&
               vma->end <= (vma->next ? vma->next->start : USER_END));
    space_put(program.space);
    file_put(input);
    ASSERT(memory_usage.total - memory_usage.free == memory_usage.slab);
    return 0;
}
