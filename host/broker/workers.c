/* Threads for deferred requests, started when first needed. */
#include <pthread.h>

#include "host/broker/internal.h"
#include "host/util.h"

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_job;
    struct worker_job *jobs;
    int spare; /* Threads without a job, less the jobs that wait for one. */
    int threads;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_job = PTHREAD_COND_INITIALIZER};

static void *work(void *unused)
{
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.jobs)
            pthread_cond_wait(&pool.has_job, &pool.lock);
        struct worker_job *job = pool.jobs;

        pool.jobs = job->next;
        pthread_mutex_unlock(&pool.lock);
        job->run(job);
        pthread_mutex_lock(&pool.lock);
        pool.spare++;
    }
    return unused;
}

void worker_submit(struct worker_job *job)
{
    pthread_mutex_lock(&pool.lock);
    job->next = pool.jobs;
    pool.jobs = job;
    /* A worker frees its slot just before it is spare, so the slots alone are no bound. */
    bool starting = pool.spare-- <= 0 && pool.threads < HC_SLOTS;

    pool.spare += starting;
    pool.threads += starting;
    pthread_mutex_unlock(&pool.lock);
    if (starting)
        must(thread_start(work, NULL), "start a worker thread");
    else
        pthread_cond_signal(&pool.has_job);
}
