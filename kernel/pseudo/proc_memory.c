/* A task's memory: its mappings, one a part, and what lies in it. */
#include "kernel/mm/space.h"
#include "kernel/pseudo/tree.h"

#define NAME_COLUMN 72
#define COPY_CHUNK 1024

static void mapping_line(struct text *text, const struct vma *vma, const char *name)
{
    const struct inode *inode = vma->file ? vma->file->inode : NULL;
    u32 device = inode ? inode->device : 0;
    int width = text_print(text, "%08lx-%08lx %c%c%c%c %08lx %02x:%02x %lu ", vma->start, vma->end,
                           vma->flags & VMA_READ ? 'r' : '-', vma->flags & VMA_WRITE ? 'w' : '-',
                           vma->flags & VMA_EXEC ? 'x' : '-', vma->flags & VMA_SHARED ? 's' : 'p',
                           inode ? vma->first_index * PAGE_SIZE : 0, DEVICE_MAJOR(device),
                           DEVICE_MINOR(device), inode ? inode->number : 0);

    if (inode || name)
        text_print(text, "%*s %s", MAX(NAME_COLUMN - width, 0), "", inode ? "" : name);
    if (inode)
        text_path(text, vma->file->dentry, "\n");
    text_append(text, "\n", 1);
}

/* Shows the line of the next mapping, and gives that mapping; or NULL at the end. */
static const struct vma *next_mapping(struct text *text)
{
    const struct vma *vma = text->task->space ? vma_after(text->task->space, text->cursor) : NULL;

    if (vma) {
        text->cursor = vma->end;
        text->more = true;
        mapping_line(text, vma, vma_name(vma));
    }
    return vma;
}

void show_maps(struct text *text)
{
    next_mapping(text);
}

void size_line(struct text *text, const char *label, size_t pages)
{
    text_print(text, "%-16s%8lu kB\n", label, kilobytes(pages));
}

/* Pss counts each shared page as if just two had it. */
static void usage_lines(struct text *text, const struct vma_usage *usage, size_t locked)
{
    size_t private = usage->resident - usage->shared;
    size_t private_dirty = MIN(usage->dirty, private);
    size_t shared_dirty = usage->dirty - private_dirty;

    size_line(text, "Rss:", usage->resident);
    size_line(text, "Pss:", private + usage->shared / 2);
    size_line(text, "Shared_Clean:", usage->shared - shared_dirty);
    size_line(text, "Shared_Dirty:", shared_dirty);
    size_line(text, "Private_Clean:", private - private_dirty);
    size_line(text, "Private_Dirty:", private_dirty);
    size_line(text, "Referenced:", usage->resident);
    size_line(text, "Anonymous:", usage->anonymous);
    size_line(text, "LazyFree:", 0);
    size_line(text, "AnonHugePages:", usage->huge);
    size_line(text, "Swap:", 0);
    size_line(text, "SwapPss:", 0);
    size_line(text, "Locked:", locked);
}

static void flags_line(struct text *text, unsigned flags)
{
    static const struct {
        unsigned flag;
        char name[3];
    } names[] = {
        {VMA_READ, "rd"},   {VMA_WRITE, "wr"},     {VMA_EXEC, "ex"},
        {VMA_SHARED, "sh"}, {VMA_MAY_WRITE, "mw"}, {VMA_GROWS_DOWN, "gd"},
        {VMA_LOCKED, "lo"}, {VMA_DONT_FORK, "dc"}, {VMA_WIPE_ON_FORK, "wf"},
        {VMA_HUGE, "hg"},   {VMA_NO_HUGE, "nh"},
    };

    text_print(text, "VmFlags: ");
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (flags & names[i].flag)
            text_print(text, "%s ", names[i].name);
    text_print(text, "\n");
}

void show_smaps(struct text *text)
{
    const struct vma *vma = next_mapping(text);

    if (!vma)
        return;
    struct vma_usage usage = vma_measure(vma);

    size_line(text, "Size:", (vma->end - vma->start) / PAGE_SIZE);
    size_line(text, "KernelPageSize:", 1);
    size_line(text, "MMUPageSize:", 1);
    usage_lines(text, &usage, vma->flags & VMA_LOCKED ? usage.resident : 0);
    flags_line(text, vma->flags);
}

void show_smaps_rollup(struct text *text)
{
    const struct space *space = text->task->space;
    struct vma_usage total = {0};
    size_t locked = 0;

    if (!space || !space->first)
        return;
    struct vma all = {.start = space->first->start};

    FOR_EACH_VMA(vma, space) {
        struct vma_usage usage = vma_measure(vma);

        total.resident += usage.resident;
        total.anonymous += usage.anonymous;
        total.shared += usage.shared;
        total.dirty += usage.dirty;
        total.huge += usage.huge;
        locked += vma->flags & VMA_LOCKED ? usage.resident : 0;
        all.end = vma->end;
    }
    mapping_line(text, &all, "[rollup]");
    usage_lines(text, &total, locked);
}

static long peek(struct space *space, u64 address, char *bytes, size_t length)
{
    struct iter to = iter_kernel(bytes, length);

    return space_transfer(space, address, &to, length, false);
}

static void show_range(struct text *text, u64 start, u64 end, bool one_string)
{
    char chunk[COPY_CHUNK];

    start += text->cursor;
    long count =
        start < end ? peek(text->task->space, start, chunk, MIN(end - start, sizeof(chunk))) : 0;

    if (count <= 0)
        return;
    const char *string_end = one_string ? memchr(chunk, 0, count) : NULL;

    text_append(text, chunk, string_end ? string_end + 1 - chunk : count);
    text->cursor += count;
    text->more = !string_end;
}

/* A program that has written a title over its arguments may have run on into the environment. */
void show_cmdline(struct text *text)
{
    struct space *space = text->task->space;
    char last = 0;

    if (!space)
        return;
    peek(space, space->arguments_end - 1, &last, 1);
    show_range(text, space->arguments_start, last ? space->environment_end : space->arguments_end,
               last);
}

void show_environ(struct text *text)
{
    const struct space *space = text->task->space;

    if (space)
        show_range(text, space->arguments_end, space->environment_end, false);
}

void show_auxv(struct text *text)
{
    const struct space *space = text->task->space;

    for (unsigned i = 0; space && i < AUXV_WORDS; i += 2) {
        text_append(text, &space->auxv[i], 2 * sizeof(u64));
        if (!space->auxv[i])
            break;
    }
}

static long memory_transfer(struct file *file, struct iter *iter, u64 *position, bool write)
{
    const struct task *task = node_checked_task(node_of(file->inode));

    if (pointer_error(task) == -EACCES)
        return -EACCES;
    if (pointer_error(task) || !task->space)
        return 0;
    long count = space_transfer(task->space, *position, iter, iter->remaining, write);

    if (count < 0)
        return -EIO;
    *position += count;
    return count;
}

static long memory_read(struct file *file, struct iter *to, u64 *position)
{
    return memory_transfer(file, to, position, false);
}

static long memory_write(struct file *file, struct iter *from, u64 *position)
{
    return memory_transfer(file, from, position, true);
}

const struct file_ops memory_file_ops = {
    .read = memory_read, .write = memory_write, .seek = sizeless_seek};
