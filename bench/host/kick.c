/* What an exit to the VMM and a kick of a vCPU cost, by each of the three ways to kick. */
#include "measure.h"
#include "tests/lab/tiny_vm.h"

#include <err.h>
#include <errno.h>
#include <linux/kvm_user_exit.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define EXITS 2000
#define KICKS 300
#define KICK_SIGNAL SIGUSR1

enum method {
    SIGNAL_MASK,
    IMMEDIATE_EXIT,
    USER_EXIT,
    METHODS
};

static const char *const method_names[] = {"Signal mask", "`immediate_exit`", "`KVM_USER_EXIT`"};

static enum method method;
static struct tiny_vm vm;
static sigset_t kick_set;
static pthread_t vcpu_thread;
static atomic_int kicks_seen;
static volatile uint64_t guest_progress;

static void guest_exit(void)
{
    for (;;)
        tiny_vm_yield();
}

static void guest_halt(void)
{
    for (;;)
        __asm__ volatile("hlt");
}

static void guest_spin(void)
{
    for (;;)
        guest_progress++;
}

static void on_kick_signal(int signal)
{
    (void)signal;
    vm.run->immediate_exit = 1;
}

static void create_vm(void (*guest_code)(void))
{
    /* The kernel's signal set, empty: nothing is blocked inside KVM_RUN. */
    const uint32_t run_mask[] = {sizeof(uint64_t), 0, 0};

    vm = tiny_vm_create(guest_code);
    vcpu_thread = pthread_self();
    pthread_sigmask(method == SIGNAL_MASK ? SIG_BLOCK : SIG_UNBLOCK, &kick_set, NULL);
    if (method == SIGNAL_MASK)
        MUST(ioctl(vm.vcpu, KVM_SET_SIGNAL_MASK, run_mask));
}

static double measure_exit(void)
{
    double start, cost;

    create_vm(guest_exit);
    tiny_vm_run(&vm);
    start = now_ns();
    for (int i = 0; i < EXITS; i++)
        tiny_vm_run(&vm);
    cost = (now_ns() - start) / EXITS;
    tiny_vm_destroy(&vm);
    return cost;
}

/* The time from a kick until the vCPU's thread has dealt with it, averaged. */
static void *kick_repeatedly(void *guest_code)
{
    static double total;

    total = 0;
    pin_to_cpu(sysconf(_SC_NPROCESSORS_ONLN) - 1);
    for (int i = 0; i < KICKS; i++) {
        uint64_t progress = guest_progress;
        double start;

        if (guest_code == guest_halt)
            usleep(500);
        while (guest_code == guest_spin && guest_progress == progress)
            continue;

        start = now_ns();
        if (method == USER_EXIT)
            MUST(ioctl(vm.vcpu, KVM_USER_EXIT, 0));
        else
            pthread_kill(vcpu_thread, KICK_SIGNAL);
        while (kicks_seen == i)
            sched_yield();
        total += (now_ns() - start) / KICKS;
    }
    return &total;
}

static double measure_kick(void (*guest_code)(void))
{
    pthread_t kicker;
    void *cost;

    create_vm(guest_code);
    kicks_seen = 0;
    pthread_create(&kicker, NULL, kick_repeatedly, guest_code);
    while (kicks_seen < KICKS) {
        if (ioctl(vm.vcpu, KVM_RUN, 0) == 0 || errno != EINTR)
            errx(1, "KVM_RUN ended without a kick");
        if (method == SIGNAL_MASK)
            MUST(sigwaitinfo(&kick_set, NULL));
        vm.run->immediate_exit = 0;
        kicks_seen++;
    }
    pthread_join(kicker, &cost);
    tiny_vm_destroy(&vm);
    return *(double *)cost;
}

int main(void)
{
    double exits[METHODS][ROUNDS], halted[METHODS][ROUNDS], running[METHODS][ROUNDS];
    /* On one CPU, a vCPU is never running while another thread kicks it. */
    int parallel = sysconf(_SC_NPROCESSORS_ONLN) > 1;

    sigemptyset(&kick_set);
    sigaddset(&kick_set, KICK_SIGNAL);
    signal(KICK_SIGNAL, on_kick_signal);
    pin_to_cpu(0);
    for (int round = 0; round < ROUNDS; round++) {
        for (method = 0; method < METHODS; method++) {
            exits[method][round] = measure_exit();
            halted[method][round] = measure_kick(guest_halt);
            running[method][round] = parallel ? measure_kick(guest_spin) : 0;
        }
    }

    puts("| Way to kick | Exit | Kick, halted | Kick, running |\n|---|--:|--:|--:|");
    for (method = 0; method < METHODS; method++) {
        printf("| %s | %.0f | %.0f ", method_names[method], median(exits[method]),
               median(halted[method]));
        printf(parallel ? "| %.0f |\n" : "| |\n", median(running[method]));
    }
    return 0;
}
