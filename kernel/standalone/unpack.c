/* Turning the boot module into files. As on Linux, a later entry replaces an earlier one. */
#include "kernel/base/platform.h"
#include "kernel/fs/vfs.h"
#include "kernel/proc/launch.h"
#include "kernel/standalone/cpio.h"
#include "kernel/standalone/standalone.h"

#define SUPPLIED_MODE 0755

/* The first name of a file that has several. */
struct linked_file {
    u32 identity[3];
    struct dentry *dentry;
    RB_ENTRY(linked_file) node;
};

static RB_HEAD(linked_tree, linked_file) linked_files;

static int compare_identities(const struct linked_file *a, const struct linked_file *b)
{
    return memcmp(a->identity, b->identity, sizeof a->identity);
}

RB_GENERATE_STATIC(linked_tree, linked_file, node, compare_identities)

static void forget_linked(struct linked_file *file)
{
    RB_REMOVE(linked_tree, &linked_files, file);
    dentry_put(file->dentry);
    kfree(file);
}

/* A failure shows when the entry itself is made. */
static void supply_parents(const char *path)
{
    char parent[PATH_MAX];

    strlcpy(parent, path, sizeof parent);
    for (char *slash = parent; (slash = strchr(slash + 1, '/')) && slash[1]; *slash = '/') {
        *slash = '\0';
        struct dentry *made =
            path_create(AT_FDCWD, parent, (struct new_node){.mode = S_IFDIR | SUPPLIED_MODE});

        if (!pointer_error(made))
            dentry_put(made);
    }
}

static struct dentry *create_new(const struct cpio_entry *entry)
{
    struct new_node node = {.mode = entry->mode & (S_IFMT | MODE_BITS)};
    char link[CPIO_PATH_SIZE];

    if (S_ISLNK(node.mode)) {
        snprintf(link, sizeof link, "%.*s", (int)entry->size, entry->data);
        node.link = link;
    } else if (S_ISCHR(node.mode) || S_ISBLK(node.mode)) {
        node.device = DEVICE_NUMBER(entry->device_major, entry->device_minor);
    } else if (!S_ISREG(node.mode) && !S_ISDIR(node.mode) && !S_ISFIFO(node.mode) &&
               !S_ISSOCK(node.mode)) {
        platform_give_up("boot module: the archive is damaged: %s is of no known type",
                         entry->name);
    }
    return path_create(AT_FDCWD, entry->name, node);
}

/* The file of which `entry` is another name, or NULL. */
static struct dentry *find_linked(const struct cpio_entry *entry)
{
    struct linked_file key, *file;

    memcpy(key.identity, entry->identity, sizeof key.identity);
    file = RB_FIND(linked_tree, &linked_files, &key);
    if (!file)
        return NULL;
    if (file->dentry->inode->links)
        return file->dentry;
    /* The archive lists its only name twice. */
    forget_linked(file);
    return NULL;
}

static struct dentry *create_linked(const struct cpio_entry *entry)
{
    struct dentry *dentry = find_linked(entry);

    if (dentry) {
        int error = path_link(dentry, AT_FDCWD, entry->name);

        return error ? error_pointer(error) : dentry_get(dentry);
    }
    struct linked_file *file = kmalloc(sizeof *file);

    dentry = file ? create_new(entry) : error_pointer(-ENOMEM);
    if (pointer_error(dentry)) {
        kfree(file);
        return dentry;
    }
    memcpy(file->identity, entry->identity, sizeof file->identity);
    file->dentry = dentry_get(dentry);
    RB_INSERT(linked_tree, &linked_files, file);
    return dentry;
}

/* Gives a new reference to the entry's file, or an error pointer. */
static struct dentry *create(const struct cpio_entry *entry)
{
    struct dentry *old = path_lookup(AT_FDCWD, entry->name, AT_SYMLINK_NOFOLLOW);

    if (pointer_error(old)) {
        supply_parents(entry->name);
    } else {
        bool is_directory = S_ISDIR(old->inode->mode);

        if (is_directory && S_ISDIR(entry->mode))
            return old;
        dentry_put(old);
        int error = path_remove(AT_FDCWD, entry->name, is_directory);

        if (error)
            return error_pointer(error);
    }
    return S_ISREG(entry->mode) && entry->links > 1 ? create_linked(entry) : create_new(entry);
}

static int fill(struct dentry *dentry, const struct cpio_entry *entry)
{
    struct file *file = dentry_open(dentry, O_WRONLY | O_TRUNC);
    long result = pointer_error(file);

    if (result)
        return (int)result;
    for (size_t done = 0; done < entry->size && result >= 0; done += result) {
        struct iter from = iter_kernel(entry->data + done, entry->size - done);

        result = file_write(file, &from, NULL);
    }
    file_put(file);
    return (int)MIN(result, 0);
}

static void set_attributes(struct inode *inode, const struct cpio_entry *entry)
{
    inode->uid = entry->uid;
    inode->gid = entry->gid;
    if (!S_ISLNK(inode->mode))
        inode->mode = (inode->mode & S_IFMT) | (entry->mode & MODE_BITS);
    inode->accessed = inode->modified = (struct timespec){.tv_sec = entry->modified};
}

static void unpack_entry(const struct cpio_entry *entry)
{
    struct dentry *dentry = create(entry);
    int error = (int)pointer_error(dentry);

    /* Of a file's several names, only one need carry the data. */
    if (!error && S_ISREG(entry->mode) && entry->size)
        error = fill(dentry, entry);
    if (error)
        platform_give_up("boot module: cannot unpack %s: %s", entry->name,
                         describe_error(error == -ENOSPC ? -ENOMEM : error));
    set_attributes(dentry->inode, entry);
    dentry_put(dentry);
}

/* Filling a directory has changed its time. */
static void restore_directory(const struct cpio_entry *entry)
{
    if (!S_ISDIR(entry->mode))
        return;
    struct dentry *dentry = path_lookup(AT_FDCWD, entry->name, AT_SYMLINK_NOFOLLOW);

    if (pointer_error(dentry))
        return;
    if (S_ISDIR(dentry->inode->mode))
        set_attributes(dentry->inode, entry);
    dentry_put(dentry);
}

static void for_each_entry(const void *bytes, size_t size, void (*visit)(const struct cpio_entry *))
{
    struct cpio_reader reader = {.bytes = bytes, .size = size};
    struct cpio_entry entry;

    for (enum cpio_step step; (step = cpio_next(&reader, &entry)) != CPIO_END;) {
        if (step == CPIO_REFUSED)
            platform_give_up("boot module: %s (at byte %lu)", reader.complaint, reader.offset);
        if (step == CPIO_ENTRY)
            visit(&entry);
        while (step == CPIO_TRAILER && !RB_EMPTY(&linked_files))
            forget_linked(RB_ROOT(&linked_files));
    }
}

void unpack_archives(const void *bytes, size_t size)
{
    for_each_entry(bytes, size, unpack_entry);
    for_each_entry(bytes, size, restore_directory);
}

void unpack_program(const char *path, const void *bytes, size_t size)
{
    unpack_entry(&(struct cpio_entry){.name = path,
                                      .data = bytes,
                                      .size = size,
                                      .mode = S_IFREG | SUPPLIED_MODE,
                                      .modified = clock_wall() / NS_PER_SECOND});
}
