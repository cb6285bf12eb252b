/* picket.efi: loads the kernel and the files beside the loader, and leaves the firmware. */
#include "arch/x86_64/standalone/pc.h"
#include "kernel/base/platform.h"

#pragma GCC visibility push(default)
#include <efi.h>
#include <efilib.h>
#pragma GCC visibility pop

/* As in linker.ld. */
#define KERNEL_ADDRESS 0x200000
/* The kernel starts with only this much mapped. */
#define HIGHEST_ADDRESS UINT32_MAX
/* Allocating a buffer for the memory map adds to the map. */
#define MAP_SLACK (16 * sizeof(EFI_MEMORY_DESCRIPTOR))
#define EXIT_ATTEMPTS 4

extern const char kernel_image_start[], kernel_image_end[];

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

static void require(EFI_STATUS status, const char *complaint)
{
    if (!EFI_ERROR(status))
        return;
    Print(u"\npicket: %a: %r\npicket: exit status %d\n", complaint, status, STATUS_PICKET_FAILED);
    port_write8(DEBUG_EXIT_PORT, STATUS_PICKET_FAILED);
    RT->ResetSystem(EfiResetShutdown, status, 0, NULL);
}

static void *allocate(size_t size)
{
    EFI_PHYSICAL_ADDRESS address = HIGHEST_ADDRESS;

    require(
        BS->AllocatePages(AllocateMaxAddress, EfiLoaderData, EFI_SIZE_TO_PAGES(size + 1), &address),
        "too little memory");
    return (void *)address;
}

static void place_kernel(void)
{
    EFI_PHYSICAL_ADDRESS address = KERNEL_ADDRESS;
    size_t size = kernel_image_end - kernel_image_start;

    require(BS->AllocatePages(AllocateAddress, EfiLoaderCode, EFI_SIZE_TO_PAGES(size), &address),
            "the memory at 2 MiB, where the kernel runs, is not free");
    memcpy((void *)address, kernel_image_start, size);
}

/* NULL if there is no such file, or the loader came from no file system. */
static EFI_FILE *open_beside(const EFI_LOADED_IMAGE *loader, const CHAR16 *name)
{
    EFI_FILE *root = LibOpenRoot(loader->DeviceHandle), *file;
    CHAR16 *directory = root ? DevicePathToStr(loader->FilePath) : NULL;

    if (!directory)
        return NULL;
    size_t length = 0;

    /* A path in several nodes is printed with slashes between them. */
    for (size_t i = 0; directory[i]; i++) {
        if (directory[i] == '/' || directory[i] == '\\') {
            directory[i] = '\\';
            length = i + 1;
        }
    }
    directory[length] = '\0';
    CHAR16 *path = PoolPrint(u"%s%s", directory, name);

    require(path ? EFI_SUCCESS : EFI_OUT_OF_RESOURCES, "too little memory");
    return EFI_ERROR(root->Open(root, &file, path, EFI_FILE_MODE_READ, 0)) ? NULL : file;
}

static bool read_beside(const EFI_LOADED_IMAGE *loader, const CHAR16 *name,
                        struct memory_range *contents)
{
    EFI_FILE *file = open_beside(loader, name);
    const EFI_FILE_INFO *info = file ? LibFileInfo(file) : NULL;

    if (!info)
        return false;
    UINTN size = info->FileSize;
    void *bytes = allocate(size);

    require(file->Read(file, &size, bytes), "cannot read a file beside the loader");
    *contents = (struct memory_range){(u64)bytes, (u64)bytes + size};
    return true;
}

/* As UTF-8; the firmware's characters have 16 bits. */
static size_t encode(CHAR16 character, char *to)
{
    static const u8 marks[] = {0, 0xc0, 0xe0};
    size_t more = (character >= 0x80) + (character >= 0x800);

    to[0] = (char)(marks[more] | character >> 6 * more);
    for (size_t i = 1; i <= more; i++)
        to[i] = (char)(0x80 | (character >> 6 * (more - i) & 0x3f));
    return more + 1;
}

static void take_options(struct boot_info *boot, EFI_HANDLE image, const EFI_LOADED_IMAGE *loader)
{
    EFI_GUID shell_parameters = EFI_SHELL_PARAMETERS_PROTOCOL_GUID;
    const CHAR16 *next = loader->LoadOptions, *end = next + loader->LoadOptionsSize / sizeof *next;
    char *text = allocate(2 * (size_t)loader->LoadOptionsSize);
    size_t length = 0;
    void *unused;

    /* The firmware's own boot entries carry binary data here. */
    if (next == end || *next < ' ' || *next > '~')
        return;
    /* The shell begins with the loader's name. */
    if (!EFI_ERROR(BS->HandleProtocol(image, &shell_parameters, &unused)))
        while (next < end && *next && *next != ' ')
            next++;
    while (next < end && *next == ' ')
        next++;
    for (; next < end && *next; next++)
        length += encode(*next, text + length);
    boot_set_command_line(boot, text, length);
}

static void take_firmware_gifts(struct boot_info *boot)
{
    EFI_GUID new_acpi = ACPI_20_TABLE_GUID, random_protocol = EFI_RNG_PROTOCOL_GUID;
    EFI_RNG_PROTOCOL *random;
    void *tables;

    if (!EFI_ERROR(LibGetSystemConfigurationTable(&new_acpi, &tables)) ||
        !EFI_ERROR(LibGetSystemConfigurationTable(&AcpiTableGuid, &tables)))
        boot->firmware_tables = (u64)tables;
    if (!EFI_ERROR(BS->LocateProtocol(&random_protocol, NULL, (void **)&random)))
        random->GetRNG(random, NULL, sizeof boot->seed, boot->seed);
}

static bool becomes_free(const EFI_MEMORY_DESCRIPTOR *range)
{
    return range->Type == EfiConventionalMemory || range->Type == EfiLoaderCode ||
           range->Type == EfiLoaderData || range->Type == EfiBootServicesCode ||
           range->Type == EfiBootServicesData;
}

static void leave_firmware(struct boot_info *boot, EFI_HANDLE image)
{
    UINTN room = 0, size, key, stride;
    UINT32 version;
    EFI_STATUS status = EFI_INVALID_PARAMETER;

    BS->GetMemoryMap(&room, NULL, &key, &stride, &version);
    room += MAP_SLACK;
    char *map = allocate(room);

    /* A timer's handler can change the map between the two calls. */
    for (int attempt = 0; attempt < EXIT_ATTEMPTS && EFI_ERROR(status); attempt++) {
        size = room;
        status = BS->GetMemoryMap(&size, (void *)map, &key, &stride, &version);
        if (!EFI_ERROR(status))
            status = BS->ExitBootServices(image, key);
    }
    require(status, "the firmware does not let go");
    for (size_t offset = 0; offset < size; offset += stride) {
        const EFI_MEMORY_DESCRIPTOR *range = (const void *)(map + offset);

        if (becomes_free(range))
            boot_add_ram(boot, range->PhysicalStart, range->NumberOfPages * EFI_PAGE_SIZE);
    }
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    EFI_LOADED_IMAGE *loader;
    struct memory_range text;

    InitializeLib(image, system);
    require(BS->HandleProtocol(image, &LoadedImageProtocol, (void **)&loader),
            "the firmware does not describe the loader");
    place_kernel();

    struct boot_info *boot = memset(allocate(sizeof *boot), 0, sizeof *boot);

    boot->module_count = read_beside(loader, u"initrd", &boot->module);
    take_options(boot, image, loader);
    if (!*boot->command_line && read_beside(loader, u"cmdline", &text))
        boot_set_command_line(boot, (const char *)text.start, text.end - text.start);
    take_firmware_gifts(boot);
    leave_firmware(boot, image);
    ((void (*)(struct boot_info *))KERNEL_ADDRESS)(boot);
    __builtin_unreachable();
}
