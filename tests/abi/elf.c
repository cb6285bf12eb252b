/* Loading programs: each kind of ELF file, the auxiliary vector, and files that cannot run. */
#include "tools.h"

#include <elf.h>
#include <libgen.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/personality.h>
#include <sys/stat.h>

extern const Elf64_Ehdr __ehdr_start;

static char *sibling_program(const char *name)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/../programs/%s", dirname(strdupa(test_program)), name);
    return path;
}

static pid_t start(const char *path)
{
    return IN_CHILD(OK(execl(path, path, NULL)));
}

TEST(static_program)
{
    CHECK_EXITS(start(sibling_program("elf_kind")), 42);
}

TEST(static_pie_program)
{
    CHECK_EXITS(start(sibling_program("elf_kind.static-pie")), 42);
}

TEST(dynamic_program)
{
    CHECK_EXITS(start(sibling_program("elf_kind.no-pie")), 42);
}

TEST(dynamic_pie_program)
{
    CHECK_EXITS(start(sibling_program("elf_kind.pie")), 42);
}

TEST(loader_as_the_program)
{
    const char *loader = "/lib64/ld-linux-x86-64.so.2";

    CHECK_EXITS(IN_CHILD(OK(execl(loader, loader, sibling_program("elf_kind.pie"), NULL))), 42);
}

TEST(auxiliary_vector)
{
    const Elf64_Ehdr *header = &__ehdr_start;

    CHECK_EQ(getauxval(AT_PAGESZ), PAGE);
    CHECK_EQ(getauxval(AT_CLKTCK), 100);
    CHECK_EQ(getauxval(AT_PHDR), (const char *)header + header->e_phoff);
    CHECK_EQ(getauxval(AT_PHNUM), header->e_phnum);
    CHECK_EQ(getauxval(AT_PHENT), sizeof(Elf64_Phdr));
    CHECK_EQ(getauxval(AT_ENTRY), header->e_entry);
    CHECK_EQ(getauxval(AT_BASE), 0);
    CHECK_EQ(getauxval(AT_SECURE), 0);
    CHECK_EQ(getauxval(AT_UID), getuid());
    CHECK_EQ(getauxval(AT_EUID), geteuid());
    CHECK_EQ(getauxval(AT_GID), getgid());
    CHECK_EQ(getauxval(AT_EGID), getegid());
    CHECK_STR((const char *)getauxval(AT_PLATFORM), "x86_64");
    CHECK(!all_bytes_are((const void *)getauxval(AT_RANDOM), 16, 0));
    CHECK_EQ(memcmp((const void *)getauxval(AT_SYSINFO_EHDR), ELFMAG, SELFMAG), 0);
    CHECK_RANGE(getauxval(AT_MINSIGSTKSZ), 1024, 64 * 1024);
}

struct layout {
    uintptr_t stack, mapping, heap, vdso, random;
};

HELPER(report_layout)
{
    struct layout layout = {(uintptr_t)&layout, (uintptr_t)map_private(PAGE), syscall(SYS_brk, 0),
                            getauxval(AT_SYSINFO_EHDR), *(uintptr_t *)getauxval(AT_RANDOM)};

    CHECK_EQ(write(STDOUT_FILENO, &layout, sizeof(layout)), sizeof(layout));
}

static struct layout layout_of_new_program(void)
{
    struct layout layout;
    int ends[2];

    OK(pipe(ends));
    CHECK_EXITS(IN_CHILD(dup2(ends[1], STDOUT_FILENO); exec_helper("report_layout", NULL)), 0);
    CHECK_EQ(read(ends[0], &layout, sizeof(layout)), sizeof(layout));
    return layout;
}

TEST(addresses_are_random)
{
    struct layout a = layout_of_new_program(), b = layout_of_new_program();
    struct layout c = layout_of_new_program();

    CHECK(a.stack != b.stack || a.stack != c.stack);
    CHECK(a.mapping != b.mapping || a.mapping != c.mapping);
    CHECK(a.heap != b.heap || a.heap != c.heap);
    CHECK(a.vdso != b.vdso || a.vdso != c.vdso);
    CHECK(a.random != b.random);
}

TEST(personality_turns_random_addresses_off)
{
    OK(personality(ADDR_NO_RANDOMIZE));
    CHECK_EQ(personality(0xffffffff), ADDR_NO_RANDOMIZE);

    struct layout a = layout_of_new_program(), b = layout_of_new_program();

    CHECK(a.stack == b.stack && a.mapping == b.mapping && a.heap == b.heap);
}

struct tiny_program {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    char interpreter[16];
    unsigned char code[32];
};

/* Exits with 7 plus its stack's misalignment and RDX, both of which the ABI wants 0. */
static struct tiny_program tiny_program(void)
{
    enum {
        BASE = 0x400000
    };

    return (struct tiny_program){
        .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_EXEC,
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_entry = BASE + offsetof(struct tiny_program, code),
                   .e_phoff = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 2},
        .segments = {{.p_type = PT_NULL, .p_offset = offsetof(struct tiny_program, interpreter)},
                     {PT_LOAD, PF_R | PF_X, 0, BASE, BASE, sizeof(struct tiny_program),
                      sizeof(struct tiny_program), PAGE}},
        .interpreter = "./missing",
        .code = "\x89\xe7"             /* mov %esp, %edi */
                "\x83\xe7\x0f"         /* and $15, %edi */
                "\x8d\x7c\x17\x07"     /* lea 7(%rdi,%rdx), %edi */
                "\xb8\x3c\x00\x00\x00" /* mov $SYS_exit, %eax */
                "\x0f\x05",            /* syscall */
    };
}

static const char *save(const struct tiny_program *program, size_t size)
{
    int fd = OK(open("tiny", O_WRONLY | O_CREAT | O_TRUNC, 0755));

    CHECK_EQ(write(fd, program, size), size);
    OK(close(fd));
    return "./tiny";
}

#define TINY_WITH(change)                             \
    ({                                                \
        struct tiny_program program = tiny_program(); \
        change;                                       \
        save(&program, sizeof(program));              \
    })

TEST(entry_state_follows_the_abi)
{
    CHECK_EXITS(start(TINY_WITH()), 7);
}

TEST(malformed_programs_give_enoexec)
{
    struct tiny_program whole = tiny_program();

    CHECK_ERRNO(execl(save(&whole, 0), "tiny", NULL), ENOEXEC);
    CHECK_ERRNO(execl(save(&whole, 20), "tiny", NULL), ENOEXEC);
    CHECK_ERRNO(execl(TINY_WITH(program.header.e_ident[1] = 'X'), "tiny", NULL), ENOEXEC);
    CHECK_ERRNO(execl(TINY_WITH(program.header.e_type = ET_REL), "tiny", NULL), ENOEXEC);
    CHECK_ERRNO(execl(TINY_WITH(program.header.e_machine = EM_M32), "tiny", NULL), ENOEXEC);
    CHECK_ERRNO(execl(TINY_WITH(program.header.e_phentsize = 8), "tiny", NULL), ENOEXEC);
    CHECK_ERRNO(execl(TINY_WITH(program.header.e_phnum = 0), "tiny", NULL), ENOEXEC);
}

static void name_an_interpreter(struct tiny_program *program)
{
    program->segments[0].p_type = PT_INTERP;
    program->segments[0].p_filesz = strlen(program->interpreter) + 1;
}

TEST(unusable_interpreter)
{
    char text[200] = {0};

    CHECK_ERRNO(execl(TINY_WITH(name_an_interpreter(&program)), "tiny", NULL), ENOENT);
    write_file("missing", memset(text, 'x', sizeof(text) - 1));
    CHECK_ERRNO(execl("./tiny", "tiny", NULL), EACCES);
    OK(chmod("missing", 0755));
    CHECK_ERRNO(execl("./tiny", "tiny", NULL), ELIBBAD);
}

TEST(segment_that_is_not_executable_faults)
{
    CHECK_KILLED(start(TINY_WITH(program.segments[0].p_type = PT_GNU_STACK;
                                 program.segments[1].p_flags = PF_R)),
                 SIGSEGV);
}
