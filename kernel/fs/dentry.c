/* The cache of names. */
#include "kernel/fs/internal.h"

#define FIRST_BUCKET_BITS 8
#define GOLDEN_RATIO 0x9e3779b97f4a7c15UL
/* Positions count down from here, so a listing under way never meets a newer name. */
#define LAST_POSITION (BIT(62) - 2)

LIST_HEAD(bucket, dentry);

static struct bucket first_buckets[BIT(FIRST_BUCKET_BITS)];
static struct bucket *buckets = first_buckets;
static unsigned bucket_bits = FIRST_BUCKET_BITS;
static size_t cached_count;

/* Every cached name that is not pinned, in use or not, in the order that reclaim visits them. */
static TAILQ_HEAD(, dentry) reclaimable = TAILQ_HEAD_INITIALIZER(reclaimable);
static size_t reclaimable_count;

static int compare_positions(const struct dentry *a, const struct dentry *b)
{
    return (a->position > b->position) - (a->position < b->position);
}

RB_GENERATE_STATIC(dentry_tree, dentry, sibling_link, compare_positions)

static struct bucket *bucket_of(const struct dentry *directory, u32 hash)
{
    return &buckets[((uintptr_t)directory * GOLDEN_RATIO + hash) * GOLDEN_RATIO >>
                    (64 - bucket_bits)];
}

static void grow_buckets(void)
{
    struct bucket *old = buckets, *larger = kzalloc(sizeof(*larger) << (bucket_bits + 1));
    size_t old_count = BIT(bucket_bits);

    if (!larger)
        return;
    buckets = larger;
    bucket_bits++;
    for (size_t i = 0; i < old_count; i++) {
        struct dentry *dentry, *next;

        LIST_FOREACH_SAFE(dentry, &old[i], hash_link, next)
            LIST_INSERT_HEAD(bucket_of(dentry->parent, dentry->name_hash), dentry, hash_link);
    }
    if (old != first_buckets)
        kfree(old);
}

struct name name_from(const char *text)
{
    struct name name = {.text = text};

    while (text[name.length])
        name.hash = name_hash_step(name.hash, text[name.length++]);
    return name;
}

struct dentry *dentry_cached(const struct dentry *directory, const struct name *name)
{
    struct dentry *dentry;

    LIST_FOREACH(dentry, bucket_of(directory, name->hash), hash_link) {
        if (dentry->name_hash == name->hash && dentry->parent == directory &&
            dentry->name_length == name->length &&
            !memcmp(dentry->name, name->text, name->length)) {
            dentry->flags |= DENTRY_USED;
            return dentry;
        }
    }
    return NULL;
}

static void enter_directory(struct dentry *dentry)
{
    static u64 position = LAST_POSITION;

    if (++cached_count > BIT(bucket_bits))
        grow_buckets();
    dentry->position = position--;
    LIST_INSERT_HEAD(bucket_of(dentry->parent, dentry->name_hash), dentry, hash_link);
    RB_INSERT(dentry_tree, &dentry->parent->children, dentry);
}

static void leave_directory(struct dentry *dentry)
{
    cached_count--;
    LIST_REMOVE(dentry, hash_link);
    RB_REMOVE(dentry_tree, &dentry->parent->children, dentry);
}

struct dentry *dentry_create(struct dentry *directory, const struct name *name, struct inode *inode,
                             unsigned flags)
{
    struct dentry *dentry = kmalloc(sizeof(*dentry) + name->length + 1);

    if (!dentry) {
        if (inode)
            inode_put(inode);
        return error_pointer(-ENOMEM);
    }
    *dentry = (struct dentry){
        .references = 1,
        .flags = flags,
        .inode = inode,
        .parent = directory ? dentry_get(directory) : NULL,
        .name = dentry->short_name,
        .name_length = name->length,
        .name_hash = name->hash,
    };
    memcpy(dentry->name, name->text, name->length);
    dentry->name[name->length] = '\0';
    if (flags & DENTRY_CACHED)
        enter_directory(dentry);
    if ((flags & (DENTRY_CACHED | DENTRY_PINNED)) == DENTRY_CACHED) {
        TAILQ_INSERT_TAIL(&reclaimable, dentry, reclaim_link);
        reclaimable_count++;
    }
    return dentry;
}

struct dentry *dentry_add(struct dentry *directory, const char *name, struct inode *inode)
{
    const struct inode_ops *ops = directory->inode->ops;
    struct name key = name_from(name);
    struct dentry *old = dentry_cached(directory, &key);

    if (old)
        dentry_delete(old);
    if (ops->lookup)
        return dentry_create(directory, &key, inode, 0);
    return dentry_create(directory, &key, inode, DENTRY_CACHED | (ops->find ? 0 : DENTRY_PINNED));
}

static void free_name(struct dentry *dentry)
{
    if (dentry->name != dentry->short_name)
        kfree(dentry->name);
}

/* Frees it if nothing keeps it, and so on upwards. */
static void free_if_unused(struct dentry *dentry)
{
    while (dentry && !dentry->references && !(dentry->flags & DENTRY_CACHED)) {
        struct dentry *parent = dentry->parent;

        if (parent)
            parent->references--;
        if (dentry->inode) {
            if (!dentry->inode->links)
                notify_deleted(dentry->inode);
            inode_put(dentry->inode);
        }
        free_name(dentry);
        kfree(dentry);
        dentry = parent;
    }
}

void dentry_put(struct dentry *dentry)
{
    if (dentry && !--dentry->references)
        free_if_unused(dentry);
}

static void stop_reclaiming(struct dentry *dentry)
{
    if ((dentry->flags & (DENTRY_CACHED | DENTRY_PINNED)) == DENTRY_CACHED) {
        TAILQ_REMOVE(&reclaimable, dentry, reclaim_link);
        reclaimable_count--;
    }
}

void dentry_pin_mounted(struct dentry *dentry)
{
    stop_reclaiming(dentry);
    /* Otherwise /proc and /sys would make it anew at each lookup, with nothing below. */
    if (dentry->parent && !(dentry->flags & DENTRY_CACHED)) {
        dentry->flags |= DENTRY_CACHED;
        enter_directory(dentry);
    }
    dentry->flags |= DENTRY_PINNED | DENTRY_MOUNTED;
}

static void uncache(struct dentry *dentry)
{
    stop_reclaiming(dentry);
    if (dentry->flags & DENTRY_CACHED)
        leave_directory(dentry);
    dentry->flags = DENTRY_DELETED;
}

/* A loop, since a tree can be deeper than the stack. */
void dentry_delete(struct dentry *dentry)
{
    struct dentry *at = dentry_get(dentry);

    while (at != dentry || !RB_EMPTY(&at->children)) {
        struct dentry *leaf = at;

        while (!RB_EMPTY(&leaf->children))
            leaf = RB_ROOT(&leaf->children);
        at = leaf->parent;
        uncache(leaf);
        free_if_unused(leaf);
    }
    uncache(dentry);
    dentry_put(dentry);
}

void dentry_move(struct dentry *dentry, struct dentry *directory, char *name)
{
    struct dentry *old_parent = dentry->parent;
    struct name key = name_from(name);

    if (dentry->flags & DENTRY_CACHED)
        leave_directory(dentry);
    free_name(dentry);
    dentry->parent = dentry_get(directory);
    dentry->name = name;
    dentry->name_length = key.length;
    dentry->name_hash = key.hash;
    if (dentry->flags & DENTRY_CACHED)
        enter_directory(dentry);
    dentry_put(old_parent);
}

struct dentry *dentry_child_from(struct dentry *directory, u64 position)
{
    return RB_NFIND(dentry_tree, &directory->children, &(struct dentry){.position = position});
}

bool dentry_is_within(const struct dentry *dentry, const struct dentry *ancestor)
{
    while (dentry && dentry != ancestor)
        dentry = dentry->parent;
    return dentry;
}

size_t dentry_reclaim(size_t count)
{
    size_t freed = 0;

    /* Twice round, since the first visit may only clear DENTRY_USED. */
    for (size_t visits = 2 * reclaimable_count; visits && reclaimable_count && freed < count;
         visits--) {
        struct dentry *dentry = TAILQ_FIRST(&reclaimable);

        if (dentry->references || (dentry->flags & DENTRY_USED)) {
            dentry->flags &= ~DENTRY_USED;
            TAILQ_REMOVE(&reclaimable, dentry, reclaim_link);
            TAILQ_INSERT_TAIL(&reclaimable, dentry, reclaim_link);
        } else {
            dentry_delete(dentry);
            freed++;
        }
    }
    return freed;
}

struct dentry *dentry_create_anonymous(const char *name, unsigned type)
{
    u32 mode = type | (type == S_IFSOCK ? S_IRWXU | S_IRWXG | S_IRWXO : S_IRUSR | S_IWUSR);
    struct inode *inode = inode_create(&anonymous_mount, NULL, mode, sizeof(*inode));
    struct name key = name_from(name);

    return inode ? dentry_create(NULL, &key, inode, 0) : error_pointer(-ENOMEM);
}

static long path_from_root(const struct dentry *dentry, char *text, size_t size)
{
    const struct dentry *root = current->fs ? current->fs->root : NULL;
    size_t length = 0;

    for (const struct dentry *at = dentry; at != root && at->parent; at = at->parent)
        length += at->name_length + 1;
    if (MAX(length, 1) >= size)
        return -ENAMETOOLONG;
    if (!length)
        return snprintf(text, size, "/");
    text[length] = '\0';
    for (char *start = text + length; dentry != root && dentry->parent; dentry = dentry->parent) {
        start -= dentry->name_length;
        memcpy(start, dentry->name, dentry->name_length);
        *--start = '/';
    }
    return (long)length;
}

long dentry_path(const struct dentry *dentry, char *text, size_t size)
{
    u32 mode = dentry->inode->mode;
    long length;

    if (dentry->parent || !dentry->name_length)
        length = path_from_root(dentry, text, size);
    else if (dentry->name[0] == '/')
        length = snprintf(text, size, "%s", dentry->name);
    else if (mode & S_IFMT)
        length = snprintf(text, size, "%s:[%lu]", dentry->name, dentry->inode->number);
    else
        length = snprintf(text, size, "anon_inode:%s", dentry->name);
    if (length >= 0 && length < size && (dentry->flags & DENTRY_DELETED))
        length += snprintf(text + length, size - length, " (deleted)");
    return length >= (long)size ? -ENAMETOOLONG : length;
}
