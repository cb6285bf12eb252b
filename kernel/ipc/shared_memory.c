/* System V shared memory. Each shmat maps a file of its own, whose release is the detach. */
#include "kernel/fs/process.h"
#include "kernel/ipc/sysv.h"
#include "kernel/mman/mman.h"
#include "kernel/task/syscall.h"

/* In a segment's mode. */
#define SHM_DEST 01000
#define SHM_LOCKED 02000

struct segment {
    struct sysv_object object;
    struct file *memory;
    size_t size;
    unsigned attachments;
    long attached, detached;
    int creator, last_user;
};

static struct sysv_object *segment_create(int key, size_t size)
{
    char name[sizeof("SYSV00000000")];

    if (size < SHMMIN || size > INT64_MAX)
        return error_pointer(-EINVAL);
    snprintf(name, sizeof(name), "SYSV%08x", key);
    struct file *memory = tmpfs_open_unlinked(name, size);

    if (pointer_error(memory))
        return (void *)memory;
    struct segment *segment = kmalloc(sizeof(*segment));

    if (!segment) {
        file_put(memory);
        return error_pointer(-ENOMEM);
    }
    *segment = (struct segment){.memory = memory, .size = size, .creator = current->process->id};
    return &segment->object;
}

static size_t segment_size(const struct sysv_object *object)
{
    return CONTAINER_OF(object, struct segment, object)->size;
}

static struct sysv_table segments = {
    .limit = SHMMNI, .create = segment_create, .size = segment_size};

SYSCALL(shmget, int, key, size_t, size, int, flags)
{
    /* As on a Linux with no huge pages set aside. */
    return flags & SHM_HUGETLB ? -ENOMEM : sysv_get(&segments, key, size, flags);
}

static struct vm_object *segment_pages(const struct segment *segment)
{
    return segment->memory->ops->mmap(segment->memory);
}

static void segment_destroy_if_due(struct segment *segment)
{
    if (segment->attachments || !(segment->object.permissions.mode & SHM_DEST))
        return;
    file_put(segment->memory);
    sysv_remove(&segments, &segment->object);
}

static struct vm_object *attachment_mmap(struct file *file)
{
    return segment_pages(file->data);
}

static int attachment_allocate(struct file *file, int mode, u64 offset, u64 length)
{
    struct file *memory = ((struct segment *)file->data)->memory;

    return memory->ops->allocate(memory, mode, offset, length);
}

static void attachment_release(struct file *file)
{
    struct segment *segment = file->data;

    segment->attachments--;
    segment->detached = sysv_now();
    segment_destroy_if_due(segment);
}

static const struct file_ops attachment_ops = {
    .allocate = attachment_allocate,
    .mmap = attachment_mmap,
    .release = attachment_release,
};

static long segment_map(struct segment *segment, u64 address, int flags)
{
    int protection =
        PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) | (flags & SHM_EXEC ? PROT_EXEC : 0);
    int placement = !address ? 0 : flags & SHM_REMAP ? MAP_FIXED : MAP_FIXED_NOREPLACE;
    struct file *file = file_create(segment->memory->dentry, &attachment_ops, segment,
                                    flags & SHM_RDONLY ? O_RDONLY : O_RDWR);

    if (pointer_error(file))
        return pointer_error(file);
    segment->attachments++;
    segment->attached = sysv_now();
    segment->last_user = current->process->id;
    long result = space_map(current->space, address, segment->size, protection,
                            MAP_SHARED | placement, file, 0);

    file_put(file);
    return result == -EEXIST ? -EINVAL : result;
}

SYSCALL(shmat, int, id, unsigned long, address, int, flags)
{
    unsigned access =
        MAY_READ | (flags & SHM_RDONLY ? 0 : MAY_WRITE) | (flags & SHM_EXEC ? MAY_EXECUTE : 0);

    if (flags & SHM_RND)
        address = ALIGN_DOWN(address, PAGE_SIZE);
    if (address % PAGE_SIZE || (!address && (flags & SHM_REMAP)))
        return -EINVAL;
    struct segment *segment = sysv_find(&segments, id, access);

    return pointer_error(segment) ? pointer_error(segment) : segment_map(segment, address, flags);
}

/* mprotect and munmap may have cut an attachment into pieces. */
static struct vma *next_piece(u64 base, u64 from, u64 end)
{
    struct vma *vma = vma_after(current->space, from);

    for (; vma && vma->start < end; vma = vma->next)
        if (vma->file && vma->file->ops == &attachment_ops &&
            vma->start - vma->first_index * PAGE_SIZE == base)
            return vma;
    return NULL;
}

SYSCALL(shmdt, unsigned long, address)
{
    struct vma *vma = next_piece(address, address, USER_END);

    if (!vma)
        return -EINVAL;
    struct file *file = file_get(vma->file);
    struct segment *segment = file->data;

    for (u64 end; vma; vma = next_piece(address, end, address + segment->size)) {
        end = vma->end;
        if (vma->file == file)
            space_unmap(current->space, vma->start, end - vma->start);
    }
    segment->detached = sysv_now();
    segment->last_user = current->process->id;
    file_put(file);
    return 0;
}

static long segment_status(struct segment *segment, struct shmid64_ds *user, bool give_id)
{
    if (pointer_error(segment))
        return pointer_error(segment);
    struct shmid64_ds status = {.shm_perm = segment->object.permissions,
                                .shm_segsz = segment->size,
                                .shm_atime = segment->attached,
                                .shm_dtime = segment->detached,
                                .shm_ctime = segment->object.changed,
                                .shm_cpid = segment->creator,
                                .shm_lpid = segment->last_user,
                                .shm_nattch = segment_pages(segment)->mapping_count};

    return put_user(user, status) ? -EFAULT : give_id ? segment->object.id : 0;
}

static long segment_change(int id, int command, const struct shmid64_ds *user)
{
    struct shmid64_ds status;

    if (command == IPC_SET && get_user(&status, user))
        return -EFAULT;
    struct segment *segment = sysv_find_owned(&segments, id);

    if (pointer_error(segment))
        return pointer_error(segment);
    if (command == IPC_SET)
        return sysv_set(&segment->object, &status.shm_perm);
    /* Nothing is ever swapped out, so a lock is only recorded. */
    if (command == SHM_LOCK) {
        segment->object.permissions.mode |= SHM_LOCKED;
    } else if (command == SHM_UNLOCK) {
        segment->object.permissions.mode &= ~SHM_LOCKED;
    } else {
        segment->object.permissions.mode |= SHM_DEST;
        sysv_make_private(&segments, &segment->object);
        segment_destroy_if_due(segment);
    }
    return 0;
}

static long segments_usage(void *user)
{
    const struct segment *segment;
    struct shm_info usage;

    memset(&usage, 0, sizeof(usage));
    usage.used_ids = (int)segments.count;
    for (u64 index = 0; (segment = radix_next(&segments.by_index, &index)); index++) {
        usage.shm_tot += ALIGN_UP(segment->size, PAGE_SIZE) / PAGE_SIZE;
        usage.shm_rss += segment_pages(segment)->page_count;
    }
    return sysv_report(&segments, user, &usage, sizeof(usage));
}

SYSCALL(shmctl, int, id, int, command, void *, argument)
{
    static const struct shminfo64 limits = {
        .shmmax = SHMMAX, .shmmin = SHMMIN, .shmmni = SHMMNI, .shmseg = SHMSEG, .shmall = SHMALL};

    if (id < 0)
        return -EINVAL;
    switch (command) {
    case IPC_STAT:
        return segment_status(sysv_find(&segments, id, MAY_READ), argument, false);
    case SHM_STAT:
    case SHM_STAT_ANY:
        return segment_status(sysv_find_by_index(&segments, id, command == SHM_STAT ? MAY_READ : 0),
                              argument, true);
    case IPC_SET:
    case IPC_RMID:
    case SHM_LOCK:
    case SHM_UNLOCK:
        return segment_change(id, command, argument);
    case IPC_INFO:
        return sysv_report(&segments, argument, &limits, sizeof(limits));
    case SHM_INFO:
        return segments_usage(argument);
    default:
        return -EINVAL;
    }
}
