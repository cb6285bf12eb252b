/* The mqueue file system: one directory of queues. */
#include "kernel/fs/process.h"
#include "kernel/ipc/limits.h"
#include "kernel/ipc/mqueue.h"
#include "kernel/task/syscall.h"

#define MQUEUE_MAGIC 0x19800202
#define STATUS_FILE_SIZE 80
/* With CAP_SYS_RESOURCE. */
#define HARD_MAX_MESSAGES 65536
#define HARD_MAX_MESSAGE_SIZE (1L << 20)
/* What Linux charges to RLIMIT_MSGQUEUE for each message, beside its text. */
#define MESSAGE_OVERHEAD 96

static struct mount *mount;
/* In order of inode number, the unlinked ones too. */
static TAILQ_HEAD(, mqueue) queues = TAILQ_HEAD_INITIALIZER(queues);

static struct mqueue *queue_named(const char *name)
{
    struct mqueue *queue;

    TAILQ_FOREACH(queue, &queues, link)
        if (queue->name && !strcmp(queue->name, name))
            break;
    return queue;
}

static int queue_open(struct file *file)
{
    file->ops = &mqueue_ops;
    return 0;
}

static void queue_release(struct inode *inode)
{
    struct mqueue *queue = CONTAINER_OF(inode, struct mqueue, inode);
    struct mqueue_message *message, *next;

    TAILQ_FOREACH_SAFE(message, &queue->messages, link, next)
        kfree(message);
    TAILQ_REMOVE(&queues, queue, link);
}

static int check_quota(const struct mq_attr *shape)
{
    bool privileged = capable(CAP_SYS_RESOURCE);
    const struct mqueue *queue;
    size_t count = 0;

    if (shape->mq_maxmsg <= 0 ||
        shape->mq_maxmsg > (privileged ? HARD_MAX_MESSAGES : MQUEUE_MESSAGES) ||
        shape->mq_msgsize <= 0 ||
        shape->mq_msgsize > (privileged ? HARD_MAX_MESSAGE_SIZE : MQUEUE_MESSAGE_SIZE))
        return -EINVAL;
    u64 charge = shape->mq_maxmsg * (shape->mq_msgsize + MESSAGE_OVERHEAD);

    TAILQ_FOREACH(queue, &queues, link) {
        count++;
        if (queue->inode.uid == current->cred->user.fs)
            charge += queue->capacity * (queue->message_size + MESSAGE_OVERHEAD);
    }
    if (count >= MQUEUE_MAX_QUEUES && !privileged)
        return -ENOSPC;
    return charge > current_limit(RLIMIT_MSGQUEUE) ? -EMFILE : 0;
}

/* The one reference is the name's. With no `shape` it has the default size. */
static struct inode *queue_create(const char *name, u32 mode, const struct mq_attr *shape)
{
    static const struct inode_ops ops = {.open = queue_open, .release = queue_release};
    static const struct mq_attr usual = {.mq_maxmsg = MQUEUE_MESSAGES,
                                         .mq_msgsize = MQUEUE_MESSAGE_SIZE};

    shape = shape ? shape : &usual;
    int error = check_quota(shape);

    if (error)
        return error_pointer(error);
    char *own_name = kstrdup(name);
    struct inode *inode = own_name ? inode_create(mount, &ops, mode, sizeof(struct mqueue)) : NULL;

    if (!inode) {
        kfree(own_name);
        return error_pointer(-ENOMEM);
    }
    struct mqueue *queue = CONTAINER_OF(inode, struct mqueue, inode);

    inode->size = STATUS_FILE_SIZE;
    queue->name = own_name;
    queue->capacity = shape->mq_maxmsg;
    queue->message_size = shape->mq_msgsize;
    TAILQ_INIT(&queue->messages);
    TAILQ_INIT(&queue->senders);
    TAILQ_INIT(&queue->receivers);
    TAILQ_INSERT_TAIL(&queues, queue, link);
    return inode;
}

static struct inode *root_lookup(struct dentry *directory, const char *name)
{
    struct mqueue *queue = queue_named(name);

    return queue ? inode_get(&queue->inode) : error_pointer(-ENOENT);
}

static int root_list(struct file *directory, struct listing *listing)
{
    const struct mqueue *queue;

    TAILQ_FOREACH(queue, &queues, link) {
        u64 number = queue->inode.number;

        if (queue->name && number >= listing->position &&
            !listing_add(listing, queue->name, number, S_IFREG, number + 1))
            break;
    }
    return 0;
}

static struct inode *root_create(struct dentry *directory, const char *name,
                                 const struct new_node *node)
{
    struct inode *inode =
        S_ISREG(node->mode) ? queue_create(name, node->mode, NULL) : error_pointer(-EPERM);

    return pointer_error(inode) ? inode : inode_get(inode);
}

static int root_remove(struct dentry *directory, const char *name, struct dentry *victim,
                       bool is_directory)
{
    struct mqueue *queue = queue_named(name);

    if (!queue)
        return -ENOENT;
    if (queue->inode.uid != current->cred->user.fs && !capable(CAP_FOWNER))
        return -EPERM;
    kfree(queue->name);
    queue->name = NULL;
    queue->inode.links = 0;
    inode_put(&queue->inode);
    return 0;
}

int mqueue_mount(const char *path)
{
    static const struct inode_ops ops = {
        .lookup = root_lookup, .list = root_list, .create = root_create, .remove = root_remove};

    mount = mount_create("mqueue", MQUEUE_MAGIC);
    struct inode *root =
        mount ? inode_create(mount, &ops, S_IFDIR | S_ISVTX | 0777, sizeof(*root)) : NULL;

    return root ? mount_attach(root, path) : -ENOMEM;
}

static int name_from_user(char name[NAME_MAX + 1], const char *user)
{
    long length = mount ? string_from_user(name, user, NAME_MAX + 1) : -ENOSYS;

    if (length <= 0)
        return length ? (int)length : -ENOENT;
    return strchr(name, '/') || !strcmp(name, ".") || !strcmp(name, "..") ? -EACCES : 0;
}

/* Whoever makes a queue may use it, whatever its permissions. */
static struct file *open_named(const char *name, unsigned flags, bool is_new)
{
    struct dentry *dentry = dentry_find(mount->root, name);

    if (pointer_error(dentry))
        return (void *)dentry;
    struct file *file =
        is_new ? file_create(dentry, &mqueue_ops, NULL, flags) : dentry_open(dentry, flags);

    dentry_put(dentry);
    return file;
}

static struct file *open_or_create(const char *name, unsigned flags, u32 mode,
                                   const struct mq_attr *shape)
{
    bool is_new = !queue_named(name);

    if (is_new && !(flags & O_CREAT))
        return error_pointer(-ENOENT);
    if (!is_new && (flags & O_CREAT) && (flags & O_EXCL))
        return error_pointer(-EEXIST);
    if ((flags & O_ACCMODE) == O_ACCMODE)
        return error_pointer(-EINVAL);
    void *created =
        is_new ? queue_create(name, S_IFREG | (mode & MODE_BITS & ~current->fs->umask), shape)
               : NULL;

    return pointer_error(created) ? created
                                  : open_named(name, flags & (O_ACCMODE | O_NONBLOCK), is_new);
}

SYSCALL_LIMIT(mq_open, "a message is at most 1 MiB, even with CAP_SYS_RESOURCE");
SYSCALL(mq_open, const char *, user_name, int, flags, unsigned, mode, const struct mq_attr *,
        user_shape)
{
    char name[NAME_MAX + 1];
    struct mq_attr shape;

    if (user_shape && get_user(&shape, user_shape))
        return -EFAULT;
    int error = name_from_user(name, user_name);
    int fd = error ? error : fd_reserve();

    if (fd < 0)
        return fd;
    struct file *file = open_or_create(name, flags, mode, user_shape ? &shape : NULL);

    return fd_finish_open(fd, file, true);
}

SYSCALL(mq_unlink, const char *, user_name)
{
    char name[NAME_MAX + 1];
    int error = name_from_user(name, user_name);

    return error ? error : root_remove(mount->root, name, NULL, false);
}
