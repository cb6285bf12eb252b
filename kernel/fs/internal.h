/* What the file system's own sources share. */
#pragma once

#include "kernel/fs/process.h"
#include "kernel/fs/vfs.h"
#include "kernel/task/task.h"

#include <linux/fs.h>
#include <linux/inotify.h>

#define OFFSET_MAX ((u64)INT64_MAX)
#define SECTOR_SIZE 512
#define UTIME_NOW ((1L << 30) - 1)
#define UTIME_OMIT ((1L << 30) - 2)
#define NO_ID UINT32_MAX
/* Shares show the host's device numbers. The guest's own lie well above those. */
#define FIRST_MINOR 0x80000U

/* Inodes. */

static inline struct timespec time_now(void)
{
    return timespec_from_ns(clock_wall());
}

/* Its contents changed just now. */
static inline void inode_touch(struct inode *inode)
{
    inode->modified = inode->changed = time_now();
}

/* As inode_permission, but it refuses only on attributes that are up to date. */
int dentry_permission(struct dentry *dentry, unsigned access);
/* Whether the current task owns it, or may act as if it did. */
bool inode_is_own(const struct inode *inode);
/* The mode that is left after a write by the current task. */
u32 inode_mode_after_write(const struct inode *inode);

static inline int dentry_refresh(struct dentry *dentry)
{
    return dentry->inode->ops->refresh ? dentry->inode->ops->refresh(dentry) : 0;
}

/* Dentries. */

struct name {
    const char *text; /* Not terminated. */
    u32 length, hash;
};

static inline u32 name_hash_step(u32 hash, char next)
{
    return hash * 33 + (u8)next;
}

struct name name_from(const char *text);
/* What the cache has, with no new reference, or NULL. */
struct dentry *dentry_cached(const struct dentry *directory, const struct name *name);
/* One reference, or an error pointer. Takes over the reference to `inode` either way. */
struct dentry *dentry_create(struct dentry *directory, const struct name *name, struct inode *inode,
                             unsigned flags);
/* The same, cached as the directory's file system needs, in place of what was there. */
struct dentry *dentry_add(struct dentry *directory, const char *name, struct inode *inode);
/* Its name is gone, and so are all below it. The caller need hold no reference. */
void dentry_delete(struct dentry *dentry);
/* Keeps it in the cache for good, as the way to a mount. */
void dentry_pin_mounted(struct dentry *dentry);
/* `name` is from kmalloc, and becomes the dentry's. */
void dentry_move(struct dentry *dentry, struct dentry *directory, char *name);
/* The first cached child at or after `position`, or NULL. Newer ones come first. */
struct dentry *dentry_child_from(struct dentry *directory, u64 position);
bool dentry_is_within(const struct dentry *dentry, const struct dentry *ancestor);
/* Frees up to `count` unused names, and gives how many. */
size_t dentry_reclaim(size_t count);

/* Files. */

/* The mount of anonymous files. */
extern struct mount anonymous_mount;

/* What getdents64 gives. */
struct directory_record {
    u64 number, next;
    u16 size;
    u8 type;
    char name[];
};
#define DIRECTORY_RECORD_MAX 280
/* A record's type is the mode's, shifted down by this. */
#define RECORD_TYPE_SHIFT 12

extern const struct file_ops directory_ops;
long directory_read(struct file *file, struct iter *to, u64 *position);
long directory_seek(struct file *file, i64 offset, int whence);

/* Files such as an eventfd take lseek, but no transfer at an offset. */
static inline bool file_has_position(const struct file *file)
{
    return file->ops->seek && (file->inode->mode & S_IFMT);
}

/* The `sync` of a file that is stored nowhere else. */
int file_sync_in_memory(struct file *file, bool data_only);

/* Opens with no permission check. Takes over `handle`, which is -1 or the file's, already open. */
struct file *file_open_granted(struct dentry *dentry, unsigned flags, int handle);
/* Applies RLIMIT_FSIZE to a write at `offset`, or to a new size. 0, or -EFBIG with SIGXFSZ. */
int file_limit_write(u64 offset, struct iter *from);
int file_limit_size(u64 size);

/* Whether a standard stream that the host opened with `stream_flags` can serve this open. */
bool stream_allows(const struct file *file, unsigned stream_flags);

/* F_SETOWN and its kin. */
long file_owner_control(struct file *file, int command, unsigned long argument);
/* Turns O_ASYNC on or off. -ENOTTY for a kind of file that sends no signals. */
int file_set_async(struct file *file, int fd, bool on);
void file_owner_release(struct file *file);

/* As F_DUPFD. */
int fd_duplicate(struct file *file, unsigned lowest, bool close_on_exec);
void fd_set_close_on_exec(int fd, bool close_on_exec);

/* Locks. */

/* May sleep. F_SETLK and its kin. */
long locks_control(int fd, struct file *file, int command, struct flock *user);
/* Drops what `owner`, a descriptor table or a file, holds on the file's inode. */
void locks_release(struct file *file, const void *owner);
/* Keeps host processes from locking any of the file, or stops doing so. 0 or -EAGAIN. */
int locks_exclude_host(struct file *file);
void locks_admit_host(struct inode *inode);

/* inotify. */

extern unsigned inotify_watch_count;
bool file_is_inotify(const struct file *file);

/* Tells those who watch `inode`. With a `name`, the event is about that entry of it. */
void notify_inode(struct inode *inode, u32 mask, const char *name, u32 cookie);
void notify_watchers(struct dentry *dentry, u32 mask);
/* The caller holds a reference to the inode. */
void notify_from_host(struct inode *inode, const struct inotify_event *event);
/* The file is gone: its watches end. */
void notify_deleted(struct inode *inode);

static inline u32 notify_type(const struct inode *inode)
{
    return S_ISDIR(inode->mode) ? IN_ISDIR : 0;
}

/* Tells those who watch the file or its directory. */
static inline void notify(struct dentry *dentry, u32 mask)
{
    if (unlikely(inotify_watch_count))
        notify_watchers(dentry, mask);
}

/* Extended attributes. */

struct xattr_request {
    enum hc_xattr_action action;
    const char *name;
    void *value; /* In kernel memory. With a `size` of 0, a query asks for the size. */
    size_t size;
};

bool xattr_is_user(const char *name);
bool xattr_is_trusted(const char *name);
