#include "kernel/lib/radix.h"

#define FANOUT_SHIFT 6
#define FANOUT (1U << FANOUT_SHIFT)
#define MAX_HEIGHT 11

/* A tree of height 0 is just the item at index 0. Nodes exist only above items. */
struct node {
    u64 occupied;
    void *slots[FANOUT];
};

static bool covers(unsigned height, u64 index)
{
    return height == MAX_HEIGHT || !(index >> (height * FANOUT_SHIFT));
}

static unsigned slot_of(unsigned height, u64 index)
{
    return index >> ((height - 1) * FANOUT_SHIFT) & (FANOUT - 1);
}

void *radix_get(const struct radix *radix, u64 index)
{
    void *entry = radix->root;

    if (!covers(radix->height, index))
        return NULL;
    for (unsigned height = radix->height; height && entry; height--)
        entry = ((struct node *)entry)->slots[slot_of(height, index)];
    return entry;
}

static void *remove_below(void **link, unsigned height, u64 index)
{
    struct node *node = *link;

    if (!height || !node) {
        *link = NULL;
        return node;
    }
    unsigned slot = slot_of(height, index);
    void *item = remove_below(&node->slots[slot], height - 1, index);

    if (!node->slots[slot])
        node->occupied &= ~BIT(slot);
    if (!node->occupied) {
        kfree(node);
        *link = NULL;
    }
    return item;
}

void *radix_remove(struct radix *radix, u64 index)
{
    void *item =
        covers(radix->height, index) ? remove_below(&radix->root, radix->height, index) : NULL;

    if (!radix->root)
        radix->height = 0;
    return item;
}

static int grow(struct radix *radix)
{
    if (radix->root) {
        struct node *top = kzalloc(sizeof *top);

        if (!top)
            return -ENOMEM;
        top->occupied = 1;
        top->slots[0] = radix->root;
        radix->root = top;
    }
    radix->height++;
    return 0;
}

int radix_set(struct radix *radix, u64 index, void *item)
{
    void **link = &radix->root;

    while (!covers(radix->height, index))
        if (grow(radix))
            return -ENOMEM;
    for (unsigned height = radix->height; height; height--) {
        if (!*link)
            *link = kzalloc(sizeof(struct node));
        struct node *node = *link;

        if (!node) {
            radix_remove(radix, index);
            return -ENOMEM;
        }
        node->occupied |= BIT(slot_of(height, index));
        link = &node->slots[slot_of(height, index)];
    }
    *link = item;
    return 0;
}

static void *next_below(void *entry, unsigned height, u64 *index)
{
    if (!height)
        return entry;
    const struct node *node = entry;
    unsigned shift = (height - 1) * FANOUT_SHIFT, first = slot_of(height, *index);
    u64 base = ALIGN_DOWN(*index >> shift, FANOUT);

    for (u64 left = node->occupied >> first << first; left; left &= left - 1) {
        unsigned slot = __builtin_ctzl(left);
        u64 at = slot == first ? *index : (base + slot) << shift;
        void *item = next_below(node->slots[slot], height - 1, &at);

        if (item) {
            *index = at;
            return item;
        }
    }
    return NULL;
}

void *radix_next(const struct radix *radix, u64 *index)
{
    if (!radix->root || !covers(radix->height, *index))
        return NULL;
    return next_below(radix->root, radix->height, index);
}
