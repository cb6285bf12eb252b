/*
 * The ring's sleep and wake, as hypercall/abi.h states it and as hypercall/ring.c and
 * host/broker/{loop,call,events}.c do it. A lost wake-up leaves a process blocked outside an `end`.
 *
 * On x86 a load may pass an earlier store unless a fence parts them. DROP=N leaves out fence N.
 */
#define CPUS 2
#define CALLS 2
#define EVENTS 3

#define STORE_THEN_LOAD(fence, store, load) \
    if                                      \
    :: store; load                          \
    :: DROP == fence -> load; store         \
    fi

byte submit_head, submitted[CPUS * CALLS], event_head;
bool broker_asleep, doorbell, kernel_locked;
bool done[CPUS], wake[CPUS + 1], interrupted[CPUS + 1]; /* The last CPU takes the events. */

inline halt(cpu) { atomic { interrupted[cpu] -> interrupted[cpu] = false } }

inline interrupt_if(seen, cpu) {
    if
    :: seen -> atomic { seen = wake[cpu]; wake[cpu] = false };
               interrupted[cpu] = interrupted[cpu] || seen
    :: else
    fi
}

proctype caller(byte me) {
    byte call;
    bool seen;

    for (call : 1 .. CALLS) {
        done[me] = false;
        atomic { !kernel_locked -> kernel_locked = true };
        submitted[submit_head] = me;
        STORE_THEN_LOAD(1, submit_head++, seen = broker_asleep);
        if
        :: seen -> atomic { seen = broker_asleep; broker_asleep = false };
                   doorbell = doorbell || seen
        :: else
        fi;
        kernel_locked = false;
        if
        :: done[me] /* It came while the CPU spun. */
        :: do
           :: STORE_THEN_LOAD(2, wake[me] = true, seen = done[me]);
              if
              :: seen -> break
              :: else -> halt(me)
              fi
           od;
           wake[me] = false
        fi
    }
}

proctype broker() {
    byte tail, cpu;
    bool seen;

    do
    :: tail != submit_head ->
       cpu = submitted[tail];
       tail++;
       assert(!done[cpu]);
       STORE_THEN_LOAD(3, done[cpu] = true, seen = wake[cpu]);
       interrupt_if(seen, cpu)
    :: STORE_THEN_LOAD(4, broker_asleep = true, seen = tail != submit_head);
       if
       :: seen
       :: else -> end: atomic { doorbell -> doorbell = false }
       fi;
       broker_asleep = false
    od
}

proctype poster() {
    bool seen;

    do
    :: event_head < EVENTS ->
       STORE_THEN_LOAD(5, event_head++, seen = wake[CPUS]);
       interrupt_if(seen, CPUS)
    :: else -> break
    od
}

proctype listener() {
    byte tail;
    bool seen;

    do
    :: tail == EVENTS -> break
    :: tail != event_head -> tail++
    :: else ->
       STORE_THEN_LOAD(6, wake[CPUS] = true, seen = tail != event_head);
       if
       :: seen
       :: else -> halt(CPUS)
       fi
    od
}

/* The two queues share nothing, so each is searched alone. */
init {
    if
    :: atomic { run caller(0); run caller(1); run broker() }
    :: atomic { run poster(); run listener() }
    fi
}
