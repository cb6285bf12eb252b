/* Operating on System V semaphores, and undoing it. */
#include "kernel/ipc/semaphore.h"

#include "kernel/base/page.h"
#include "kernel/event/poll.h"
#include "kernel/ipc/semaphore_set.h"
#include "kernel/task/syscall.h"

/* A request must wait. It is no errno. */
#define MUST_WAIT 1

struct semaphore_undo {
    LIST_HEAD(, adjustments) adjustments;
};

/* The current process's, made if need be; or NULL. */
static struct adjustments *adjustments_for(struct semaphore_set *set)
{
    struct process *process = current->process;
    struct adjustments *adjustments;

    if (!process->semaphore_undo)
        process->semaphore_undo = kzalloc(sizeof(struct semaphore_undo));
    if (!process->semaphore_undo)
        return NULL;
    LIST_FOREACH(adjustments, &process->semaphore_undo->adjustments, process_link)
        if (adjustments->set == set)
            return adjustments;
    adjustments =
        memory_is_short() ? NULL : kzalloc(sizeof(*adjustments) + set->count * sizeof(short));
    if (adjustments) {
        adjustments->set = set;
        LIST_INSERT_HEAD(&set->adjustments, adjustments, set_link);
        LIST_INSERT_HEAD(&process->semaphore_undo->adjustments, adjustments, process_link);
    }
    return adjustments;
}

static void adjustments_free(struct adjustments *adjustments)
{
    LIST_REMOVE(adjustments, set_link);
    LIST_REMOVE(adjustments, process_link);
    kfree(adjustments);
}

static int step_check(const struct semaphore_set *set, const struct semaphore_request *request,
                      const struct sembuf *step)
{
    int value = set->semaphores[step->sem_num].value + step->sem_op;

    if (value < 0 || (!step->sem_op && value))
        return step->sem_flg & IPC_NOWAIT ? -EAGAIN : MUST_WAIT;
    if (value > SEMVMX)
        return -ERANGE;
    if (!(step->sem_flg & SEM_UNDO))
        return 0;
    int adjustment = request->adjustments->of[step->sem_num] - step->sem_op;

    return adjustment < -SEMAEM - 1 || adjustment > SEMAEM ? -ERANGE : 0;
}

static void step_apply(struct semaphore_set *set, struct semaphore_request *request,
                       const struct sembuf *step, int direction)
{
    set->semaphores[step->sem_num].value += direction * step->sem_op;
    if (step->sem_flg & SEM_UNDO) {
        short *adjustment = &request->adjustments->of[step->sem_num];

        *adjustment = (short)(*adjustment - direction * step->sem_op);
    }
}

/* All steps or none: 0, MUST_WAIT or an error. */
static int request_try(struct semaphore_set *set, struct semaphore_request *request)
{
    const struct sembuf *end = request->steps + request->step_count;

    for (const struct sembuf *step = request->steps; step < end; step++) {
        int result = step_check(set, request, step);

        if (result) {
            request->blocked_step = step;
            while (step > request->steps)
                step_apply(set, request, --step, -1);
            return result;
        }
        step_apply(set, request, step, 1);
    }
    for (const struct sembuf *step = request->steps; step < end; step++)
        set->semaphores[step->sem_num].last_user = request->task->process->id;
    set->operated = sysv_now();
    return 0;
}

static bool request_alters(const struct semaphore_request *request)
{
    for (size_t i = 0; i < request->step_count; i++)
        if (request->steps[i].sem_op)
            return true;
    return false;
}

static void request_finish(struct semaphore_set *set, struct semaphore_request *request, int result)
{
    TAILQ_REMOVE(&set->waiting, request, link);
    request->result = result;
    request->finished = true;
    task_wake(request->task);
}

void semaphore_set_serve(struct semaphore_set *set)
{
    for (struct semaphore_request *request = TAILQ_FIRST(&set->waiting), *next; request;
         request = next) {
        int result = request_try(set, request);

        next = TAILQ_NEXT(request, link);
        if (result == MUST_WAIT)
            continue;
        request_finish(set, request, result);
        if (!result && request_alters(request))
            next = TAILQ_FIRST(&set->waiting);
    }
}

void semaphore_set_empty(struct semaphore_set *set)
{
    struct adjustments *adjustments, *next;

    while (!TAILQ_EMPTY(&set->waiting))
        request_finish(set, TAILQ_FIRST(&set->waiting), -EIDRM);
    LIST_FOREACH_SAFE(adjustments, &set->adjustments, set_link, next)
        adjustments_free(adjustments);
}

/* Those that only wait for zero go first, before another request can end the zero. */
static int request_await(struct semaphore_set *set, struct semaphore_request *request, u64 deadline)
{
    int error = 0;

    if (request_alters(request))
        TAILQ_INSERT_TAIL(&set->waiting, request, link);
    else
        TAILQ_INSERT_HEAD(&set->waiting, request, link);
    while (!request->finished && !error)
        error = task_sleep(SLEEP_INTERRUPTIBLE, deadline);
    if (request->finished)
        return request->result;
    TAILQ_REMOVE(&set->waiting, request, link);
    return error == -ETIMEDOUT ? -EAGAIN : -EINTR;
}

static int request_run(struct semaphore_set *set, struct semaphore_request *request, u64 deadline)
{
    bool undone = false;

    for (size_t i = 0; i < request->step_count; i++) {
        if (request->steps[i].sem_num >= set->count)
            return -EFBIG;
        undone |= request->steps[i].sem_flg & SEM_UNDO;
    }
    if (sysv_permit(&set->object, request_alters(request) ? MAY_WRITE : MAY_READ))
        return -EACCES;
    request->adjustments = undone ? adjustments_for(set) : NULL;
    if (undone && !request->adjustments)
        return -ENOMEM;
    int result = request_try(set, request);

    if (!result)
        semaphore_set_serve(set);
    return result == MUST_WAIT ? request_await(set, request, deadline) : result;
}

SYSCALL(semtimedop, int, id, const struct sembuf *, user_steps, unsigned, count,
        const struct timespec *, timeout)
{
    struct sembuf steps[SEMOPM];
    struct semaphore_request request = {.steps = steps, .step_count = count, .task = current};
    u64 deadline;

    if (!count || count > SEMOPM)
        return count ? -E2BIG : -EINVAL;
    int error = copy_from_user(steps, user_steps, count * sizeof(*steps));

    if (!error)
        error = poll_deadline_from_user(timeout, &deadline);
    struct semaphore_set *set = error ? error_pointer(error) : sysv_find(&semaphore_sets, id, 0);

    return pointer_error(set) ? pointer_error(set) : request_run(set, &request, deadline);
}

SYSCALL(semop, int, id, const struct sembuf *, steps, unsigned, count)
{
    return sys_semtimedop(id, steps, count, NULL);
}

static void adjustments_apply(const struct adjustments *adjustments, int process_id)
{
    struct semaphore_set *set = adjustments->set;

    for (size_t i = 0; i < set->count; i++) {
        int value = set->semaphores[i].value + adjustments->of[i];

        if (adjustments->of[i])
            set->semaphores[i] = (struct semaphore){MIN(MAX(value, 0), SEMVMX), process_id};
    }
    set->operated = sysv_now();
    semaphore_set_serve(set);
}

void semaphore_undo_exit(struct process *process)
{
    struct semaphore_undo *undo = process->semaphore_undo;
    struct adjustments *adjustments, *next;

    if (!undo)
        return;
    LIST_FOREACH_SAFE(adjustments, &undo->adjustments, process_link, next) {
        adjustments_apply(adjustments, process->id);
        adjustments_free(adjustments);
    }
    kfree(undo);
    process->semaphore_undo = NULL;
}
