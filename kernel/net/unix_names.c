/* The names of Unix sockets: paths, which the file system holds, and abstract ones. */
#include "kernel/fs/vfs.h"
#include "kernel/lib/random.h"
#include "kernel/net/unix.h"

#define NAME_OFFSET offsetof(struct sockaddr_un, sun_path)
#define AUTOBIND_DIGITS 5
#define AUTOBIND_NAMES BIT(4 * AUTOBIND_DIGITS)

/* Each type of socket has its own abstract names. */
static int compare_name(const struct address *name, int type, const struct socket *socket)
{
    if (type != socket->type)
        return type - socket->type;
    if (name->length != socket->local.name.length)
        return (int)name->length - (int)socket->local.name.length;
    return memcmp(name->bytes, socket->local.name.bytes, name->length);
}

static int compare_sockets(const struct socket *a, const struct socket *b)
{
    return compare_name(&a->local.name, a->type, b);
}

static RB_HEAD(abstract_tree, socket) abstract_names;
RB_GENERATE_STATIC(abstract_tree, socket, local.name_node, compare_sockets)

static struct socket *find_abstract(const struct address *name, int type)
{
    struct socket *socket = RB_ROOT(&abstract_names);
    int order;

    while (socket && (order = compare_name(name, type, socket)))
        socket = order < 0 ? RB_LEFT(socket, local.name_node) : RB_RIGHT(socket, local.name_node);
    return socket;
}

static bool name_is_valid(const struct address *name)
{
    return name->length > NAME_OFFSET && name->length <= sizeof(name->local) &&
           name->family == AF_UNIX;
}

/* It may fill sun_path; the zeros behind that end it. */
static const char *name_path(const struct address *name)
{
    return name->bytes + NAME_OFFSET;
}

static int bind_abstract(struct socket *socket, const struct address *name)
{
    if (find_abstract(name, socket->type))
        return -EADDRINUSE;
    socket->local.name = *name;
    socket->local.is_abstract = true;
    RB_INSERT(abstract_tree, &abstract_names, socket);
    return 0;
}

static int bind_path(struct socket *socket, const struct address *name)
{
    struct dentry *path =
        path_create(AT_FDCWD, name_path(name), (struct new_node){.mode = S_IFSOCK | 0777});
    int error = (int)pointer_error(path);

    if (error)
        return error == -EEXIST ? -EADDRINUSE : error;
    path->inode->socket = socket;
    socket->local.path = path;
    socket->local.name = *name;
    socket->local.name.length = NAME_OFFSET + strlen(name_path(name)) + 1;
    return 0;
}

static int autobind(struct socket *socket)
{
    struct address name = {NAME_OFFSET + 1 + AUTOBIND_DIGITS, .local = {AF_UNIX}};
    u64 first = random_u64();

    for (u64 i = 0; i < AUTOBIND_NAMES; i++) {
        snprintf(name.local.sun_path + 1, AUTOBIND_DIGITS + 1, "%0*x", AUTOBIND_DIGITS,
                 (unsigned)((first + i) % AUTOBIND_NAMES));
        if (!bind_abstract(socket, &name))
            return 0;
    }
    return -ENOSPC;
}

int unix_autobind_if_due(struct socket *socket)
{
    return socket_option(socket, SO_PASSCRED) && !socket->local.name.length ? autobind(socket) : 0;
}

int unix_bind(struct socket *socket, const struct address *address)
{
    if (address->length == NAME_OFFSET && address->family == AF_UNIX)
        return socket->local.name.length ? 0 : autobind(socket);
    if (!name_is_valid(address) || socket->local.name.length)
        return -EINVAL;
    return *name_path(address) ? bind_path(socket, address) : bind_abstract(socket, address);
}

void unix_unbind(struct socket *socket)
{
    if (socket->local.is_abstract)
        RB_REMOVE(abstract_tree, &abstract_names, socket);
    if (socket->local.path) {
        socket->local.path->inode->socket = NULL;
        dentry_put(socket->local.path);
    }
}

/* NULL if the file is not an open socket's. */
static struct socket *find_path(const char *text)
{
    struct dentry *path = path_lookup(AT_FDCWD, text, 0);

    if (pointer_error(path))
        return error_pointer(pointer_error(path));

    int error = inode_permission(path->inode, MAY_WRITE);
    struct socket *socket = S_ISSOCK(path->inode->mode) ? path->inode->socket : NULL;

    dentry_put(path);
    return error == -EACCES ? error_pointer(error) : socket;
}

struct socket *unix_find(const struct address *address, int type)
{
    if (!name_is_valid(address))
        return error_pointer(-EINVAL);

    struct socket *socket =
        *name_path(address) ? find_path(name_path(address)) : find_abstract(address, type);

    if (!socket)
        return error_pointer(-ECONNREFUSED);
    return pointer_error(socket) || socket->type == type ? socket : error_pointer(-EPROTOTYPE);
}

int unix_address(struct socket *socket, enum address_kind kind, struct address *address)
{
    const struct socket *named = kind == ADDRESS_OWN ? socket : socket->peer;

    if (!named)
        return -ENOTCONN;
    *address = named->local.name;
    address->family = AF_UNIX;
    address->length = MAX(address->length, NAME_OFFSET);
    return 0;
}
