/*
 * The contract between the guest kernel and the host's broker: all that crosses the wall.
 *
 * The guest can rewrite any of this memory at any moment. The host copies what it reads, once,
 * and checks the copy. Results and errors are Linux's: a count, a handle or a negative errno.
 */
#pragma once

#include <stdint.h>

#define HC_MAGIC 0x74656b636970ULL /* "picket" */
#define HC_VERSION 2

/* A guest whose PVH command line is exactly this has a broker, and finds struct hc_shared here. */
#define HC_COMMAND_LINE "broker"
#define HC_SHARED_ADDRESS 0x100000

#define HC_MAX_CPUS 64
#define HC_SLOTS 128         /* Requests in flight. Slot N below HC_MAX_CPUS belongs to CPU N. */
#define HC_EVENTS 1024       /* Entries in the event queue. */
#define HC_MAX_ARGS 6        /* Arguments of one request. */
#define HC_MAX_SPANS 256     /* Entries in a VECTOR argument. */
#define HC_MAX_STRING 4096   /* Bytes in a STRING argument. */
#define HC_MAX_INPUT 65536   /* Bytes in an IN argument. */
#define HC_CHUNK (2UL << 20) /* The unit in which memory goes back to the host. */

/*
 * Signalling. CPU N has APIC ID N, and APIC timers count at 1 GHz.
 *
 * Built-in VMM: a 32-bit write to HC_PORT_DOORBELL wakes the broker, and one of a slot number to
 * HC_PORT_EXIT serves that slot before it returns. The host interrupts with an MSI of HC_VECTOR.
 * QEMU: the doorbell is vector 0 of ivshmem peer HC_BROKER_PEER; MSI-X vector N goes to CPU N.
 */
#define HC_PORT_EXIT 0x610
#define HC_PORT_DOORBELL 0x614
#define HC_VECTOR 0x40
#define HC_BROKER_PEER 0
#define HC_APIC_HZ 1000000000

enum hc_vmm {
    HC_VMM_KVM,
    HC_VMM_QEMU,
};

enum hc_transport {
    HC_HYPERCALL = 1,
    HC_EXIT = 2,
    HC_RING = 4,
};

/*
 * A handle names a host file. HC_HANDLE_INDEX of it is unique among open handles. With
 * HC_HANDLE_REGISTERED set, that index is also its slot in the hypercall's table.
 */
#define HC_HANDLE_INDEX 0xfffff
#define HC_HANDLE_REGISTERED 0x40000000

/* A number, or `length` bytes of guest RAM at the guest-physical address `value`. */
struct hc_span {
    uint64_t value;
    uint64_t length;
};

enum hc_arg_kind {
    HC_ARG_NONE,
    HC_ARG_VALUE,
    HC_ARG_HANDLE,
    HC_ARG_STRING, /* Text without any NUL; the host copies and terminates it. */
    HC_ARG_IN,     /* Bytes that the host copies. May be empty. */
    HC_ARG_OUT,    /* Bytes that the host writes and never reads. May be empty. */
    HC_ARG_VECTOR, /* An array of struct hc_span, each naming data in guest RAM. */
};

#include "hypercall/abi_files.h"
#include "hypercall/abi_net.h"

/* Offsets for READ and WRITE, beside those in a file. */
#define HC_AT_POSITION UINT64_MAX
#define HC_AT_END (UINT64_MAX - 1)

/*
 * OP(NAME, handler, kinds of the arguments...)
 *
 * No operation waits for a peer. Data operations on a pipe, socket or terminal give -EAGAIN, and
 * after WATCH an event says when to try again. One that is slow for another reason is deferred.
 */
// clang-format off
#define HC_CORE_OPS(OP)                                                                            \
    /* A line for the caller's stderr; whether it is a --trace line, which gets no prefix. */      \
    OP(LOG, log, IN, VALUE)                                                                        \
    /* Fills struct hc_clock. */                                                                   \
    OP(CLOCK, clock, OUT)                                                                          \
    /* Gives the size of the mount table, and fills in the table if it fits. */                    \
    OP(MOUNTS, mounts, OUT)                                                                        \
    /* Gives the size of the next struct hc_launch, or 0; fills it in and dequeues it if it fits. */\
    OP(LAUNCH, launch, OUT)                                                                        \
    /* Launch ID, wait status: it has ended or stopped. The end of ID 0 ends the guest. */         \
    OP(STATUS, status, VALUE, VALUE)                                                               \
    /* Address, length, in whole chunks: the host frees them, and they then read as zero. */       \
    OP(RELEASE, release, VALUE, VALUE)                                                             \
    OP(CLOSE, close, HANDLE)                                                                       \
    /* Data, offset. These four can also go by hypercall. */                                       \
    OP(READ, read, HANDLE, VECTOR, VALUE)                                                          \
    OP(WRITE, write, HANDLE, VECTOR, VALUE)                                                        \
    /* Data, MSG_ flags, and an optional struct hc_sender or destination sockaddr. */              \
    OP(RECEIVE, receive, HANDLE, VECTOR, VALUE, OUT)                                               \
    OP(SEND, send, HANDLE, VECTOR, VALUE, IN)                                                      \
    /* Gives the poll mask now. */                                                                 \
    OP(POLL, poll, HANDLE)                                                                         \
    /* A cookie turns edge-triggered HC_EVENT_READY on, and 0 off. Gives the poll mask now. */     \
    OP(WATCH, watch, HANDLE, VALUE)                                                                \
    /* Gives the bytes waiting to be read (FIONREAD), or with 1, to be sent (TIOCOUTQ). */         \
    OP(PENDING, pending, HANDLE, VALUE)                                                            \
    /* Fills struct hc_terminal. */                                                                \
    OP(TERMINAL_GET, terminal_get, HANDLE, OUT)                                                    \
    /* Sets the modes from struct hc_terminal; whether to discard unread input first. */           \
    OP(TERMINAL_SET, terminal_set, HANDLE, IN, VALUE)
// clang-format on

#define HC_OPS(OP) HC_CORE_OPS(OP) HC_FILE_OPS(OP) HC_NET_OPS(OP)

#define HC_OP_NUMBER(name, ...) HC_##name,
enum hc_op {
    HC_OPS(HC_OP_NUMBER) HC_OP_COUNT
};

enum hc_state {
    HC_SUBMITTED = 1,
    HC_DONE,
    HC_DEFERRED, /* The slot stays in use until HC_EVENT_DONE brings the result. */
};

/*
 * To wake a CPU, here and in `event_wake`: the guest stores its number plus one, fences, and looks
 * again, before every halt. The host publishes, fences, swaps in 0, and interrupts the CPU that it
 * found.
 */
struct hc_request {
    _Alignas(128) _Atomic uint32_t state;
    _Atomic uint32_t wake;
    int64_t result;
    uint64_t op;
    struct hc_span args[HC_MAX_ARGS];
};

enum hc_event_type {
    HC_EVENT_DONE,            /* id: slot; data: result. */
    HC_EVENT_READY,           /* id: poll mask; data: the cookie given to WATCH. */
    HC_EVENT_SIGNAL,          /* id: launch, or HC_EVERY_PROCESS; data: signal. */
    HC_EVENT_TERMINAL_SIGNAL, /* As above, raised by the terminal: for its foreground group. */
    HC_EVENT_LAUNCH,          /* LAUNCH has another program. */
    HC_EVENT_CLOCK,           /* Ask CLOCK again: the wall clock was set, or may have drifted. */
    HC_EVENT_FILES,           /* See abi_files.h. */
};

#define HC_EVERY_PROCESS UINT32_MAX

struct hc_event {
    uint32_t type;
    uint32_t id;
    uint64_t data;
    uint64_t round; /* For HC_EVENT_READY: the `poll_round` that found it. */
};

enum hc_boot_flag {
    HC_BOOT_TRACE = 1,
    HC_BOOT_HOST_NET = 2,
    HC_BOOT_EMULATED = 4, /* QEMU translates the guest's code, and misses the broker's writes. */
    HC_BOOT_NO_POLL = 8,  /* Cores are short: neither side spins for the other. */
};

/* Written by the host before the guest starts. */
struct hc_boot {
    uint64_t magic;
    uint32_t version;
    uint32_t vmm;
    uint32_t transports; /* All that the guest may use. It prefers the cheapest for each call. */
    uint32_t preferred;  /* One that must carry every call that it can, or 0. */
    uint32_t flags;
    uint32_t cpus;
    uint8_t seed[32];
    char hostname[72];
};

/* Written by the guest, for --stats. */
struct hc_counters {
    uint64_t hypercalls;
    uint64_t system_calls;
    uint64_t page_faults;
    uint64_t context_switches;
};

/* Written by the guest just before it stops the machine with a triple fault. */
struct hc_panic {
    char text[512];
    uint64_t backtrace[32]; /* Return addresses in the kernel image; ends at 0. */
};

/*
 * Queue indexes only count up; an entry is at its index modulo the size. To sleep, the broker
 * sets `broker_asleep`, fences and looks at `submit_head` again. The guest publishes, fences, swaps
 * in 0, and rings the doorbell if it was set. While the event queue is full the host holds back.
 */
struct hc_shared {
    struct hc_boot boot;

    _Alignas(64) _Atomic uint32_t submit_head;
    _Atomic uint32_t broker_asleep;
    uint8_t submitted[HC_SLOTS];

    _Alignas(64) _Atomic uint32_t event_head;
    _Alignas(64) _Atomic uint32_t event_tail;
    _Atomic uint32_t event_wake;
    /* Rises before each look for readiness, so an event of a later round than a call is newer. */
    _Alignas(64) _Atomic uint64_t poll_round;

    _Alignas(64) struct hc_counters counters;
    struct hc_request slots[HC_SLOTS];
    struct hc_event events[HC_EVENTS];
    struct hc_panic panic;
};

struct hc_clock {
    uint64_t wall_ns;
    uint64_t tsc_hz;
};

struct hc_sender {
    uint32_t flags; /* MSG_TRUNC */
    uint32_t length;
    uint8_t address[128];
};

struct hc_terminal {
    uint32_t input_modes, output_modes, control_modes, local_modes;
    uint8_t characters[20];
    uint16_t rows, columns, width, height;
};

enum hc_mount_kind {
    HC_MOUNT_SHARE, /* A host directory or a single file, by `handle`. */
    HC_MOUNT_TMPFS, /* With the permissions in `mode`. */
    HC_MOUNT_PROC,
    HC_MOUNT_SYS,
    HC_MOUNT_DEV,     /* With /dev/pts, /dev/shm and /dev/mqueue below it. */
    HC_MOUNT_SYMLINK, /* To the text. */
    HC_MOUNT_TEXT,    /* A file that holds the text. */
};

enum hc_mount_flag {
    HC_MOUNT_NO_EXEC = 1,
    HC_MOUNT_GIVES_OWNER = 2,   /* In a share, the guest gives each new file to whoever made it. */
    HC_MOUNT_MAKES_PARENTS = 4, /* In a share, it makes the directories that later mounts need. */
};

/*
 * The mount table is a run of these, parents first, the first being "/". The guest supplies
 * missing parent directories and mount points without changing any share.
 */
struct hc_mount {
    uint32_t size; /* With the strings, padded to a multiple of 8. */
    uint32_t kind;
    uint32_t handle;
    uint32_t read_only;
    uint32_t flags;
    uint32_t mode, uid, gid; /* Of a tmpfs's root. */
    uint64_t byte_limit;     /* The most that a tmpfs, or /dev, may hold; or 0. */
    char strings[];          /* The guest path and the text, each ended by NUL. */
};

/* A standard stream. Streams that share an open file description on the host share the handle. */
struct hc_stream {
    int32_t handle;      /* Negative: closed. */
    uint32_t type;       /* S_IFREG, S_IFIFO, ... */
    uint32_t open_flags; /* As F_GETFL gives them. */
    uint32_t is_terminal;
};

#define HC_LIMITS 16
#define HC_MAX_GROUPS 256

enum hc_launch_flag {
    HC_LAUNCH_SESSION = 1, /* It leads a session. Otherwise it is a job of process 1. */
    HC_LAUNCH_NO_NEW_PRIVILEGES = 2,
    HC_LAUNCH_LIST = 4, /* There is no program: the guest lists its processes on stdout. */
};

/* A program to start. The guest searches the PATH in its environment for a name with no slash. */
struct hc_launch {
    uint32_t id;
    uint32_t flags;
    uint32_t task_limit; /* The most threads that all programs together may have; or 0. */
    uint32_t uid, gid, umask;
    uint32_t group_count;
    uint32_t groups[HC_MAX_GROUPS];
    uint32_t argument_count, environment_count;
    uint32_t limits_given; /* Bit N: limits[N] replaces the guest's default. */
    uint64_t limits[HC_LIMITS][2];
    uint64_t capabilities; /* The bounding set, which root then holds. */
    uint64_t ambient_capabilities;
    uint64_t ignored_signals;
    struct hc_stream streams[3];
    char strings[]; /* Directory, program, arguments, environment: each ended by NUL. */
};
