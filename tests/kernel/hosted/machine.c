/* Whatever else the kernel's files refer to is left undefined, and crashes if it is reached. */
#include "tests/kernel/hosted/machine.h"

#include "kernel/fs/process.h"
#include "kernel/lib/random.h"
#include "kernel/proc/exec.h"

#include <asm/prctl.h>
#include <asm/unistd.h>

#define RAM_SIZE (128UL << 20)

int vdprintf(int fd, const char *format, va_list arguments);

struct memory_file {
    struct file file;
    struct vm_object object;
    const char *bytes;
    size_t size;
};

struct cpu cpus[MAX_CPUS];
unsigned cpu_count = 1;

void panic(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vdprintf(2, format, arguments);
    va_end(arguments);
    abort();
}

void machine_start(void)
{
    static struct cred cred;
    static struct process process;
    static struct task task = {.process = &process, .cred = &cred};
    static const struct boot_info boot = {{{0, RAM_SIZE}}, 1, .image_end = HUGE_SIZE};

    ASSERT(syscall(__NR_mmap, DIRECT_MAP, RAM_SIZE, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == DIRECT_MAP);
    cpus[0] = (struct cpu){.arch.self = cpus, .task = &task};
    ASSERT(!syscall(__NR_arch_prctl, ARCH_SET_GS, cpus));
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        process.limits[resource].rlim_cur = RLIM_INFINITY;
    page_init(&boot);
}

size_t machine_pages_used(void)
{
    size_t used = memory_usage.total - memory_usage.free;

    for (const struct page *page = page_array; page < page_at(RAM_SIZE); page++)
        used -= page->flags & PAGE_SLAB && !page->objects_used;
    return used;
}

int arch_space_create(struct arch_space *space)
{
    struct page *root = page_alloc_zeroed();

    space->root = root ? page_data(root) : NULL;
    return root ? 0 : -ENOMEM;
}

void cpu_flush_others(const struct space *space)
{
}

u64 arch_hardware_capabilities(void)
{
    return 0;
}

size_t arch_signal_frame_size(void)
{
    return 0;
}

u64 random_offset(u64 range, u64 unit)
{
    return range / 2;
}

void random_fill(void *bytes, size_t length)
{
    memset(bytes, 0, length);
}

bool file_may_map_executable(const struct file *file)
{
    return true;
}

long file_size(struct file *file)
{
    return (long)CONTAINER_OF(file, struct memory_file, file)->size;
}

long file_read_at(struct file *file, void *buffer, size_t length, u64 offset)
{
    const struct memory_file *memory = CONTAINER_OF(file, struct memory_file, file);

    if (offset >= memory->size)
        return 0;
    length = MIN(length, memory->size - offset);
    memcpy(buffer, memory->bytes + offset, length);
    return (long)length;
}

static int fill(struct vm_object *object, u64 index)
{
    struct memory_file *memory = CONTAINER_OF(object, struct memory_file, object);

    if (index * PAGE_SIZE >= memory->size)
        return -ENXIO;
    struct page *page = page_alloc_zeroed();

    if (!page)
        return -ENOMEM;
    file_read_at(&memory->file, page_data(page), PAGE_SIZE, index * PAGE_SIZE);
    return vm_object_insert(object, index, page);
}

static struct vm_object *object_of(struct file *file)
{
    return &CONTAINER_OF(file, struct memory_file, file)->object;
}

static void destroy(struct counted *count)
{
    struct file *file = CONTAINER_OF(count, struct file, count);

    vm_object_drop(object_of(file), 0, UINT64_MAX, true);
    kfree(file);
}

struct file *machine_file(const void *bytes, size_t size)
{
    static const struct file_ops file_ops = {.mmap = object_of};
    static const struct vm_object_ops object_ops = {.fill = fill};
    struct memory_file *memory = kmalloc(sizeof *memory);

    *memory = (struct memory_file){{.count = {1, destroy}, .ops = &file_ops, .readable = true},
                                   {.ops = &object_ops},
                                   bytes,
                                   size};
    return &memory->file;
}
