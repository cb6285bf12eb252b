/* Descriptor tables. */
#include "kernel/fs/internal.h"

#include "kernel/task/syscall.h"

#include <linux/close_range.h>

#define WORD_BITS 64

/* The state of WORD_BITS descriptors. */
struct fd_bits {
    u64 taken; /* Open, or reserved and still NULL. */
    u64 close_on_exec;
};

struct fd_table {
    unsigned references;
    unsigned capacity;
    unsigned first_free; /* None below it is free. */
    struct file **files;
    struct fd_bits *bits;
};

static struct fd_bits *bits_of(const struct fd_table *table, unsigned fd)
{
    return &table->bits[fd / WORD_BITS];
}

static u64 bit_of(unsigned fd)
{
    return BIT(fd % WORD_BITS);
}

static int make_room(struct fd_table *table, unsigned fd)
{
    unsigned capacity = MAX(table->capacity, WORD_BITS);

    if (fd < table->capacity)
        return 0;
    while (capacity <= fd)
        capacity *= 2;
    struct file **files = kzalloc(capacity * sizeof(struct file *));
    struct fd_bits *bits = kzalloc(capacity / WORD_BITS * sizeof(*bits));

    if (!files || !bits) {
        kfree(files);
        kfree(bits);
        return -ENOMEM;
    }
    if (table->capacity) {
        memcpy(files, table->files, table->capacity * sizeof(struct file *));
        memcpy(bits, table->bits, table->capacity / WORD_BITS * sizeof(*bits));
    }
    kfree(table->files);
    kfree(table->bits);
    table->files = files;
    table->bits = bits;
    table->capacity = capacity;
    return 0;
}

static void set_close_on_exec(struct fd_table *table, unsigned fd, bool on)
{
    struct fd_bits *bits = bits_of(table, fd);

    bits->close_on_exec = (bits->close_on_exec & ~bit_of(fd)) | (on ? bit_of(fd) : 0);
}

static void put_in(struct fd_table *table, unsigned fd, struct file *file, bool close_on_exec)
{
    table->files[fd] = file;
    bits_of(table, fd)->taken |= bit_of(fd);
    set_close_on_exec(table, fd, close_on_exec);
}

static void vacate(struct fd_table *table, unsigned fd)
{
    table->files[fd] = NULL;
    bits_of(table, fd)->taken &= ~bit_of(fd);
    table->first_free = MIN(table->first_free, fd);
}

static void close_in(struct fd_table *table, unsigned fd)
{
    struct file *file = table->files[fd];

    vacate(table, fd);
    if (file->inode->locks && !(file->flags & O_PATH))
        locks_release(file, table);
    file_put(file);
}

struct file *fd_table_find(struct fd_table *table, int fd)
{
    return (unsigned)fd < table->capacity ? table->files[fd] : NULL;
}

int fd_table_next(struct fd_table *table, int fd)
{
    for (; (unsigned)fd < table->capacity; fd++) {
        if (bits_of(table, fd)->taken < bit_of(fd))
            fd |= WORD_BITS - 1;
        else if (table->files[fd])
            return fd;
    }
    return -1;
}

#define FOR_EACH_FD(fd, table) \
    for (int fd = fd_table_next(table, 0); (fd) >= 0; (fd) = fd_table_next(table, (fd) + 1))

bool fd_table_closes_on_exec(struct fd_table *table, int fd)
{
    return fd_table_find(table, fd) && (bits_of(table, fd)->close_on_exec & bit_of(fd));
}

unsigned fd_table_capacity(const struct fd_table *table)
{
    return MAX(table->capacity, WORD_BITS);
}

struct fd_table *fd_table_create(void)
{
    struct fd_table *table = kzalloc(sizeof(*table));

    if (table)
        table->references = 1;
    return table;
}

struct fd_table *fd_table_copy(struct fd_table *table)
{
    struct fd_table *copy = fd_table_create();

    if (!copy)
        return NULL;
    FOR_EACH_FD(fd, table)
    {
        if (make_room(copy, fd)) {
            fd_table_put(copy);
            return NULL;
        }
        put_in(copy, fd, file_get(table->files[fd]), fd_table_closes_on_exec(table, fd));
    }
    return copy;
}

struct fd_table *fd_table_get(struct fd_table *table)
{
    table->references++;
    return table;
}

void fd_table_put(struct fd_table *table)
{
    if (--table->references)
        return;
    FOR_EACH_FD(fd, table)
    {
        close_in(table, fd);
    }
    kfree(table->files);
    kfree(table->bits);
    kfree(table);
}

int fd_table_unshare(void)
{
    struct fd_table *shared = current->files;

    if (shared->references == 1)
        return 0;
    struct fd_table *own = fd_table_copy(shared);

    if (!own)
        return -ENOMEM;
    current->files = own;
    fd_table_put(shared);
    return 0;
}

void fd_table_close_on_exec(struct fd_table *table)
{
    FOR_EACH_FD(fd, table)
    {
        if (fd_table_closes_on_exec(table, fd))
            close_in(table, fd);
    }
}

static unsigned descriptor_limit(void)
{
    return MIN(current_limit(RLIMIT_NOFILE), MAX_DESCRIPTORS);
}

static int reserve_from(unsigned lowest)
{
    struct fd_table *table = current->files;
    unsigned fd = MAX(lowest, table->first_free);

    while (fd < table->capacity) {
        u64 free = ~bits_of(table, fd)->taken >> fd % WORD_BITS;

        if (free) {
            fd += __builtin_ctzl(free);
            break;
        }
        fd = ALIGN_DOWN(fd, WORD_BITS) + WORD_BITS;
    }
    if (fd >= descriptor_limit())
        return -EMFILE;
    if (make_room(table, fd))
        return -ENOMEM;
    if (lowest <= table->first_free)
        table->first_free = fd + 1;
    bits_of(table, fd)->taken |= bit_of(fd);
    return (int)fd;
}

int fd_reserve(void)
{
    return reserve_from(0);
}

/* Takes over the reference. */
static void fd_fill(int fd, struct file *file, bool close_on_exec)
{
    put_in(current->files, fd, file, close_on_exec);
}

static void fd_unreserve(int fd)
{
    vacate(current->files, fd);
}

int fd_finish_open(int fd, struct file *file, bool close_on_exec)
{
    if (pointer_error(file)) {
        fd_unreserve(fd);
        return (int)pointer_error(file);
    }
    fd_fill(fd, file, close_on_exec);
    return fd;
}

int fd_duplicate(struct file *file, unsigned lowest, bool close_on_exec)
{
    int fd = lowest && lowest >= descriptor_limit() ? -EINVAL : reserve_from(lowest);

    if (fd >= 0)
        fd_fill(fd, file_get(file), close_on_exec);
    return fd;
}

int fd_install(struct file *file, bool close_on_exec)
{
    int fd = fd_duplicate(file, 0, close_on_exec);

    file_put(file);
    return fd;
}

int fd_install_at(struct file *file, int fd, bool close_on_exec)
{
    struct fd_table *table = current->files;
    int error = make_room(table, fd);

    if (!error && table->files[fd])
        close_in(table, fd);
    else if (!error && (bits_of(table, fd)->taken & bit_of(fd)))
        error = -EBUSY;
    if (error) {
        file_put(file);
        return error;
    }
    put_in(table, fd, file, close_on_exec);
    return fd;
}

struct file *fd_get_any(int fd)
{
    struct file *file = fd_table_find(current->files, fd);

    return file ? file_get(file) : NULL;
}

struct file *fd_get(int fd)
{
    struct file *file = fd_table_find(current->files, fd);

    return file && !(file->flags & O_PATH) ? file_get(file) : NULL;
}

int fd_close(int fd)
{
    if (!fd_table_find(current->files, fd))
        return -EBADF;
    close_in(current->files, fd);
    return 0;
}

bool fd_closes_on_exec(int fd)
{
    return fd_table_closes_on_exec(current->files, fd);
}

void fd_set_close_on_exec(int fd, bool close_on_exec)
{
    set_close_on_exec(current->files, fd, close_on_exec);
}

SYSCALL(close, int, fd)
{
    return fd_close(fd);
}

SYSCALL(close_range, unsigned, first, unsigned, last, unsigned, flags)
{
    if ((flags & ~(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC)) || first > last)
        return -EINVAL;
    if ((flags & CLOSE_RANGE_UNSHARE) && fd_table_unshare())
        return -ENOMEM;
    struct fd_table *table = current->files;

    for (int fd = (int)first; (fd = fd_table_next(table, fd)) >= 0 && fd <= last; fd++) {
        if (flags & CLOSE_RANGE_CLOEXEC)
            set_close_on_exec(table, fd, true);
        else
            close_in(table, fd);
    }
    return 0;
}

SYSCALL(dup, int, fd)
{
    struct file *file = fd_table_find(current->files, fd);

    return file ? fd_duplicate(file, 0, false) : -EBADF;
}

SYSCALL(dup3, int, from, int, to, int, flags)
{
    struct file *file = fd_table_find(current->files, from);

    if ((flags & ~O_CLOEXEC) || from == to)
        return -EINVAL;
    if (!file || (unsigned)to >= descriptor_limit())
        return -EBADF;
    return fd_install_at(file_get(file), to, flags);
}

SYSCALL(dup2, int, from, int, to)
{
    if (from == to)
        return fd_table_find(current->files, from) ? to : -EBADF;
    return sys_dup3(from, to, 0);
}
