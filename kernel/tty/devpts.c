/* /dev/pts: the names of ptys, and of the caller's terminal. */
#include "kernel/fs/number_name.h"
#include "kernel/lib/radix.h"
#include "kernel/tty/terminal.h"

#include <linux/magic.h>

#define TTY_GROUP 5
#define PTS_MODE 0620

static struct mount *devpts;
static struct radix terminals;
static struct inode *multiplexer;
static const struct inode_ops device_ops;

struct tty *devpts_find(u32 index)
{
    return radix_get(&terminals, index);
}

static struct inode *create_node(const struct inode_ops *ops, u32 mode, u32 device)
{
    struct inode *inode = inode_create(devpts, ops, mode, sizeof(*inode));

    if (inode)
        inode->special_device = device;
    return inode;
}

int devpts_add(struct tty *tty)
{
    u32 index = 0;

    if (!devpts)
        return -ENODEV;
    while (devpts_find(index))
        index++;
    if (index == MAX_PTS)
        return -ENOSPC;
    tty->device = DEVICE_NUMBER(PTS_MAJOR, index);
    tty->node = create_node(&device_ops, S_IFCHR | PTS_MODE, tty->device);
    if (!tty->node)
        return -ENOMEM;
    tty->node->gid = TTY_GROUP;
    int error = radix_set(&terminals, index, tty);

    if (error)
        devpts_unlink(tty);
    return error;
}

void devpts_unlink(struct tty *tty)
{
    tty->node->links = 0;
    inode_put(tty->node);
    tty->node = NULL;
}

void devpts_free(struct tty *tty)
{
    radix_remove(&terminals, DEVICE_MINOR(tty->device));
}

struct file *devpts_open(struct tty *tty, unsigned flags)
{
    struct dentry *dentry = dentry_find(devpts->root, NUMBER_NAME(DEVICE_MINOR(tty->device)));

    if (pointer_error(dentry))
        return (void *)dentry;
    struct file *file = file_create(dentry, &no_file_ops, NULL, flags);

    dentry_put(dentry);
    int error = pointer_error(file) ? 0 : tty_attach(tty, file);

    if (!error)
        return file;
    file_put(file);
    return error_pointer(error);
}

static struct inode *devpts_lookup(struct dentry *directory, const char *name)
{
    const struct tty *tty = devpts_find(name_to_number(name));

    if (!strcmp(name, "ptmx"))
        return inode_get(multiplexer);
    return tty && tty->node ? inode_get(tty->node) : error_pointer(-ENOENT);
}

/* Position 0 is ptmx, and N + 1 is terminal N. */
static int devpts_list(struct file *directory, struct listing *listing)
{
    const struct tty *tty;

    if (!listing->position && !listing_add(listing, "ptmx", multiplexer->number, S_IFCHR, 1))
        return 0;
    for (u64 index = MAX(listing->position, 1) - 1; (tty = radix_next(&terminals, &index)); index++)
        if (tty->node &&
            !listing_add(listing, NUMBER_NAME(index), tty->node->number, S_IFCHR, index + 2))
            break;
    return 0;
}

int devpts_mount(const char *path)
{
    static const struct inode_ops root_ops = {.lookup = devpts_lookup, .list = devpts_list};

    if (devpts)
        return -EBUSY;
    devpts = mount_create("devpts", DEVPTS_SUPER_MAGIC);
    if (!devpts)
        return -ENOMEM;
    devpts->has_devices = true;
    multiplexer = create_node(&device_ops, S_IFCHR | 0666, PTMX_DEVICE);
    struct inode *root = multiplexer ? create_node(&root_ops, S_IFDIR | 0755, 0) : NULL;

    if (!root)
        return -ENOMEM;
    root->uid = root->gid = multiplexer->uid = multiplexer->gid = 0;
    return mount_attach(root, path);
}
