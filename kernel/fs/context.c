/* A task's root, working directory and umask. */
#include "kernel/fs/walk.h"

#include "kernel/task/syscall.h"

#define UMASK_BITS 0777
#define UNREACHABLE "(unreachable)"

static struct fs_context *create(struct dentry *root, struct dentry *directory, unsigned umask)
{
    struct fs_context *context = kmalloc(sizeof(*context));

    if (context)
        *context = (struct fs_context){1, umask, dentry_get(root), dentry_get(directory)};
    return context;
}

struct fs_context *fs_context_create(unsigned umask)
{
    return create(mounts->root, mounts->root, umask);
}

struct fs_context *fs_context_copy(struct fs_context *context)
{
    return create(context->root, context->directory, context->umask);
}

struct fs_context *fs_context_get(struct fs_context *context)
{
    context->references++;
    return context;
}

void fs_context_put(struct fs_context *context)
{
    if (--context->references)
        return;
    dentry_put(context->root);
    dentry_put(context->directory);
    kfree(context);
}

u32 apply_umask(u32 mode)
{
    return current->fs ? mode & ~current->fs->umask : mode;
}

/* Takes over `directory`, which may be an error pointer. */
static int enter(struct dentry **slot, struct dentry *directory)
{
    int error = (int)pointer_error(directory);

    if (error)
        return error;
    error = S_ISDIR(directory->inode->mode) ? dentry_permission(directory, MAY_EXECUTE) : -ENOTDIR;
    if (!error && slot == &current->fs->root && !capable(CAP_SYS_CHROOT))
        error = -EPERM;
    dentry_put(error ? directory : *slot);
    if (!error)
        *slot = directory;
    return error;
}

int fs_change_directory(const char *path)
{
    return enter(&current->fs->directory, path_lookup(AT_FDCWD, path, 0));
}

SYSCALL(chdir, const char *, path)
{
    return enter(&current->fs->directory, user_lookup(AT_FDCWD, path, 0));
}

SYSCALL(fchdir, int, fd)
{
    struct file *file = fd_table_find(current->files, fd);

    return file ? enter(&current->fs->directory, dentry_get(file->dentry)) : -EBADF;
}

SYSCALL(chroot, const char *, path)
{
    return enter(&current->fs->root, user_lookup(AT_FDCWD, path, 0));
}

SYSCALL(getcwd, void *, buffer, size_t, size)
{
    const struct fs_context *context = current->fs;
    char path[PATH_MAX];
    size_t start = dentry_is_within(context->directory, context->root) ? 0 : strlen(UNREACHABLE);

    if (context->directory->flags & DENTRY_DELETED)
        return -ENOENT;
    memcpy(path, UNREACHABLE, start);
    long length = dentry_path(context->directory, path + start, sizeof(path) - start);

    if (length < 0)
        return length;
    length += (long)start + 1;
    if (length > size)
        return -ERANGE;
    return copy_to_user(buffer, path, length) ? -EFAULT : length;
}

SYSCALL(umask, unsigned, mask)
{
    unsigned old = current->fs->umask;

    current->fs->umask = mask & UMASK_BITS;
    return old;
}
