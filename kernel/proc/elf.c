/* Loading ELF programs. */
#include "kernel/base/user.h"
#include "kernel/fs/process.h"
#include "kernel/mman/mman.h"
#include "kernel/proc/exec.h"

#include <linux/elf.h>

/* Where position-independent programs go, and how far they and the heap are moved, as on Linux. */
#define PROGRAM_BASE ALIGN_DOWN(USER_END / 3 * 2, PAGE_SIZE)
#define PROGRAM_RANDOM_RANGE BIT(40)
#define HEAP_RANDOM_RANGE BIT(25)
#define MAX_SEGMENTS (65536 / sizeof(Elf64_Phdr))

#define FOR_EACH_SEGMENT(segment, elf)                \
    for (const Elf64_Phdr *segment = (elf)->segments; \
         segment < (elf)->segments + (elf)->header.e_phnum; segment++)

struct elf {
    struct file *file;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    u64 start, end, alignment; /* Of all that is to be loaded, in the file's own addresses. */
    u64 bias;
};

static const char truncated[] = "the executable is truncated";
static const char damaged[] = "the executable is damaged";

static const char *check_header(const Elf64_Ehdr *header, long size)
{
    if (size < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return "not an ELF executable or a #! script";
    if (size < sizeof *header)
        return truncated;
    if (header->e_ident[EI_CLASS] == ELFCLASS32)
        return "a 32-bit executable; only 64-bit x86-64 ones can run";
    if (header->e_machine != ARCH_ELF_MACHINE || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return "an executable for another processor; only x86-64 ones can run";
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return "an ELF file, but not an executable";
    if (header->e_phentsize != sizeof(Elf64_Phdr) || !header->e_phnum ||
        header->e_phnum > MAX_SEGMENTS)
        return damaged;
    return header->e_phoff > size || header->e_phnum * sizeof(Elf64_Phdr) > size - header->e_phoff
               ? truncated
               : NULL;
}

static const char *check_segments(struct elf *elf, long size)
{
    elf->start = USER_END;
    elf->alignment = PAGE_SIZE;
    FOR_EACH_SEGMENT(segment, elf) {
        if (segment->p_type != PT_LOAD || !segment->p_memsz)
            continue;
        if (segment->p_filesz > segment->p_memsz ||
            !user_range_ok((void *)segment->p_vaddr, segment->p_memsz) ||
            (segment->p_filesz && (segment->p_vaddr - segment->p_offset) % PAGE_SIZE))
            return damaged;
        if (segment->p_filesz &&
            (segment->p_offset > size || segment->p_filesz > size - segment->p_offset))
            return truncated;
        elf->start = MIN(elf->start, ALIGN_DOWN(segment->p_vaddr, PAGE_SIZE));
        elf->end = MAX(elf->end, segment->p_vaddr + segment->p_memsz);
        if (!(segment->p_align & (segment->p_align - 1)) &&
            segment->p_align <= PROGRAM_RANDOM_RANGE)
            elf->alignment = MAX(elf->alignment, segment->p_align);
    }
    return elf->end ? NULL : damaged;
}

/* On any outcome the caller frees `segments`. */
static int elf_read(struct elf *elf, const char **complaint)
{
    long size = file_size(elf->file),
         got = file_read_at(elf->file, &elf->header, sizeof elf->header, 0);

    if (size < 0 || got < 0)
        return (int)MIN(size, got);
    *complaint = check_header(&elf->header, size);
    if (*complaint)
        return -ENOEXEC;
    size_t length = elf->header.e_phnum * sizeof *elf->segments;

    elf->segments = kmalloc(length);
    if (!elf->segments)
        return -ENOMEM;
    got = file_read_at(elf->file, elf->segments, length, elf->header.e_phoff);
    if (got < 0)
        return (int)got;
    *complaint = got == length ? check_segments(elf, size) : truncated;
    return *complaint ? -ENOEXEC : 0;
}

static long map_segment(struct space *space, const struct elf *elf, const Elf64_Phdr *segment)
{
    static const char zeros[PAGE_SIZE];
    u64 address = segment->p_vaddr + elf->bias, start = ALIGN_DOWN(address, PAGE_SIZE);
    u64 file_end = address + segment->p_filesz,
        end = ALIGN_UP(address + segment->p_memsz, PAGE_SIZE);
    int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                     (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    long result = 0;

    if (segment->p_filesz) {
        result = space_map(space, start, file_end - start, protection, MAP_PRIVATE | MAP_FIXED,
                           elf->file, ALIGN_DOWN(segment->p_offset, PAGE_SIZE));
        start = ALIGN_UP(file_end, PAGE_SIZE);
        if (result >= 0 && segment->p_memsz > segment->p_filesz && protection & PROT_WRITE) {
            struct iter tail = iter_kernel(zeros, start - file_end);

            result = space_transfer(space, file_end, &tail, tail.remaining, true);
        }
    }
    if (result >= 0 && start < end)
        result = space_map(space, start, end - start, protection,
                           MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, NULL, 0);
    return result;
}

/* A position-independent file goes at `base`, or with 0 among the ordinary mappings. */
static int elf_map(struct space *space, struct elf *elf, u64 base)
{
    if (elf->header.e_type == ET_DYN) {
        u64 length = ALIGN_UP(elf->end - elf->start + elf->alignment - PAGE_SIZE, PAGE_SIZE);

        base = space_find_room(space, base, length);
        if (!base)
            return -ENOMEM;
        elf->bias = ALIGN_UP(base, elf->alignment) - elf->start;
    }
    FOR_EACH_SEGMENT(segment, elf) {
        long result =
            segment->p_type == PT_LOAD && segment->p_memsz ? map_segment(space, elf, segment) : 0;

        if (result < 0)
            return (int)result;
    }
    return 0;
}

static int load_interpreter(struct program *program, const Elf64_Phdr *name, struct image *image)
{
    char path[PATH_MAX];

    if (name->p_filesz < 2 || name->p_filesz > sizeof path ||
        file_read_at(program->file, path, name->p_filesz, name->p_offset) != name->p_filesz ||
        path[name->p_filesz - 1]) {
        program->complaint = damaged;
        return -ENOEXEC;
    }
    struct elf elf = {.file = fs_open_executable(AT_FDCWD, path, 0)};
    int error = (int)pointer_error(elf.file);

    if (error) {
        program->complaint = "its dynamic loader cannot be opened";
        return error;
    }
    error = elf_read(&elf, &program->complaint);
    if (error == -ENOEXEC) {
        program->complaint = "its dynamic loader is not a sound x86-64 executable";
        error = -ELIBBAD;
    }
    if (!error)
        error = elf_map(program->space, &elf, 0);
    image->interpreter_base = elf.bias;
    program->entry = elf.header.e_entry + elf.bias;
    kfree(elf.segments);
    file_put(elf.file);
    return error;
}

static void describe(struct space *space, const struct elf *elf, struct image *image)
{
    image->entry = elf->header.e_entry + elf->bias;
    image->header_count = elf->header.e_phnum;
    space->code_start = USER_END;
    FOR_EACH_SEGMENT(segment, elf) {
        u64 start = segment->p_vaddr + elf->bias, end = start + segment->p_filesz;

        if (segment->p_type == PT_GNU_STACK)
            image->executable_stack = segment->p_flags & PF_X;
        if (segment->p_type != PT_LOAD)
            continue;
        if (elf->header.e_phoff - segment->p_offset < segment->p_filesz)
            image->headers = start + elf->header.e_phoff - segment->p_offset;
        if (segment->p_flags & PF_X) {
            space->code_start = MIN(space->code_start, start);
            space->code_end = MAX(space->code_end, end);
        }
        space->data_start = MAX(space->data_start, start);
        space->data_end = MAX(space->data_end, end);
    }
    space->heap_start =
        ALIGN_UP(elf->end + elf->bias, PAGE_SIZE) + random_offset(HEAP_RANDOM_RANGE, PAGE_SIZE);
    space->heap_end = space->heap_start;
}

int elf_load(struct program *program, struct image *image)
{
    struct elf elf = {.file = program->file};
    int error = elf_read(&elf, &program->complaint);

    if (!error)
        error = elf_map(program->space, &elf,
                        PROGRAM_BASE + random_offset(PROGRAM_RANDOM_RANGE, PAGE_SIZE));
    if (!error) {
        describe(program->space, &elf, image);
        program->entry = image->entry;
        FOR_EACH_SEGMENT(segment, &elf) {
            if (segment->p_type == PT_INTERP) {
                error = load_interpreter(program, segment, image);
                break;
            }
        }
    }
    if (!error && program->entry >= USER_END) {
        program->complaint = damaged;
        error = -ENOEXEC;
    }
    kfree(elf.segments);
    return error;
}
