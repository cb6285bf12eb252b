/* A share's inodes: one for each host file, however many names it has. */
#include "kernel/fs/share/share.h"

/* How long an open file on a read-only share goes unchecked where the host does not observe it. */
#define UNOBSERVED_GRACE_NS (10 * NS_PER_MS)

static const struct inode_ops share_directory_ops, share_regular_ops, share_other_ops;

static int compare_identities(const struct share_inode *a, const struct share_inode *b)
{
    if (a->inode.number != b->inode.number)
        return a->inode.number < b->inode.number ? -1 : 1;
    return (a->inode.device > b->inode.device) - (a->inode.device < b->inode.device);
}

RB_GENERATE_STATIC(share_tree, share_inode, tree_link, compare_identities)

static struct timespec time_from_host(struct hc_time time)
{
    return (struct timespec){time.seconds, time.nanoseconds};
}

static bool same_time(struct timespec ours, struct hc_time theirs)
{
    return ours.tv_sec == theirs.seconds && ours.tv_nsec == theirs.nanoseconds;
}

void inode_set_from_host(struct inode *inode, const struct hc_attributes *attributes)
{
    inode->number = attributes->number;
    inode->device = attributes->device;
    inode->special_device = attributes->special_device;
    inode->mode = attributes->mode;
    inode->links = attributes->links;
    inode->uid = attributes->uid;
    inode->gid = attributes->gid;
    inode->size = attributes->size;
    inode->blocks = attributes->blocks;
    inode->accessed = time_from_host(attributes->accessed);
    inode->modified = time_from_host(attributes->modified);
    inode->changed = time_from_host(attributes->changed);
    inode->born = time_from_host(attributes->born);
}

static void take_attributes(struct inode *inode, const struct hc_attributes *attributes)
{
    struct share_inode *node = share_inode(inode);

    if (node->just_changed || inode->size != attributes->size ||
        !same_time(inode->changed, attributes->changed) ||
        !same_time(inode->modified, attributes->modified)) {
        share_cache_invalidate(node, attributes->size);
        kfree(inode->link);
        inode->link = NULL;
    }
    inode_set_from_host(inode, attributes);
    node->just_changed = attributes->flags & HC_JUST_CHANGED;
    node->checked = share_now;
    node->checked_ns = clock_monotonic();
}

bool share_inode_matches(const struct inode *inode, const struct hc_attributes *attributes)
{
    if (inode->number != attributes->number || inode->device != attributes->device ||
        ((inode->mode ^ attributes->mode) & S_IFMT))
        return false;
    /* An open handle keeps the number from being used again. */
    return same_time(inode->born, attributes->born) || share_any_handle(inode, 0) >= 0;
}

void share_inode_retire(struct inode *inode)
{
    struct share_inode *node = share_inode(inode);

    if (node->in_tree)
        RB_REMOVE(share_tree, &share_of(inode)->inodes, node);
    node->in_tree = false;
}

/* In place of any other that has its number. */
static void enter_tree(struct share_inode *node)
{
    struct share_inode *other;

    while ((other = RB_INSERT(share_tree, &share_of(&node->inode)->inodes, node)))
        share_inode_retire(&other->inode);
    node->in_tree = true;
}

bool share_inode_update(struct inode *inode, const struct hc_attributes *attributes, bool by_name)
{
    struct share_inode *node = share_inode(inode);

    if (share_inode_matches(inode, attributes)) {
        take_attributes(inode, attributes);
        return true;
    }
    /* Even an open file can change its number, when an overlay copies it up. */
    if (by_name && !(S_ISDIR(inode->mode) && S_ISDIR(attributes->mode)))
        return false;
    share_inode_retire(inode);
    node->observer = 0;
    take_attributes(inode, attributes);
    enter_tree(node);
    return true;
}

struct inode *share_inode_for(struct mount *mount, const struct hc_attributes *attributes)
{
    struct share *share = mount->data;
    struct share_inode key;

    key.inode.number = attributes->number;
    key.inode.device = attributes->device;
    struct share_inode *node = RB_FIND(share_tree, &share->inodes, &key);

    if (node && share_inode_matches(&node->inode, attributes) &&
        !(attributes->flags & HC_JUST_CREATED)) {
        take_attributes(&node->inode, attributes);
        return inode_get(&node->inode);
    }
    const struct inode_ops *ops = S_ISDIR(attributes->mode)   ? &share_directory_ops
                                  : S_ISREG(attributes->mode) ? &share_regular_ops
                                                              : &share_other_ops;
    struct inode *inode = inode_create(mount, ops, attributes->mode, sizeof(*node));

    if (!inode)
        return error_pointer(-ENOMEM);
    node = share_inode(inode);
    node->reader = -1;
    node->object.ops = &share_object_ops;
    take_attributes(inode, attributes);
    enter_tree(node);
    return inode;
}

static bool is_in_grace(const struct share_inode *node)
{
    return !LIST_EMPTY(&node->files) && clock_monotonic() - node->checked_ns < UNOBSERVED_GRACE_NS;
}

int share_refresh(struct dentry *dentry)
{
    struct inode *inode = dentry->inode;
    struct hc_attributes attributes = {0};

    if (inode->mount->read_only) {
        if (share_is_current(dentry) || is_in_grace(share_inode(inode)))
            return 0;
        share_observe_for(dentry);
    }
    long error = share_call(HC_STAT, dentry, NULL, HC_OBJECT(attributes));

    if (!error)
        share_inode_update(inode, &attributes, share_any_handle(inode, 0) < 0);
    /* A file that is in use keeps its last attributes when its path no longer leads to it. */
    if (error == -ENOENT || error == -ENOTDIR || error == -EACCES || error == -ERESTARTNOINTR)
        return 0;
    return (int)error;
}

static struct hc_time time_to_host(struct timespec time)
{
    return (struct hc_time){time.tv_sec, time.tv_nsec};
}

static long truncate_on_host(struct dentry *dentry, const struct file *file,
                             const struct hc_change *change, struct hc_attributes *attributes)
{
    long handle = file ? share_file_handle(file)
                       : share_call(HC_OPEN, dentry, NULL, hc_value(O_WRONLY), hc_value(0),
                                    HC_OBJECT(*attributes));

    if (handle < 0)
        return handle;
    long error = host_call(HC_CHANGE, hc_value(handle), hc_string(""), HC_OBJECT(*change),
                           HC_OBJECT(*attributes));

    if (!file)
        host_call(HC_CLOSE, hc_value(handle));
    return error;
}

_Static_assert((int)CHANGE_MODE == HC_CHANGE_MODE && (int)CHANGE_OWNER == HC_CHANGE_OWNER &&
                   (int)CHANGE_SIZE == HC_CHANGE_SIZE && (int)CHANGE_TIMES == HC_CHANGE_TIMES,
               "the fields of a change go to the host as they are");

static int share_change(struct dentry *dentry, struct file *file, const struct change *change)
{
    struct hc_attributes attributes = {0};
    struct hc_change request = {
        .fields = change->fields,
        .mode = change->mode,
        .uid = change->uid,
        .gid = change->gid,
        .size = change->size,
        .accessed = time_to_host(change->times[0]),
        .modified = time_to_host(change->times[1]),
    };

    if (share_of(dentry->inode)->is_stream && change->fields != CHANGE_SIZE)
        return -EPERM;
    /* A later write-back would set the time again. */
    long error = share_cache_flush(share_inode(dentry->inode), 0, PAGES_END);

    if (!error)
        error =
            change->fields == CHANGE_SIZE
                ? truncate_on_host(dentry, file, &request, &attributes)
                : share_call(HC_CHANGE, dentry, NULL, HC_OBJECT(request), HC_OBJECT(attributes));
    if (!error)
        share_inode_update(dentry->inode, &attributes, share_any_handle(dentry->inode, 0) < 0);
    return (int)error;
}

static long share_xattr(struct dentry *dentry, const struct xattr_request *request)
{
    bool query = request->action == HC_XATTR_GET || request->action == HC_XATTR_LIST;
    struct hc_span value = hc_bytes(request->value, request->size), nothing = hc_value(0);

    if (request->action != HC_XATTR_LIST && !xattr_is_user(request->name))
        return query ? -ENODATA : -EOPNOTSUPP;
    if (share_of(dentry->inode)->is_stream)
        return -EOPNOTSUPP;
    return share_call(HC_XATTR, dentry, NULL, hc_value(request->action), hc_string(request->name),
                      query ? nothing : value, query ? value : nothing);
}

static int share_statfs(struct dentry *dentry, struct statfs *status)
{
    struct statfs host;

    if (share_of(dentry->inode)->is_stream)
        return 0;
    long error = share_call(HC_STATFS, dentry, NULL, HC_OBJECT(host));

    if (!error)
        *status = host;
    return (int)error;
}

static long share_read_link(struct dentry *link, char *text)
{
    long length = share_call(HC_READ_LINK, link, NULL, hc_bytes(text, PATH_MAX - 1));

    if (length >= 0) {
        text[length] = '\0';
        link->inode->link = kstrdup(text);
    }
    return length;
}

static void share_release(struct inode *inode)
{
    struct share_inode *node = share_inode(inode);
    struct share *share = share_of(inode);

    share_inode_retire(inode);
    share_close_reader(node);
    share_cache_release(node);
    share_drop_snapshot(node);
    if (share->is_stream) {
        host_call(HC_CLOSE, hc_value(share->handle));
        kfree(inode->mount);
        kfree(share);
    }
}

#define COMMON_OPS                                                          \
    .refresh = share_refresh, .change = share_change, .xattr = share_xattr, \
    .statfs = share_statfs, .release = share_release

static const struct inode_ops share_directory_ops = {
    COMMON_OPS,
    .find = share_find,
    .list = share_list,
    .open = share_open_directory,
    .create = share_create,
    .create_unnamed = share_create_unnamed,
    .link = share_link,
    .remove = share_remove,
    .rename = share_rename,
};

static const struct inode_ops share_regular_ops = {COMMON_OPS, .open = share_open};
static const struct inode_ops share_other_ops = {COMMON_OPS, .read_link = share_read_link};
