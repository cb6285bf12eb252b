/* What the files of the broker's core share. */
#pragma once

#include "host/broker/broker.h"
#include "host/broker/call.h"
#include "host/broker/launch.h"

/* Constant once broker_prepare has returned. */
extern struct broker {
    struct broker_machine machine;
    struct hc_shared *shared;
    uint32_t cpus;
    bool may_poll;
} broker;

/* Interrupts the CPU that asked for it in `wake`, if any did. Publish with a full fence first. */
void broker_wake(_Atomic uint32_t *wake);

void clock_prepare(void);
void handles_prepare(void);
void launch_prepare(const struct config_process *process);
void loop_prepare(void);
void mounts_prepare(const struct config *config);

/* Opens this process's standard streams. Each `handle` becomes an index into the set. */
void streams_open(struct stream_set *set, struct hc_stream infos[STREAM_COUNT]);
/* Turns those indexes into handles. `inherited`: the set is this process's own. */
void streams_adopt(const struct stream_set *set, struct hc_stream infos[STREAM_COUNT],
                   bool inherited);
bool stream_is_inherited(const struct handle *handle);

/* Reads or writes a HANDLE_STREAM without waiting for its peer. */
int64_t stream_transfer(struct call *call, bool writing);

/* Reads or writes as the arguments of READ and WRITE say, with these RWF_ flags. */
int64_t data_transfer(const struct call *call, bool writing, int flags);

/* All that the guest hears of a file. poll and epoll have the same bits. */
#define READINESS (POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM | POLLWRBAND | POLLPRI | POLLRDHUP)

/* Has the loop call handle_ready for `fd`, or not. Gives 0 or a negative errno. */
int loop_watch(int fd, bool watching);
void handle_ready(int fd, uint32_t events);

/* A job runs on a thread that may block. There are as many threads as jobs, at most HC_SLOTS. */
struct worker_job {
    struct worker_job *next;
    void (*run)(struct worker_job *job);
};
void worker_submit(struct worker_job *job);
