/* System V semaphores, inside. */
#pragma once

#include "kernel/ipc/sysv.h"

struct semaphore {
    int value;
    int last_user;
};

/* What to add to each semaphore of one set when one process ends. */
struct adjustments {
    struct semaphore_set *set;
    LIST_ENTRY(adjustments) set_link, process_link;
    short of[];
};

/* A semop call. Whoever makes it possible carries it out, so that no passing value is missed. */
struct semaphore_request {
    const struct sembuf *steps;
    size_t step_count;
    const struct sembuf *blocked_step;
    struct adjustments *adjustments; /* NULL without SEM_UNDO. */
    struct task *task;
    int result;
    bool finished;
    TAILQ_ENTRY(semaphore_request) link;
};

struct semaphore_set {
    struct sysv_object object;
    long operated;
    TAILQ_HEAD(, semaphore_request) waiting;
    LIST_HEAD(, adjustments) adjustments;
    size_t count;
    struct semaphore semaphores[];
};

extern struct sysv_table semaphore_sets;

/* Values have changed: finishes the requests that now can be. */
void semaphore_set_serve(struct semaphore_set *set);
/* Fails its requests with -EIDRM, and frees its adjustments. */
void semaphore_set_empty(struct semaphore_set *set);
