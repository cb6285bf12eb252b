/* Naming a dentry's file to the host. */
#include "kernel/fs/share/share.h"

/* No call that uses these sleeps before the host has copied them. */
static char texts[2][HC_MAX_STRING];

static bool is_share_root(const struct dentry *dentry)
{
    return !dentry->parent || dentry->parent->inode->mount != dentry->inode->mount;
}

static char *prepend(char *start, const char *end, const char *name, size_t length)
{
    if (start != end)
        *--start = '/';
    return memcpy(start - length, name, length);
}

/* Writes as much as fits of the path that ends at `at`, and gives the directory that it starts in.
 */
static struct dentry *write_tail(struct host_path *path, struct dentry *at, const struct name *name,
                                 char *text)
{
    char *end = text + HC_MAX_STRING - 1, *start = end;

    if (name)
        start = prepend(start, end, name->text, name->length);
    for (; !is_share_root(at) && at->name_length < start - text; at = at->parent)
        start = prepend(start, end, at->name, at->name_length);
    path->text = hc_bytes(start, end - start);
    return at;
}

/* Opens a directory that lies too deep for one string, a stretch at a time. */
static long descend_to(struct dentry *directory, char *text)
{
    const struct dentry *reached = directory->inode->mount->root;
    int share_handle = share_of(directory->inode)->handle;
    long handle = share_handle;

    while (handle >= 0 && reached != directory) {
        struct host_path step = {.handle = (int)handle};
        struct dentry *next = directory;
        size_t length = 0;

        for (const struct dentry *at = directory; at != reached; at = at->parent)
            length += at->name_length + 1;
        for (; length >= HC_MAX_STRING; next = next->parent)
            length -= next->name_length + 1;
        char *end = text + HC_MAX_STRING, *start = end;

        for (const struct dentry *at = next; at != reached; at = at->parent)
            start = prepend(start, end, at->name, at->name_length);
        handle = host_call(HC_DESCEND, hc_value(step.handle), hc_bytes(start, end - start));
        if (step.handle != share_handle)
            host_call(HC_CLOSE, hc_value(step.handle));
        reached = next;
    }
    return handle;
}

int share_path(struct host_path *path, struct dentry *dentry, const struct name *name, int slot)
{
    *path = (struct host_path){.handle = name ? -1 : share_any_handle(dentry->inode, 0)};
    if (path->handle >= 0)
        return 0;
    if (dentry->flags & DENTRY_DELETED)
        return -ENOENT;
    path->handle = share_of(dentry->inode)->handle;
    path->directory = name ? dentry : is_share_root(dentry) ? NULL : dentry->parent;
    struct dentry *start = write_tail(path, dentry, name, texts[slot]);

    if (likely(is_share_root(start)))
        return 0;
    long handle = descend_to(start, texts[slot]);

    if (handle < 0)
        return (int)handle;
    path->handle = (int)handle;
    path->temporary = true;
    write_tail(path, dentry, name, texts[slot]);
    return 0;
}

/* The host met a link on the way to `directory`. The deepest name that it can reach is that link.
 */
static bool drop_replaced(struct dentry *directory)
{
    for (struct dentry *at = directory; !is_share_root(at); at = at->parent) {
        struct hc_attributes attributes = {0};
        struct host_path path;

        if (share_path(&path, at, NULL, 0))
            return false;
        long error = host_call(HC_STAT, HOST_PATH(path), HC_OBJECT(attributes));

        if (path.temporary)
            host_call(HC_CLOSE, hc_value(path.handle));
        if (error == -ELOOP)
            continue;
        if (error || S_ISDIR(attributes.mode) || (at->flags & DENTRY_MOUNTED))
            return false;
        dentry_delete(at);
        return true;
    }
    return false;
}

long share_path_end(const struct host_path *path, long result)
{
    if (path->temporary)
        host_call(HC_CLOSE, hc_value(path->handle));
    if (unlikely(result == -ELOOP) && path->directory && drop_replaced(path->directory))
        return -ERESTARTNOINTR;
    return result;
}

long share_call_with(enum hc_op op, struct dentry *dentry, const struct name *name,
                     const struct hc_span *args, size_t count)
{
    struct host_path path;
    int error = share_path(&path, dentry, name, 0);

    if (error)
        return error;
    struct hc_span all[HC_MAX_ARGS] = {HOST_PATH(path)};

    memcpy(all + 2, args, count * sizeof(*args));
    return share_path_end(&path, host_call_with(op, all, count + 2));
}

int share_sync(struct dentry *dentry, enum hc_sync_scope scope)
{
    struct host_path path;
    int error = share_path(&path, dentry, NULL, 0);

    if (error)
        return error == -ENOENT ? 0 : error;
    /* This call can sleep before the host has read the text. */
    char *text = kmalloc(path.text.length + 1);
    long result = -ENOMEM;

    if (text) {
        memcpy(text, physical_to_virtual(path.text.value), path.text.length);
        result = host_call_sleeping(HC_SYNC, hc_value(path.handle),
                                    hc_bytes(text, path.text.length), hc_value(scope));
    }
    kfree(text);
    path.directory = NULL;
    return (int)share_path_end(&path, result);
}
