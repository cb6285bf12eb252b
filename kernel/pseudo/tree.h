/* /proc and /sys are constant tables of these entries. */
#pragma once

#include "kernel/fs/vfs.h"
#include "kernel/pseudo/text.h"
#include "kernel/task/task.h"

/* The children of a directory that are named by numbers. */
struct numbering {
    const char *prefix;
    /* The first number from `from` on that has a child, or -1. `task` is the directory's. */
    int (*next)(struct task *task, int from);
    const struct entry *child;
    bool names_tasks;
};

enum entry_flag {
    ENTRY_PRIVATE = 1,      /* Only for those who may inspect its task. */
    ENTRY_PROCESS_ONLY = 2, /* Absent from a thread's directory. */
};

struct entry {
    const char *name; /* NULL ends a table. */
    u32 mode;
    unsigned flags;

    const struct entry *children;
    const struct numbering *numbering;

    /* The text of a file or link: made by `show`, or `fixed`, or else the number `value`. */
    void (*show)(struct text *text);
    const char *fixed;
    u64 value;
    /* Takes what was written, without a last newline. */
    int (*store)(struct task *task, const char *value);
    const struct file_ops *file_ops; /* For a file that is not text. */
    /* For a magic link. It gives NULL if there is no target, and takes no reference. */
    struct dentry *(*target)(struct task *task, int number);
    /* Optional: bits to add to `mode`. */
    u32 (*permissions)(struct task *task, int number);
};

// clang-format off
#define TABLE(...) (const struct entry[]){__VA_ARGS__, {0}}
#define DIRECTORY(label, ...) {.name = (label), .mode = S_IFDIR | 0555, .children = TABLE(__VA_ARGS__)}
#define EMPTY_DIRECTORY(label) {.name = (label), .mode = S_IFDIR | 0555}
#define SHOWN(label, function) {.name = (label), .mode = S_IFREG | 0444, .show = (function)}
#define STORED(label, function, setter) \
    {.name = (label), .mode = S_IFREG | 0644, .show = (function), .store = (setter)}
#define FIXED(label, words) {.name = (label), .mode = S_IFREG | 0444, .fixed = words "\n"}
#define NUMBER(label, count) {.name = (label), .mode = S_IFREG | 0444, .value = (count)}
// clang-format on

struct node {
    struct inode inode;
    const struct entry *entry;
    struct pid *pid;    /* Of the task that it is about, or NULL. */
    bool whole_process; /* Not below a "task" directory. */
    int number;
};

static inline struct node *node_of(const struct inode *inode)
{
    return CONTAINER_OF(inode, struct node, inode);
}

/* The task that it is about, NULL if none, or an error pointer: -ESRCH if it is gone, or -EACCES.
 */
struct task *node_checked_task(const struct node *node);
/* Runs the entry's `show`, or what stands for it, once. */
void node_show(const struct node *node, struct text *text);
/* As inode_ops.open. */
int text_file_open(struct file *file);
/* As file_ops.seek, for a file whose size is given as 0. */
long sizeless_seek(struct file *file, i64 offset, int whence);

int tree_mount(const char *type, u64 magic, const struct entry *root, const char *path);

extern const struct entry proc_root, sys_root;
extern const struct entry sysctl_entries[];
extern const struct numbering process_numbering;

/* What the files of /proc share. */

static inline u64 kilobytes(size_t pages)
{
    return pages * (PAGE_SIZE / 1024);
}

static inline u64 ticks(u64 ns)
{
    return ns / (NS_PER_SECOND / TICKS_PER_SECOND);
}

/* A line as meminfo and smaps have them. */
void size_line(struct text *text, const char *label, size_t pages);
void show_stat(struct text *text);
void show_statm(struct text *text);
void show_status(struct text *text);
void show_limits(struct text *text);
void show_maps(struct text *text);
void show_smaps(struct text *text);
void show_smaps_rollup(struct text *text);
void show_cmdline(struct text *text);
void show_environ(struct text *text);
void show_auxv(struct text *text);
void show_mounts(struct text *text);
void show_mountinfo(struct text *text);
extern const struct file_ops memory_file_ops;
