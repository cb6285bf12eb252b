/* A file system made from a table of entries. Each lookup makes a fresh inode. */
#include "kernel/pseudo/tree.h"

#include "kernel/fs/number_name.h"
#include "kernel/pseudo/proc.h"

/* Listings give the named children first, and child number N at this position plus N. */
#define NUMBERED_POSITION 1024
#define ROOT_NUMBER 1

static const struct inode_ops directory_ops, file_ops, link_ops, magic_link_ops;

/* NULL if the node is about no task, or that task is gone. */
static struct task *node_task(const struct node *node)
{
    if (!node->pid)
        return NULL;
    return node->pid->process ? node->pid->process->leader : node->pid->task;
}

struct task *node_checked_task(const struct node *node)
{
    struct task *task = node_task(node);

    if (node->pid && !task)
        return error_pointer(-ESRCH);
    return (node->entry->flags & ENTRY_PRIVATE) && !task_may_inspect(task) ? error_pointer(-EACCES)
                                                                           : task;
}

void node_show(const struct node *node, struct text *text)
{
    const struct entry *entry = node->entry;

    text->task = node_checked_task(node);
    text->whole_process = node->whole_process;
    text->number = node->number;
    text->more = false;
    if (pointer_error(text->task))
        text->error = (int)pointer_error(text->task);
    else if (entry->show)
        entry->show(text);
    else if (entry->fixed)
        text_append(text, entry->fixed, strlen(entry->fixed));
    else
        text_print(text, "%lu\n", entry->value);
}

/* The same at every lookup: the entry's place in the image, then the task, then the number. */
static u64 inode_number(const struct entry *entry, int pid, int number)
{
    const u64 places = 1 << 20;

    return (uintptr_t)entry / sizeof(void *) % places + places * (pid + (u64)PID_LIMIT * number);
}

static void node_set_owner(struct inode *inode)
{
    const struct task *task = node_task(node_of(inode));
    bool hidden = !task || (task->process->undumpable && task->process != current->process);

    inode->uid = hidden ? 0 : task->cred->user.effective;
    inode->gid = hidden ? 0 : task->cred->group.effective;
}

static struct inode *node_create(struct mount *mount, const struct entry *entry, struct pid *pid,
                                 bool whole_process, int number)
{
    const struct inode_ops *ops = S_ISDIR(entry->mode)   ? &directory_ops
                                  : S_ISREG(entry->mode) ? &file_ops
                                  : entry->target        ? &magic_link_ops
                                                         : &link_ops;
    struct inode *inode = inode_create(mount, ops, entry->mode, sizeof(struct node));

    if (!inode)
        return error_pointer(-ENOMEM);
    struct node *node = node_of(inode);

    node->entry = entry;
    node->pid = pid ? pid_get(pid) : NULL;
    node->whole_process = whole_process;
    node->number = number;
    inode->number = inode_number(entry, pid ? pid->number : 0, number);
    /* One link tells tools that the count says nothing about subdirectories. */
    inode->links = 1;
    node_set_owner(inode);
    if (entry->permissions)
        inode->mode |= entry->permissions(node_task(node), number);
    return inode;
}

static void node_release(struct inode *inode)
{
    if (node_of(inode)->pid)
        pid_put(node_of(inode)->pid);
}

static bool is_present(const struct node *parent, const struct entry *entry)
{
    return parent->whole_process || !(entry->flags & ENTRY_PROCESS_ONLY);
}

static struct inode *lookup_numbered(const struct node *parent, const char *name)
{
    const struct numbering *numbering = parent->entry->numbering;
    size_t skipped = strlen(numbering->prefix);
    int number = strncmp(name, numbering->prefix, skipped) ? -1 : name_to_number(name + skipped);
    struct task *task = node_task(parent);
    /* /proc has a directory for every thread, though it lists only processes. */
    bool unlisted = numbering->names_tasks && !task && number > 0 && task_find(number);

    if (number < 0 || (!unlisted && numbering->next(task, number) != number))
        return error_pointer(-ENOENT);
    if (numbering->names_tasks)
        return node_create(parent->inode.mount, numbering->child, pid_find(number), !task, 0);
    return node_create(parent->inode.mount, numbering->child, parent->pid, parent->whole_process,
                       number);
}

static int check_directory(const struct node *node)
{
    long error = pointer_error(node_checked_task(node));

    return error == -ESRCH ? -ENOENT : (int)error;
}

static struct inode *node_lookup(struct dentry *directory, const char *name)
{
    const struct node *parent = node_of(directory->inode);
    int error = check_directory(parent);

    if (error)
        return error_pointer(error);
    for (const struct entry *entry = parent->entry->children; entry && entry->name; entry++)
        if (!strcmp(entry->name, name) && is_present(parent, entry))
            return node_create(parent->inode.mount, entry, parent->pid, parent->whole_process,
                               parent->number);
    return parent->entry->numbering ? lookup_numbered(parent, name) : error_pointer(-ENOENT);
}

static bool list_named(const struct node *node, struct listing *listing)
{
    const struct entry *children = node->entry->children;

    for (u64 i = 0; children && children[i].name; i++) {
        u64 number = inode_number(&children[i], node->pid ? node->pid->number : 0, node->number);

        if (i >= listing->position && is_present(node, &children[i]) &&
            !listing_add(listing, children[i].name, number, children[i].mode, i + 1))
            return false;
    }
    return true;
}

static void list_numbered(const struct node *node, struct listing *listing)
{
    const struct numbering *numbering = node->entry->numbering;
    u64 from = MAX(listing->position, NUMBERED_POSITION) - NUMBERED_POSITION;
    int owner = node->pid ? node->pid->number : 0;
    char name[NAME_MAX];

    for (int n; from < INT32_MAX && (n = numbering->next(node_task(node), (int)from)) >= 0;) {
        u64 number = numbering->names_tasks ? inode_number(numbering->child, n, 0)
                                            : inode_number(numbering->child, owner, n);

        from = n + 1;
        snprintf(name, sizeof(name), "%s%d", numbering->prefix, n);
        if (!listing_add(listing, name, number, numbering->child->mode, NUMBERED_POSITION + from))
            break;
    }
}

static int node_list(struct file *directory, struct listing *listing)
{
    const struct node *node = node_of(directory->inode);
    int error = check_directory(node);

    if (!error && list_named(node, listing) && node->entry->numbering)
        list_numbered(node, listing);
    return error;
}

static long node_read_link(struct dentry *link, char *buffer)
{
    struct text text = {0};
    struct iter to = iter_kernel(buffer, PATH_MAX);

    node_show(node_of(link->inode), &text);
    long length = byte_queue_read(&text.bytes, &to, PATH_MAX);

    byte_queue_clear(&text.bytes);
    return text.error ? text.error : length;
}

static struct dentry *node_follow(struct dentry *link)
{
    const struct node *node = node_of(link->inode);
    int error = check_directory(node);
    struct dentry *target = error ? NULL : node->entry->target(node_task(node), node->number);

    return target ? dentry_get(target) : error_pointer(error ? error : -ENOENT);
}

static long node_read_magic_link(struct dentry *link, char *buffer)
{
    struct dentry *target = node_follow(link);

    if (pointer_error(target))
        return pointer_error(target);
    long length = dentry_path(target, buffer, PATH_MAX);

    dentry_put(target);
    return length;
}

/* Opening with O_TRUNC must work, as the shell's redirection uses it. */
static int node_change(struct dentry *dentry, struct file *file, const struct change *change)
{
    if (change->fields & (CHANGE_MODE | CHANGE_OWNER))
        return -EPERM;
    if (change->fields == CHANGE_TIMES)
        inode_apply_change(dentry->inode, change);
    return 0;
}

/* Programs count their threads by the links of the task directory. */
static int directory_refresh(struct dentry *dentry)
{
    struct node *node = node_of(dentry->inode);
    const struct numbering *numbering = node->entry->numbering;

    if (numbering && numbering->names_tasks && node_task(node))
        node->inode.links = 2 + node_task(node)->process->thread_count;
    return 0;
}

static const struct inode_ops directory_ops = {.lookup = node_lookup,
                                               .list = node_list,
                                               .refresh = directory_refresh,
                                               .change = node_change,
                                               .release = node_release};
static const struct inode_ops file_ops = {
    .open = text_file_open, .change = node_change, .release = node_release};
static const struct inode_ops link_ops = {
    .read_link = node_read_link, .change = node_change, .release = node_release};
static const struct inode_ops magic_link_ops = {.read_link = node_read_magic_link,
                                                .follow = node_follow,
                                                .change = node_change,
                                                .release = node_release};

struct pid *proc_directory_pid(const struct file *file)
{
    const struct node *node = file->inode->ops == &directory_ops ? node_of(file->inode) : NULL;

    return node && node->entry == process_numbering.child ? node->pid : NULL;
}

int tree_mount(const char *type, u64 magic, const struct entry *root, const char *path)
{
    struct mount *mount = mount_create(type, magic);
    struct inode *inode = mount ? node_create(mount, root, NULL, false, 0) : error_pointer(-ENOMEM);

    if (pointer_error(inode))
        return (int)pointer_error(inode);
    inode->number = ROOT_NUMBER;
    return mount_attach(inode, path);
}
