/*
 * The tree of names, and what a file system supplies to be part of it. Nothing here sleeps unless
 * it says so.
 *
 * Each file system is mounted once, so a dentry alone says where a file is. A mount's root takes
 * the place of the name that it covers, and a walk crosses it like any other name.
 */
#pragma once

#include "kernel/fs/file.h"
#include "kernel/time/clock.h"

#include <asm/statfs.h>

#define MODE_BITS 07777U
#define MODE_ANY_EXECUTE 0111U
#define MODE_OWNER_SHIFT 6
#define MODE_GROUP_SHIFT 3
#define MAX_DESCRIPTORS (KMALLOC_MAX / sizeof(struct file *))
#define INOTIFY_MAX_QUEUED 16384

/* A device number as stat gives it. */
#define DEVICE_NUMBER(major, minor) (((minor)&0xffU) | (major) << 8 | ((minor) & ~0xffU) << 12)
#define DEVICE_MAJOR(device) ((device) >> 8 & 0xfffU)
#define DEVICE_MINOR(device) (((device)&0xffU) | ((device) >> 12 & 0xfff00U))

enum access {
    MAY_EXECUTE = 1,
    MAY_WRITE = 2,
    MAY_READ = 4,
};

struct mount {
    const char *type; /* As /proc/mounts shows it. */
    u64 magic;
    unsigned id;
    u32 device;
    bool read_only;
    bool no_execute;
    bool is_stand_in;   /* For a directory that only leads to other mounts. */
    bool gives_owner;   /* See HC_MOUNT_GIVES_OWNER. */
    bool makes_parents; /* See HC_MOUNT_MAKES_PARENTS. */
    bool has_devices;   /* Device nodes on it may be opened. */
    bool host_decides;  /* A change need not be checked against the cached names first. */
    size_t page_count, page_limit; /* Of a tmpfs. A limit of 0 is none. */
    struct dentry *root;
    struct mount *next; /* In order of mounting. */
    void *data;
};

struct inode {
    unsigned references;
    const struct inode_ops *ops;
    struct mount *mount;
    void *data; /* For `ops`. */

    u64 number;
    u32 device;
    u32 mode, uid, gid, links;
    u32 special_device; /* What a device node stands for. */
    u64 size, blocks;
    struct timespec accessed, modified, changed, born;
    char *link; /* A symbolic link's text if it is fixed, from kmalloc. The inode frees it. */

    /* What a FIFO or a socket's name leads to. Its owner sets and clears it. */
    union {
        struct pipe *pipe;
        void *socket;
    };
    int writers;   /* Files open for writing; below 0, files being executed. */
    bool linkable; /* From O_TMPFILE, and yet to be given a name. */
    struct inode_locks *locks;
    LIST_HEAD(, inotify_watch) watches;
};

enum dentry_flag {
    DENTRY_CACHED = 1,  /* Can be found by its name. */
    DENTRY_PINNED = 2,  /* The cache is the only record of it. */
    DENTRY_DELETED = 4, /* Its name is gone. */
    DENTRY_MOUNTED = 8, /* A mount's root, or above one: it stays for good. */
    DENTRY_USED = 16,   /* Since reclaim last saw it. */
};

struct dentry {
    unsigned references; /* Each child holds one. */
    unsigned flags;
    struct inode *inode;   /* NULL for a name that is known to be absent. Never replaced. */
    struct dentry *parent; /* NULL for "/" and for anonymous files. */
    char *name;
    u32 name_length, name_hash;
    u64 checked; /* For the file system: when this was last known to be right. */

    LIST_ENTRY(dentry) hash_link;
    TAILQ_ENTRY(dentry) reclaim_link;
    u64 position; /* In its directory's listing. */
    RB_ENTRY(dentry) sibling_link;
    RB_HEAD(dentry_tree, dentry) children; /* Those that are cached. */
    char short_name[];
};

/* A getdents call. "." and ".." are already dealt with. */
struct listing {
    u64 position; /* 0 at first; then the `next` of the last entry taken. */
    struct iter to;
    size_t filled;
    long error;
    bool old_form;
};

/* False if it did not fit: stop then. `mode` gives the type, and `next` is below 2^62. */
bool listing_add(struct listing *listing, const char *name, u64 number, u32 mode, u64 next);

/* What to put at a new name. */
struct new_node {
    u32 mode; /* With the type, and after the umask. */
    u32 device;
    const char *link;
};

enum change_field {
    CHANGE_MODE = 1,
    CHANGE_OWNER = 2,
    CHANGE_SIZE = 4,
    CHANGE_TIMES = 8,
};

struct change {
    unsigned fields;
    u32 mode;
    u32 uid, gid; /* -1 leaves one alone. */
    u64 size;
    struct timespec times[2]; /* As utimensat takes them. */
};

struct find;
struct xattr_request;

/* Any may be NULL. Permissions have been checked. */
struct inode_ops {
    /*
     * For a directory whose names are never cached: gives a new reference to the inode at `name`,
     * or an error pointer.
     */
    struct inode *(*lookup)(struct dentry *directory, const char *name);
    /* In place of that, for one that keeps its own cache right. See walk.h. */
    struct dentry *(*find)(struct find *find);
    /* Calls listing_add for each entry from listing->position on. */
    int (*list)(struct file *directory, struct listing *listing);

    /* For a link with no fixed text: writes at most PATH_MAX bytes, no NUL, and gives the count. */
    long (*read_link)(struct dentry *link, char *text);
    /* A magic link leads straight to a file: a new reference, or an error pointer. */
    struct dentry *(*follow)(struct dentry *link);

    /*
     * May sleep. Sets file->ops and file->data for a regular file; on failure `release` is not run.
     * For other types it is optional, and replaces special_files or the directory's ops.
     */
    int (*open)(struct file *file);
    /* Brings the inode's fields up to date for stat. */
    int (*refresh)(struct dentry *dentry);
    /* `file` is set for ftruncate. Without this, inode_apply_change is all that happens. */
    int (*change)(struct dentry *dentry, struct file *file, const struct change *change);
    long (*xattr)(struct dentry *dentry, const struct xattr_request *request);
    /* Fills in what it knows beyond the type and flags. */
    int (*statfs)(struct dentry *dentry, struct statfs *status);

    /* These change a directory, and then the caller updates the cache. `create` is as `lookup`. */
    struct inode *(*create)(struct dentry *directory, const char *name,
                            const struct new_node *node);
    /* For O_TMPFILE. It may open the file too, and set `handle`. */
    struct inode *(*create_unnamed)(struct dentry *directory, unsigned flags, u32 mode,
                                    int *handle);
    int (*link)(struct dentry *directory, const char *name, struct dentry *target);
    /* `victim` can be NULL only where the host decides. */
    int (*remove)(struct dentry *directory, const char *name, struct dentry *victim,
                  bool is_directory);
    /* `victim` is what is at the new name, or NULL. */
    int (*rename)(struct dentry *source, struct dentry *directory, const char *name,
                  struct dentry *victim, unsigned flags);

    /* The last reference is gone; the caller frees the inode itself. */
    void (*release)(struct inode *inode);
};

/*
 * One reference, or NULL. It has a fresh number, one link (a directory has two), the current task's
 * IDs and the time now. `size` is sizeof(struct inode), or that of a struct that begins with one.
 */
struct inode *inode_create(struct mount *mount, const struct inode_ops *ops, u32 mode, size_t size);
void inode_put(struct inode *inode);
/* 0, -EACCES or -EROFS, for the current task and a mask of enum access. */
int inode_permission(const struct inode *inode, unsigned access);
/* Sets the fields that `change` names, and the times that follow from it. */
void inode_apply_change(struct inode *inode, const struct change *change);

static inline struct inode *inode_get(struct inode *inode)
{
    inode->references++;
    return inode;
}

static inline struct dentry *dentry_get(struct dentry *dentry)
{
    dentry->references++;
    return dentry;
}

void dentry_put(struct dentry *dentry);

/* For files that are in no directory, as file_create_anonymous describes. Or an error pointer. */
struct dentry *dentry_create_anonymous(const char *name, unsigned type);

/*
 * Writes the path as /proc shows it, from the current task's root, with " (deleted)" if it is.
 * Gives the length without the NUL, or -ENAMETOOLONG.
 */
long dentry_path(const struct dentry *dentry, char *text, size_t size);

/* Mounts. */

/* The first, which is "/". */
extern struct mount *mounts;

/* A file system that is not yet in the tree, or NULL. It is never freed. */
struct mount *mount_create(const char *type, u64 magic);
/* Puts `root` at `path`, supplying missing parents. Takes over the reference either way. */
int mount_attach(struct inode *root, const char *path);
/* After the last mount: what was written to a stand-in would seem to be on the share around it. */
void mounts_seal(void);
/* A link or a small file: in the tmpfs that is there, or else laid over the share. */
int mount_file(const char *path, const struct new_node *node, const char *contents);
/* Makes and attaches an empty tmpfs, whose root has the permissions `mode`. Or an error pointer. */
struct mount *tmpfs_mount(const char *path, u32 mode);
/* What every tmpfs, memfd and piece of shared memory holds. */
extern size_t tmpfs_page_count;

/* Paths in kernel memory, looked up as the current task from `directory_fd`, or AT_FDCWD. */

/* A new reference, or an error pointer. Takes AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
struct dentry *path_lookup(int directory_fd, const char *path, int at_flags);
/* May sleep. As openat, but for the descriptor. */
struct file *path_open(int directory_fd, const char *path, unsigned flags, u32 mode);
/* As mkdirat, mknodat or symlinkat, with the umask applied. Gives the new dentry, as above. */
struct dentry *path_create(int directory_fd, const char *path, struct new_node node);
int path_link(struct dentry *target, int directory_fd, const char *path);
int path_remove(int directory_fd, const char *path, bool is_directory);

/* Each of these checks permission, as the system calls do. */

/* May sleep. Opens a file that has been found. */
struct file *dentry_open(struct dentry *dentry, unsigned flags);
/* One step of a walk. A new reference, or an error pointer. */
struct dentry *dentry_find(struct dentry *directory, const char *name);
/* chmod, chown, truncate and utimensat. `file` is set for ftruncate. */
int dentry_change(struct dentry *dentry, struct file *file, struct change *change);

/* May sleep. As inode_ops.open, for the nodes whose contents are no file system's. */
struct special_files {
    int (*open_fifo)(struct file *file);
    int (*open_device)(struct file *file);
};
extern struct special_files special_files;
