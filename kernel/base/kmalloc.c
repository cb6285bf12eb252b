/* Small objects come from one-page slabs, by size class; larger ones are blocks of pages. */
#include "kernel/base/page.h"

#define GRAIN 16
#define LARGEST_SMALL 2048

/* Each leaves little of a page over. */
static const u16 class_sizes[] = {16,  32,  48,  64,  96,  128,  160,  192,
                                  256, 336, 448, 576, 816, 1024, 1360, LARGEST_SMALL};
/* Slabs with a free object. */
static LIST_HEAD(, page) partial_slabs[ARRAY_SIZE(class_sizes)];

static unsigned class_of(size_t size)
{
    static u8 known[LARGEST_SMALL / GRAIN + 1];
    u8 *class = &known[(size + GRAIN - 1) / GRAIN];

    while (class_sizes[*class] < size)
        ++*class;
    return *class;
}

static struct page *slab_create(unsigned class)
{
    struct page *slab = page_alloc();
    size_t size = class_sizes[class];

    if (!slab)
        return NULL;
    slab->flags = PAGE_SLAB;
    slab->order = class;
    slab->free_objects = page_data(slab);
    for (size_t next = size; next <= PAGE_SIZE; next += size) {
        char *following = (char *)page_data(slab) + next;

        *(void **)(following - size) = next + size <= PAGE_SIZE ? following : NULL;
    }
    LIST_INSERT_HEAD(&partial_slabs[class], slab, link);
    memory_usage.slab++;
    return slab;
}

static void *large_alloc(size_t size)
{
    unsigned order = 0;

    if (size > KMALLOC_MAX)
        return NULL;
    while (PAGE_SIZE << order < size)
        order++;
    struct page *block = block_alloc(order, false);

    return block ? page_data(block) : NULL;
}

void *kmalloc(size_t size)
{
    if (size > LARGEST_SMALL)
        return large_alloc(size);
    unsigned class = class_of(size);
    struct page *slab = LIST_FIRST(&partial_slabs[class]);

    if (unlikely(!slab))
        slab = slab_create(class);
    if (unlikely(!slab))
        return NULL;
    void **object = slab->free_objects;

    slab->free_objects = *object;
    slab->objects_used++;
    if (!slab->free_objects)
        LIST_REMOVE(slab, link);
    return object;
}

void *kzalloc(size_t size)
{
    void *memory = kmalloc(size);

    return memory ? memset(memory, 0, size) : NULL;
}

char *kstrdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = kmalloc(size);

    return copy ? memcpy(copy, text, size) : NULL;
}

void kfree(const void *memory)
{
    if (!memory)
        return;
    struct page *slab = page_of(memory);
    void **object = (void **)memory;

    if (!(slab->flags & PAGE_SLAB)) {
        block_free(slab, slab->order);
        return;
    }
    if (!slab->free_objects)
        LIST_INSERT_HEAD(&partial_slabs[slab->order], slab, link);
    *object = slab->free_objects;
    slab->free_objects = object;

    /* A class keeps its last slab, or one object would cost a page each time. */
    if (!--slab->objects_used &&
        (LIST_FIRST(&partial_slabs[slab->order]) != slab || LIST_NEXT(slab, link))) {
        LIST_REMOVE(slab, link);
        memory_usage.slab--;
        block_free(slab, 0);
    }
}
