/* What processes, memory and start-up need of the file system. None of it sleeps. */
#pragma once

#include "hypercall/abi.h"
#include "kernel/fs/file.h"

struct task;

/* Descriptor tables. Creating and copying give NULL when memory is short. */
struct fd_table *fd_table_create(void);
struct fd_table *fd_table_copy(struct fd_table *table);
struct fd_table *fd_table_get(struct fd_table *table);
void fd_table_put(struct fd_table *table);
/* Gives the current task a table of its own, if it shares one. 0 or -ENOMEM. */
int fd_table_unshare(void);
void fd_table_close_on_exec(struct fd_table *table);
/* The file at `fd`, with no new reference, or NULL. */
struct file *fd_table_find(struct fd_table *table, int fd);
/* The first open descriptor from `fd` on, or -1. */
int fd_table_next(struct fd_table *table, int fd);
bool fd_table_closes_on_exec(struct fd_table *table, int fd);
/* How many descriptors it has room for now. */
unsigned fd_table_capacity(const struct fd_table *table);
/* As fd_install, at a given number in the current task's table, closing what was there. */
int fd_install_at(struct file *file, int fd, bool close_on_exec);

struct fs_context {
    unsigned references;
    unsigned umask;
    struct dentry *root, *directory;
};

/* Root, working directory and umask. A new one is at the root of all mounts. */
struct fs_context *fs_context_create(unsigned umask);
struct fs_context *fs_context_copy(struct fs_context *context);
struct fs_context *fs_context_get(struct fs_context *context);
void fs_context_put(struct fs_context *context);

/* Paths here are in kernel memory, and are looked up as the current task. */

int fs_change_directory(const char *path);
/* A file for a standard stream that is no terminal, or an error pointer. It owns the handle. */
struct file *fs_open_stream(const struct hc_stream *stream);
/* Opens for execve, with its checks. Takes AT_EMPTY_PATH and AT_SYMLINK_NOFOLLOW. */
struct file *fs_open_executable(int directory_fd, const char *path, int at_flags);
/* Reads a file that fs_open_executable gave into kernel memory; short only at its end. */
long file_read_at(struct file *file, void *buffer, size_t length, u64 offset);
long file_size(struct file *file);
/* Whether closing on execve would take `fd` away. */
bool fd_closes_on_exec(int fd);
/* As fallocate's FALLOC_FL_PUNCH_HOLE, for MADV_REMOVE. */
int file_punch_hole(struct file *file, u64 offset, u64 length);

/* An unlinked read-write tmpfs file, for shared anonymous and System V memory; or an error pointer.
 */
struct file *tmpfs_open_unlinked(const char *name, u64 size);

/*
 * Drops about `pages` pages of cached names and clean file data, and gives how many it freed.
 * Not for use during a page fault.
 */
size_t fs_reclaim(size_t pages);
/* Takes an HC_EVENT_FILES. Called only where a sleep would be safe too. */
void fs_host_event(const struct hc_event *event);
/* The guest is ending: writes back what shared mappings still hold. */
void fs_shut_down(void);
