/*
 * Listing a share's directory. The guest reads all of it at once, so an open directory needs no
 * handle, and what the program does to the directory meanwhile cannot upset the listing.
 */
#include "kernel/fs/share/share.h"

#define CHUNK_SIZE (128UL << 10)

/* The records that one host call gave. */
struct chunk {
    struct chunk *next;
    size_t size;
    char records[];
};

struct snapshot {
    unsigned references;
    u64 checked;
    struct chunk *first;
};

/* An open directory. Its position counts entries: first the mounts in it, then the host's records.
 */
struct cursor {
    struct snapshot *snapshot;
    const struct chunk *chunk;
    size_t offset;
    u64 index;
};

static void snapshot_put(struct snapshot *snapshot)
{
    if (!snapshot || --snapshot->references)
        return;
    while (snapshot->first) {
        struct chunk *chunk = snapshot->first;

        snapshot->first = chunk->next;
        kfree(chunk);
    }
    kfree(snapshot);
}

void share_drop_snapshot(struct share_inode *node)
{
    snapshot_put(node->snapshot);
    node->snapshot = NULL;
}

static const struct directory_record *record_at(const struct chunk *chunk, size_t offset)
{
    return (const void *)(chunk->records + offset);
}

static int read_chunks(struct dentry *directory, struct chunk **end)
{
    static char records[CHUNK_SIZE];

    for (u64 host_offset = 0;; end = &(*end)->next) {
        long size = share_call(HC_LIST, directory, NULL, hc_value(host_offset), HC_OBJECT(records));

        if (size <= 0)
            return (int)size;
        struct chunk *chunk = *end = kmalloc(sizeof(*chunk) + size);

        if (!chunk)
            return -ENOMEM;
        *chunk = (struct chunk){.size = size};
        memcpy(chunk->records, records, size);
        if (sizeof(records) - size >= HC_LIST_SLACK)
            return 0;
        for (size_t offset = 0; offset < size; offset += record_at(chunk, offset)->size)
            host_offset = record_at(chunk, offset)->next;
    }
}

static struct snapshot *take_snapshot(struct dentry *directory)
{
    struct share_inode *node = share_inode(directory->inode);

    if (node->snapshot && share_unchanged(&node->inode, node->snapshot->checked)) {
        node->snapshot->references++;
        return node->snapshot;
    }
    struct snapshot *snapshot = kmalloc(sizeof(*snapshot));

    if (!snapshot)
        return error_pointer(-ENOMEM);
    *snapshot = (struct snapshot){.references = 1, .checked = share_now};
    int error = read_chunks(directory, &snapshot->first);

    if (error) {
        snapshot_put(snapshot);
        return error_pointer(error);
    }
    share_drop_snapshot(node);
    if (node->observer) {
        node->snapshot = snapshot;
        snapshot->references++;
    }
    return snapshot;
}

static bool is_mounted_over(const struct dentry *child)
{
    return child && child->inode && child->inode->mount != child->parent->inode->mount;
}

/* Gives how many there are, or -1 if the listing filled up. */
static long list_mounts(struct dentry *directory, struct listing *listing)
{
    long count = 0;

    for (const struct dentry *child = dentry_child_from(directory, 0); child;
         child = dentry_child_from(directory, child->position + 1)) {
        if (is_mounted_over(child) && count++ >= listing->position &&
            !listing_add(listing, child->name, child->inode->number, child->inode->mode, count))
            return -1;
    }
    return count;
}

static bool is_hidden(struct dentry *directory, const char *name)
{
    if (name[0] == '.' && name_is_dots(name, strlen(name)))
        return true;
    if (!(directory->flags & DENTRY_MOUNTED))
        return false;
    struct name key = name_from(name);

    return is_mounted_over(dentry_cached(directory, &key));
}

static void list_records(struct dentry *directory, struct cursor *cursor, struct listing *listing)
{
    while (cursor->chunk) {
        const struct directory_record *record = record_at(cursor->chunk, cursor->offset);

        if (cursor->index >= listing->position && !is_hidden(directory, record->name) &&
            !listing_add(listing, record->name, record->number,
                         (u32)record->type << RECORD_TYPE_SHIFT, cursor->index + 1))
            return;
        cursor->index++;
        listing->position = MAX(listing->position, cursor->index);
        cursor->offset += record->size;
        if (cursor->offset >= cursor->chunk->size) {
            cursor->chunk = cursor->chunk->next;
            cursor->offset = 0;
        }
    }
}

int share_list(struct file *directory, struct listing *listing)
{
    struct cursor *cursor = directory->data;

    if (!listing->position || !cursor->snapshot) {
        struct snapshot *snapshot = take_snapshot(directory->dentry);

        if (pointer_error(snapshot))
            return (int)pointer_error(snapshot);
        snapshot_put(cursor->snapshot);
        *cursor = (struct cursor){.snapshot = snapshot, .index = UINT64_MAX};
    }
    if (listing->position < cursor->index) {
        long mount_count =
            directory->dentry->flags & DENTRY_MOUNTED ? list_mounts(directory->dentry, listing) : 0;

        if (mount_count < 0)
            return 0;
        *cursor = (struct cursor){cursor->snapshot, cursor->snapshot->first, 0, mount_count};
    }
    list_records(directory->dentry, cursor, listing);
    return 0;
}

static int sync_directory(struct file *file, bool data_only)
{
    return file->inode->mount->read_only ? 0 : share_sync(file->dentry, HC_SYNC_FILE);
}

static void release_directory(struct file *file)
{
    struct cursor *cursor = file->data;

    snapshot_put(cursor->snapshot);
    kfree(cursor);
}

int share_open_directory(struct file *file)
{
    static const struct file_ops ops = {
        .read = directory_read,
        .seek = directory_seek,
        .sync = sync_directory,
        .release = release_directory,
    };

    file->ops = &ops;
    file->data = kzalloc(sizeof(struct cursor));
    return file->data ? 0 : -ENOMEM;
}
