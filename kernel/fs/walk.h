/* The one path walk. */
#pragma once

#include "kernel/fs/internal.h"

/* Lets a file system open the file in the same step that finds it. */
struct open_intent {
    unsigned flags;
    u32 mode;
    int handle; /* -1 until it does. */
    bool created;
};

/* inode_ops.find gives a new reference to a dentry that has an inode, or an error pointer. */
struct find {
    struct dentry *directory;
    struct name name;
    struct dentry *cached; /* Or NULL. It may be out of date. */
    bool passing;          /* The next thing asked of the file system will be below this name. */
    struct open_intent *open;
};

enum walk_goal {
    WALK_FOLLOW,
    WALK_NO_FOLLOW,
    WALK_PARENT,
};

struct walk_request {
    enum walk_goal goal;
    unsigned resolve; /* openat2's RESOLVE_ flags. */
    struct open_intent *open;
};

/* Where a walk ended. */
struct place {
    struct dentry *dentry; /* The caller's to put, unless the walk failed. */
    bool is_parent;        /* Always for WALK_PARENT; else when only the last name is missing. */
    bool trailing_slash;
    char name[NAME_MAX + 1]; /* With `is_parent`. Empty for "/". */
};

/* What it finds has up-to-date attributes. */
int walk_path(struct place *place, int directory_fd, const char *path,
              const struct walk_request *request);
int walk_to_parent(struct place *place, int directory_fd, const char *path);

/* As walk_to_parent and path_lookup, for a path in the program's memory. */
int user_walk_to_parent(struct place *place, int directory_fd, const char *user_path);
struct dentry *user_lookup(int directory_fd, const char *user_path, int at_flags);
/* The dentry of a descriptor that is open and not O_PATH, or an error pointer. */
struct dentry *fd_lookup(int fd);

static inline bool name_is_dots(const char *name, size_t length)
{
    return name[0] == '.' && (length == 1 || (length == 2 && name[1] == '.'));
}

/* A link's text in `text`, which has room for PATH_MAX bytes. Gives its length. */
long link_read(struct dentry *link, char *text);
/* Makes a name that a walk found missing. The umask is already applied. */
struct dentry *place_create(const struct place *place, const struct new_node *node);
u32 apply_umask(u32 mode);

/* Whether its name is neither "/", "." nor "..". */
bool place_is_ordinary(const struct place *place);
/* Whether a change to it can go to the host without the name being looked up first. */
bool place_is_left_to_host(const struct place *place, bool removing);
/* What the cache has at it, with a new reference; or NULL. */
struct dentry *place_cached(const struct place *place);
/* These check the current task's right to add a name, and to take one away. */
int directory_may_change(struct dentry *directory);
int dentry_may_delete(const struct dentry *victim, bool as_directory);
/* After the file system has removed the name. Takes over the caller's reference. */
void dentry_removed(struct dentry *victim);
