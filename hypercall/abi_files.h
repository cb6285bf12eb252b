/*
 * The contract, continued: shares and their files.
 *
 * A HANDLE followed by a STRING names a file by its path below the handle: names joined by single
 * slashes, with no "." or "..". The empty path is the handle's own file. The host follows no
 * symbolic link, and gives -ELOOP for one before the last name.
 */
#pragma once

// clang-format off
#define HC_FILE_OPS(OP)                                                                            \
    /* Fills struct hc_attributes, as does each OUT here that is not described. */                 \
    OP(STAT, stat, HANDLE, STRING, OUT)                                                            \
    /* Fills Linux's struct statfs. */                                                             \
    OP(STATFS, statfs, HANDLE, STRING, OUT)                                                        \
    /* O_ flags, mode. Gives a handle; or -ENXIO, with the attributes, if it is no regular file. */\
    OP(OPEN, open, HANDLE, STRING, VALUE, VALUE, OUT)                                              \
    /* Gives a handle to a directory, from which longer paths can start. */                        \
    OP(DESCEND, descend, HANDLE, STRING)                                                           \
    /* From an offset, fills in records as getdents64 does. See HC_LIST_SLACK. */                  \
    OP(LIST, list, HANDLE, STRING, VALUE, OUT)                                                     \
    /* Fills in the text and gives its length. */                                                  \
    OP(READ_LINK, read_link, HANDLE, STRING, OUT)                                                  \
    /* Mode, link text: makes a file, directory or link, or the mere name of a FIFO or socket. */  \
    OP(MAKE, make, HANDLE, STRING, VALUE, STRING, OUT)                                             \
    /* The file, then its new name. */                                                             \
    OP(LINK, link, HANDLE, STRING, HANDLE, STRING)                                                 \
    /* Old name, new name, RENAME_ flags. */                                                       \
    OP(RENAME, rename, HANDLE, STRING, HANDLE, STRING, VALUE)                                      \
    /* Whether it is a directory. */                                                               \
    OP(REMOVE, remove, HANDLE, STRING, VALUE)                                                      \
    /* Applies struct hc_change. */                                                                \
    OP(CHANGE, change, HANDLE, STRING, IN, OUT)                                                    \
    /* Enum hc_xattr_action, name, the new value, room for the answer. For "user." names only. */  \
    OP(XATTR, xattr, HANDLE, STRING, VALUE, STRING, IN, OUT)                                       \
    /* Enum hc_sync_scope. Deferred. */                                                            \
    OP(SYNC, sync, HANDLE, STRING, VALUE)                                                          \
    /* Mode, offset, length, as fallocate. Deferred. */                                            \
    OP(ALLOCATE, allocate, HANDLE, VALUE, VALUE, VALUE)                                            \
    /* Offset, whence, as lseek. */                                                                \
    OP(SEEK, seek, HANDLE, VALUE, VALUE)                                                           \
    /* Source and offset, destination and offset, length, as copy_file_range. */                   \
    OP(COPY, copy, HANDLE, VALUE, HANDLE, VALUE, VALUE)                                            \
    /* Gives a handle that can hold locks and do nothing else. */                                  \
    OP(LOCK_OPEN, lock_open, HANDLE, STRING)                                                       \
    /* Applies struct hc_lock without waiting, and fills in another with what is in its way. */    \
    OP(LOCK, lock, HANDLE, IN, OUT)                                                                \
    /* Whether CHANGES is to have its events. Gives an ID for HC_EVENT_FILES. */                   \
    OP(OBSERVE, observe, HANDLE, STRING, VALUE, OUT)                                               \
    /* Fills in those events so far, as inotify gives them. Needs HC_CHANGES_SIZE bytes. */        \
    OP(CHANGES, changes, OUT)
// clang-format on

/* A LIST that leaves at least this much room has reached the directory's end. */
#define HC_LIST_SLACK 512

/*
 * HC_EVENT_FILES has an ID from OBSERVE, which is below this, or 0 for all of them. Its data is 1
 * if no more will come for that ID.
 */
#define HC_MAX_OBSERVED 8192
#define HC_CHANGES_SIZE (256U << 10)

struct hc_time {
    int64_t seconds, nanoseconds;
};

enum hc_attribute_flag {
    HC_JUST_CREATED = 1, /* By this OPEN. */
    HC_JUST_CHANGED = 2, /* So lately that another change might leave the times as they are. */
};

struct hc_attributes {
    uint64_t number, size, blocks;
    uint32_t device, special_device;
    uint32_t mode, links, uid, gid;
    uint64_t flags;
    struct hc_time accessed, modified, changed, born;
};

enum hc_change_field {
    HC_CHANGE_MODE = 1, /* -EPERM for a set-ID bit on anything but a directory. */
    HC_CHANGE_OWNER = 2,
    HC_CHANGE_SIZE = 4, /* Needs a handle that is open for writing. */
    HC_CHANGE_TIMES = 8,
};

struct hc_change {
    uint32_t fields;
    uint32_t mode, uid, gid;
    uint64_t size;
    struct hc_time accessed, modified; /* As utimensat takes them. */
};

enum hc_sync_scope {
    HC_SYNC_FILE,
    HC_SYNC_DATA,
    HC_SYNC_FILE_SYSTEM,
    HC_SYNC_DATA_NOW, /* Not deferred. */
};

enum hc_xattr_action {
    HC_XATTR_SET,
    HC_XATTR_CREATE,
    HC_XATTR_REPLACE,
    HC_XATTR_GET,
    HC_XATTR_LIST,
    HC_XATTR_REMOVE,
};

enum hc_lock_action {
    HC_LOCK_SET,   /* F_OFD_SETLK */
    HC_LOCK_TEST,  /* F_OFD_GETLK */
    HC_LOCK_WHOLE, /* flock */
};

struct hc_lock {
    uint32_t action;
    uint32_t type;          /* F_RDLCK, F_WRLCK or F_UNLCK. */
    uint64_t start, length; /* A length of 0 has no end. */
};
