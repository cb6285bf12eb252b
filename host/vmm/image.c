#include "host/vmm/image.h"

#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xen/elfnote.h>

#include "host/broker/ram.h"
#include "host/util.h"

#define NOTE_ALIGNMENT 4

static struct {
    const char *path;
    int fd;
    const char *bytes;
    size_t size;
    const Elf64_Ehdr *header;
} image;

static const void *part(uint64_t offset, uint64_t length)
{
    if (offset > image.size || length > image.size - offset)
        fail("the guest kernel %s is truncated", image.path);
    return image.bytes + offset;
}

static const char *find(void)
{
    char command[PATH_MAX] = "";

    if (getenv("PICKET_KERNEL"))
        return getenv("PICKET_KERNEL");
    must(readlink("/proc/self/exe", command, sizeof(command) - 1), "read /proc/self/exe");
    const char *directory = dirname(command);
    char *installed = format_text("%s/../lib/picket/picket.elf", directory);

    if (access(installed, F_OK) == 0)
        return installed;
    free(installed);
    return format_text("%s/picket.elf", directory);
}

void image_open(void)
{
    struct stat status;

    image.path = find();
    image.fd = open(image.path, O_RDONLY | O_CLOEXEC);
    if (image.fd < 0 || fstat(image.fd, &status) < 0)
        fail("cannot open the guest kernel %s: %s", image.path, strerror(errno));
    image.size = (size_t)status.st_size;
    image.bytes = mmap(NULL, image.size, PROT_READ, MAP_PRIVATE, image.fd, 0);
    if (image.bytes != MAP_FAILED)
        image.header = part(0, sizeof(*image.header));
    if (!image.header || memcmp(image.header->e_ident, ELFMAG, SELFMAG) != 0 ||
        image.header->e_ident[EI_CLASS] != ELFCLASS64)
        fail("the guest kernel %s is not a 64-bit ELF file", image.path);
}

int image_fd(void)
{
    return image.fd;
}

const char *image_path(void)
{
    return image.path;
}

static void find_entry(const Elf64_Phdr *segment, uint32_t *entry)
{
    for (uint64_t at = segment->p_offset; at < segment->p_offset + segment->p_filesz;) {
        const Elf64_Nhdr *note = part(at, sizeof(*note));
        uint64_t name = at + sizeof(*note);
        uint64_t value = name + roundup((uint64_t)note->n_namesz, NOTE_ALIGNMENT);

        if (note->n_type == XEN_ELFNOTE_PHYS32_ENTRY &&
            memcmp(part(name, sizeof("Xen")), "Xen", sizeof("Xen")) == 0)
            memcpy(entry, part(value, sizeof(*entry)), sizeof(*entry));
        at = value + roundup((uint64_t)note->n_descsz, NOTE_ALIGNMENT);
    }
}

uint32_t image_load(void)
{
    size_t count = image.header->e_phnum;
    const Elf64_Phdr *segments = part(image.header->e_phoff, count * sizeof(*segments));
    uint32_t entry = 0;

    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type == PT_NOTE)
            find_entry(segment, &entry);
        if (segment->p_type != PT_LOAD)
            continue;
        void *target = ram_pointer(segment->p_paddr, MAX(segment->p_memsz, segment->p_filesz));

        if (!target)
            fail("the guest kernel %s does not fit in the guest's memory", image.path);
        memcpy(target, part(segment->p_offset, segment->p_filesz), segment->p_filesz);
    }
    if (!entry)
        fail("the guest kernel %s has no PVH entry point", image.path);
    return entry;
}

static const char *search_symbols(const Elf64_Shdr *table, const Elf64_Shdr *names,
                                  uint64_t address, uint64_t *offset)
{
    const Elf64_Sym *symbols = part(table->sh_offset, table->sh_size);

    for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
        *offset = address - symbols[i].st_value;
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && *offset < symbols[i].st_size)
            return part(names->sh_offset + symbols[i].st_name, 1);
    }
    return NULL;
}

const char *image_symbol(uint64_t address, uint64_t *offset)
{
    size_t count = image.header->e_shnum;
    const Elf64_Shdr *sections = part(image.header->e_shoff, count * sizeof(*sections));

    for (size_t i = 0; i < count; i++) {
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < count)
            return search_symbols(&sections[i], &sections[sections[i].sh_link], address, offset);
    }
    return NULL;
}
