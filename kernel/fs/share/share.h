/*
 * Host directories and files.
 *
 * The guest names a host file by its whole path in the share, so a system call crosses once however
 * deep the file lies, and a cached name costs the host no descriptor. Cached directories on the way
 * are taken on trust: if one has changed, the host refuses the path.
 *
 * On a writable share every call asks the host. On a read-only one the host is asked to observe the
 * directories in use, and until it reports a change the guest answers alone. Where it cannot, the
 * guest asks at each lookup, and every so often while a file is open.
 */
#pragma once

#include "hypercall/hostcall.h"
#include "kernel/fs/pages.h"
#include "kernel/fs/walk.h"

struct share {
    int handle;
    bool
        is_stream; /* A standard stream that is a regular file: its one handle serves every open. */
    unsigned stream_flags;
    RB_HEAD(share_tree, share_inode) inodes;
};

struct share_inode {
    struct inode inode;
    RB_ENTRY(share_inode) tree_link;
    bool in_tree;
    bool just_changed; /* See HC_JUST_CHANGED. */
    bool unobservable;
    u32 observer;    /* Its ID for HC_EVENT_FILES, or 0. */
    u32 followed_as; /* The same, while the guest's inotify wants the host's events. */
    u64 checked;     /* When its attributes were last read, as share_now counts. */
    u64 checked_ns;  /* The same, by the clock. */

    LIST_HEAD(, file) files; /* Open regular files. */
    int reader;              /* On a read-only share, the handle that they all use; or -1. */
    TAILQ_ENTRY(share_inode) idle_link;

    struct vm_object object;
    TAILQ_ENTRY(share_inode) cache_link;
    bool in_cache_list;
    int write_back_error; /* For the next fsync. */
    struct snapshot *snapshot;
};

static inline struct share_inode *share_inode(struct inode *inode)
{
    return CONTAINER_OF(inode, struct share_inode, inode);
}

static inline struct share *share_of(const struct inode *inode)
{
    return inode->mount->data;
}

/* mount.c */

int share_mount(const char *path, u32 handle, bool read_only);
/* A regular file, at `name`, for a stream's handle, which it then owns. Or an error pointer. */
struct dentry *share_adopt_stream(const char *name, const struct hc_stream *stream);
bool is_share(const struct inode *inode);

/* path.c */

/* A file as the host knows it. The text lasts until the next share_path of the same `slot`. */
struct host_path {
    int handle;
    bool temporary;
    struct hc_span text;
    struct dentry *directory; /* The deepest one that it takes on trust, or NULL. */
};
#define HOST_PATH(path) hc_value((path).handle), (path).text

/* Of `name` in a directory, or with NULL of `dentry` itself. `slot` is 0, or 1 for a second path.
 */
int share_path(struct host_path *path, struct dentry *dentry, const struct name *name, int slot);
/*
 * Owed after share_path. Passes the host's result through, but where that shows that a cached
 * directory has been replaced, it drops that and gives -ERESTARTNOINTR.
 */
long share_path_end(const struct host_path *path, long result);

/* One host call whose first two arguments are such a path. */
#define share_call(op, dentry, name, ...) share_call_with(op, dentry, name, HC_ARGS(__VA_ARGS__))
long share_call_with(enum hc_op op, struct dentry *dentry, const struct name *name,
                     const struct hc_span *args, size_t count);
#define HC_OBJECT(object) hc_bytes(&(object), sizeof(object))
/* Sleeps. */
int share_sync(struct dentry *dentry, enum hc_sync_scope scope);

/* inode.c */

/* The inode for a host file, brought up to date. A new reference, or an error pointer. */
struct inode *share_inode_for(struct mount *mount, const struct hc_attributes *attributes);
bool share_inode_matches(const struct inode *inode, const struct hc_attributes *attributes);
/*
 * Takes what the host said of the file, unless that was asked by name and is about another. A
 * directory stands for whichever one is at its path, since all that is below it goes by that path.
 */
bool share_inode_update(struct inode *inode, const struct hc_attributes *attributes, bool by_name);
void inode_set_from_host(struct inode *inode, const struct hc_attributes *attributes);
/* The host may now give its number to another file. */
void share_inode_retire(struct inode *inode);
int share_refresh(struct dentry *dentry);

/* names.c */

struct dentry *share_find(struct find *find);
struct inode *share_create(struct dentry *directory, const char *name, const struct new_node *node);
struct inode *share_create_unnamed(struct dentry *directory, unsigned flags, u32 mode, int *handle);
int share_link(struct dentry *directory, const char *name, struct dentry *target);
int share_remove(struct dentry *directory, const char *name, struct dentry *victim,
                 bool is_directory);
int share_rename(struct dentry *source, struct dentry *directory, const char *name,
                 struct dentry *victim, unsigned flags);

/* observe.c */

/* A count that rises with each change that the host reports. */
extern u64 share_now;

/* Whether the host has observed the inode, and seen no change, since the time `checked`. */
bool share_unchanged(struct inode *inode, u64 checked);
/* Whether the attributes are known to be right without asking. */
bool share_is_current(struct dentry *dentry);

/* For when the host has to be asked again about what is cached: begins observing, if worth it. */
void share_observe(struct dentry *dentry);
/* The same, for whatever has to be observed to make the dentry current. */
void share_observe_for(struct dentry *dentry);

/* follow.c */

/* While it has watches, they are told what host processes do to it too, if the host can tell. */
void share_follow(struct dentry *dentry);
void share_unfollow(struct inode *inode);
/* The guest has itself caused an event that the host will report again. */
void share_expect_echo(struct inode *inode, u32 mask, const char *name);
/* For HC_EVENT_FILES. */
void share_forward_changes(void);

/* file.c */

int share_open(struct file *file);
/* Of a file on a writable share. */
int share_file_handle(const struct file *file);
/* A handle to the file that allows at least `access`, and is not the caller's to close. Or -1. */
int share_any_handle(const struct inode *inode, unsigned access);
/* A handle for reading an open file, or a negative errno. */
int share_reader(struct share_inode *node);
void share_close_reader(struct share_inode *node);
/* As copy_file_range, within the host. -EXDEV if it cannot be done so. */
long share_copy(struct file *from, u64 *from_offset, struct file *to, u64 *to_offset,
                size_t length);

/* cache.c */

/* A read this long of what is not cached gains nothing from a second copy. */
#define DIRECT_READ_SIZE (128UL << 10)

extern const struct vm_object_ops share_object_ops;

/* It may stop short of the end where DIRECT_READ_SIZE or more is left, or memory is short. */
long share_cache_read(struct share_inode *node, struct iter *to, u64 *position);
/* Repeats in the cached pages a write that the host has taken. */
void share_cache_patch(struct share_inode *node, struct iter *from, u64 offset);
/* Stores what shared mappings have written in a range of bytes. */
int share_cache_flush(struct share_inode *node, u64 start, u64 end);
/* Drops what may be out of date, now that the file has changed and has this size. */
void share_cache_invalidate(struct share_inode *node, u64 size);
void share_cache_release(struct share_inode *node);
void share_cache_flush_all(void);

/* directory.c */

int share_open_directory(struct file *file);
int share_list(struct file *directory, struct listing *listing);
void share_drop_snapshot(struct share_inode *node);
