/*
 * Passing what host processes do in a share to the guest's inotify watches. The guest reports its
 * own changes as it makes them, so when the host reports those too, they are dropped as echoes.
 */
#include "kernel/fs/share/share.h"

#include "kernel/lib/radix.h"

#define REPORTED_BY_HOST (IN_ALL_EVENTS & ~(IN_ACCESS | IN_OPEN | IN_CLOSE_NOWRITE))
/* Past this, a program hears of a change twice. */
#define MAX_ECHOES 256

struct echo {
    u32 id, mask, name_hash;
};

/* Inodes that have watches, by the host's ID. */
static struct radix followed;
static bool ever_followed; /* From then on the host keeps events, which have to be fetched. */
static struct echo echoes[MAX_ECHOES];
static size_t echo_count;

static void forward_changes(void);

void share_follow(struct dentry *dentry)
{
    struct share_inode *node = share_inode(dentry->inode);
    struct hc_attributes attributes = {0};

    if (node->followed_as)
        return;
    long id = share_call(HC_OBSERVE, dentry, NULL, hc_value(true), HC_OBJECT(attributes));

    if (id <= 0 || radix_get(&followed, id))
        return;
    ever_followed = true;
    /* The host may still hold events from an earlier watch. */
    forward_changes();
    if (!radix_set(&followed, id, dentry->inode))
        node->followed_as = (u32)id;
}

void share_unfollow(struct inode *inode)
{
    radix_remove(&followed, share_inode(inode)->followed_as);
    share_inode(inode)->followed_as = 0;
}

static struct echo echo_of(u32 id, u32 mask, const char *name)
{
    return (struct echo){id, mask & REPORTED_BY_HOST, name ? name_from(name).hash : 0};
}

void share_expect_echo(struct inode *inode, u32 mask, const char *name)
{
    struct echo echo = echo_of(share_inode(inode)->followed_as, mask, name);

    if (echo.id && echo.mask && echo_count < MAX_ECHOES)
        echoes[echo_count++] = echo;
}

static bool take_echo(const struct inotify_event *event)
{
    struct echo heard = echo_of(event->wd, event->mask, event->len ? event->name : NULL);

    for (size_t i = 0; i < echo_count; i++) {
        if (!memcmp(&echoes[i], &heard, sizeof(heard))) {
            echoes[i] = echoes[--echo_count];
            return true;
        }
    }
    return false;
}

static void forward(struct inode *inode, const struct inotify_event *event)
{
    if (inode) {
        notify_from_host(inode_get(inode), event);
        inode_put(inode);
    }
}

static void forward_changes(void)
{
    static _Alignas(struct inotify_event) char events[HC_CHANGES_SIZE];
    struct inode *inode;
    long size = host_call(HC_CHANGES, HC_OBJECT(events));

    for (long offset = 0; offset < size;) {
        const struct inotify_event *event = (const void *)(events + offset);

        offset += (long)sizeof(*event) + event->len;
        if (event->mask & IN_Q_OVERFLOW) {
            for (u64 index = 0; (inode = radix_next(&followed, &index)); index++)
                forward(inode, event);
        } else if (!take_echo(event)) {
            forward(radix_get(&followed, event->wd), event);
        }
    }
    /* The host has now reported all that the guest has done, some of it merged. */
    echo_count = 0;
}

void share_forward_changes(void)
{
    if (ever_followed)
        forward_changes();
}
