/* The directory of a process or thread in /proc. */
#include "kernel/fs/process.h"
#include "kernel/mm/space.h"
#include "kernel/pseudo/proc.h"
#include "kernel/pseudo/tree.h"

#include <linux/fs.h>
#include <linux/oom.h>

static struct dentry *executable_of(struct task *task, int number)
{
    return task->space && task->space->executable ? task->space->executable->dentry : NULL;
}

static struct dentry *directory_of(struct task *task, int number)
{
    return task->fs ? task->fs->directory : NULL;
}

static struct dentry *root_of(struct task *task, int number)
{
    return task->fs ? task->fs->root : NULL;
}

static struct file *file_of(struct task *task, int fd)
{
    return task->files ? fd_table_find(task->files, fd) : NULL;
}

static struct dentry *descriptor_of(struct task *task, int fd)
{
    return file_of(task, fd) ? file_of(task, fd)->dentry : NULL;
}

static u32 descriptor_access(struct task *task, int fd)
{
    const struct file *file = file_of(task, fd);

    return (file->readable ? S_IRUSR | S_IXUSR : 0) | (file->writable ? S_IWUSR | S_IXUSR : 0);
}

static int next_descriptor(struct task *task, int from)
{
    return task->files ? fd_table_next(task->files, from) : -1;
}

static long position_of(struct file *file)
{
    bool on_host = (file->position_on_host || file->shares_position) && file->ops->seek;
    long position = on_host ? file->ops->seek(file, 0, SEEK_CUR) : (long)file->position;

    return MAX(position, 0);
}

static void show_fdinfo(struct text *text)
{
    struct file *file = file_of(text->task, text->number);

    if (!file) {
        text->error = -ENOENT;
        return;
    }
    bool closes = fd_table_closes_on_exec(text->task->files, text->number);

    text_print(text, "pos:\t%ld\nflags:\t0%o\nmnt_id:\t%u\nino:\t%lu\n", position_of(file),
               file->flags | (closes ? O_CLOEXEC : 0), file->inode->mount->id, file->inode->number);
}

static void show_comm(struct text *text)
{
    text_print(text, "%s\n", text->task->name);
}

static int store_comm(struct task *task, const char *value)
{
    if (task->process != current->process)
        return -EINVAL;
    strlcpy(task->name, value, sizeof(task->name));
    return 0;
}

static void show_oom_score_adj(struct text *text)
{
    text_print(text, "%d\n", text->task->process->oom_score_adjustment);
}

static int store_oom_score_adj(struct task *task, const char *value)
{
    char *end;
    long adjustment = strtol(value, &end, 0);

    if (end == value || end[strspn(end, " \n")] || adjustment < OOM_SCORE_ADJ_MIN ||
        adjustment > OOM_SCORE_ADJ_MAX)
        return -EINVAL;
    if (adjustment < MIN(task->process->oom_score_adjustment, 0) && !capable(CAP_SYS_RESOURCE))
        return -EACCES;
    task->process->oom_score_adjustment = (int)adjustment;
    return 0;
}

static void show_personality(struct text *text)
{
    text_print(text, "%08x\n", text->task->personality);
}

/* Linux credits a child to the thread that made it. Here they all belong to the first. */
static void show_children(struct text *text)
{
    struct process *child;

    if (text->task == text->task->process->leader)
        TAILQ_FOREACH(child, &text->task->process->children, sibling_link)
            text_print(text, "%d ", child->id);
}

/*
 * By ID, so that a listing misses no thread that lives through it. The next is most often close,
 * and trying the nearest IDs first keeps a listing from taking quadratic time.
 */
static int next_thread(struct task *owner, int from)
{
    struct process *process = owner->process;
    int best = process->id >= from ? process->id : -1;

    for (long id = from; id < MIN((long)from + process->thread_count, PID_LIMIT); id++)
        if (id == process->id || (task_find(id) && task_find(id)->process == process))
            return (int)id;
    FOR_EACH_THREAD(task, process) {
        int id = task->pid->number;

        if (id >= from && (best < 0 || id < best))
            best = id;
    }
    return best;
}

static int next_process(struct task *task, int from)
{
    const struct process *process = process_after(MAX(from, 1) - 1);

    return process ? process->id : -1;
}

// clang-format off
#define PRIVATE(label, permissions, function) \
    {.name = (label), .mode = S_IFREG | (permissions), .flags = ENTRY_PRIVATE, .show = (function)}
#define MAGIC_LINK(label, function) \
    {.name = (label), .mode = S_IFLNK | 0777, .flags = ENTRY_PRIVATE, .target = (function)}
// clang-format on

static const struct entry descriptor_link = {.mode = S_IFLNK,
                                             .flags = ENTRY_PRIVATE,
                                             .target = descriptor_of,
                                             .permissions = descriptor_access};
static const struct entry descriptor_info = PRIVATE("", 0444, show_fdinfo);
static const struct numbering descriptor_links = {"", next_descriptor, &descriptor_link, false};
static const struct numbering descriptor_infos = {"", next_descriptor, &descriptor_info, false};
static const struct numbering thread_numbering;

static const struct entry task_entries[] = {
    {.name = "task",
     .mode = S_IFDIR | 0555,
     .flags = ENTRY_PROCESS_ONLY,
     .numbering = &thread_numbering},
    {.name = "fd", .mode = S_IFDIR | 0500, .numbering = &descriptor_links},
    {.name = "fdinfo",
     .mode = S_IFDIR | 0555,
     .flags = ENTRY_PRIVATE,
     .numbering = &descriptor_infos},
    {.name = "net", .mode = S_IFDIR | 0555, .children = net_entries},
    {.name = "mem", .mode = S_IFREG | 0600, .flags = ENTRY_PRIVATE, .file_ops = &memory_file_ops},
    MAGIC_LINK("exe", executable_of),
    MAGIC_LINK("cwd", directory_of),
    MAGIC_LINK("root", root_of),
    PRIVATE("maps", 0444, show_maps),
    PRIVATE("smaps", 0444, show_smaps),
    PRIVATE("smaps_rollup", 0444, show_smaps_rollup),
    PRIVATE("environ", 0400, show_environ),
    PRIVATE("auxv", 0400, show_auxv),
    PRIVATE("personality", 0400, show_personality),
    SHOWN("stat", show_stat),
    SHOWN("statm", show_statm),
    SHOWN("status", show_status),
    SHOWN("limits", show_limits),
    SHOWN("cmdline", show_cmdline),
    SHOWN("children", show_children),
    SHOWN("mounts", show_mounts),
    SHOWN("mountinfo", show_mountinfo),
    STORED("comm", show_comm, store_comm),
    STORED("oom_score_adj", show_oom_score_adj, store_oom_score_adj),
    FIXED("cgroup", "0::/"),
    FIXED("uid_map", "         0          0 4294967295"),
    FIXED("gid_map", "         0          0 4294967295"),
    {0},
};

static const struct entry process_directory = {.mode = S_IFDIR | 0555, .children = task_entries};
static const struct entry thread_directory = {.mode = S_IFDIR | 0555, .children = task_entries};
static const struct numbering thread_numbering = {"", next_thread, &thread_directory, true};
const struct numbering process_numbering = {"", next_process, &process_directory, true};
