/* Descriptors in flight between Unix sockets. Nothing here sleeps. */
#pragma once

#include "kernel/fs/file.h"

struct rights {
    SLIST_ENTRY(rights) link;
    unsigned count;
    struct file *files[]; /* Each is held. */
};

/* Appends the files behind descriptors. `*rights` may be NULL, and may move. */
int rights_add(struct rights **rights, const int *fds, size_t count);
/* A second hold on the same files, or NULL when memory is short. */
struct rights *rights_copy(const struct rights *rights);
/* Takes NULL too. It may close any socket whose file the caller does not hold. */
void rights_release(struct rights *rights);
/* Arranges to close the sockets that only each other's unread messages keep open. */
void rights_collect_soon(void);
