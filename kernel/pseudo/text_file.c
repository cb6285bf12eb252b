/* An open text file. It makes only as much text as is read, and begins again after a seek. */
#include "kernel/pseudo/tree.h"

#define MAX_STORED 256

struct text_file {
    struct text text;
    u64 position; /* Of the first byte in the text. */
};

static void text_file_rewind(struct text_file *state)
{
    byte_queue_clear(&state->text.bytes);
    *state = (struct text_file){.text.more = true};
}

static long text_file_read(struct file *file, struct iter *to, u64 *position)
{
    struct text_file *state = file->data;
    struct text *text = &state->text;
    long done = 0;

    if (!*position || *position < state->position || text->error)
        text_file_rewind(state);
    while (to->remaining && (text->bytes.length || text->more)) {
        if (!text->bytes.length)
            node_show(node_of(file->inode), text);
        size_t skipped = MIN(*position - state->position, text->bytes.length);

        byte_queue_discard(&text->bytes, skipped);
        state->position += skipped;
        long count = text->error ? text->error : byte_queue_read(&text->bytes, to, to->remaining);

        if (count < 0)
            return done ? done : count;
        state->position += count;
        *position += count;
        done += count;
    }
    return done;
}

static long text_file_write(struct file *file, struct iter *from, u64 *position)
{
    const struct node *node = node_of(file->inode);
    struct task *task = node_checked_task(node);
    long length = (long)from->remaining;
    char value[MAX_STORED + 1];

    if (pointer_error(task))
        return pointer_error(task);
    long count = iter_copy_in(value, from, MAX_STORED);

    if (count <= 0)
        return count;
    value[count] = '\0';
    int error = node->entry->store(task, value);

    return error ? error : length;
}

long sizeless_seek(struct file *file, i64 offset, int whence)
{
    return file_seek_within(file, offset, whence, 0);
}

static void text_file_release(struct file *file)
{
    text_file_rewind(file->data);
    kfree(file->data);
}

int text_file_open(struct file *file)
{
    static const struct file_ops ops = {
        .read = text_file_read,
        .write = text_file_write,
        .seek = sizeless_seek,
        .release = text_file_release,
    };
    const struct node *node = node_of(file->inode);
    long error = pointer_error(node_checked_task(node));

    if (error)
        return (int)error;
    if (node->entry->file_ops) {
        file->ops = node->entry->file_ops;
        return 0;
    }
    if (file->writable && !node->entry->store)
        return -EACCES;
    file->data = kzalloc(sizeof(struct text_file));
    if (!file->data)
        return -ENOMEM;
    text_file_rewind(file->data);
    file->ops = &ops;
    return 0;
}
