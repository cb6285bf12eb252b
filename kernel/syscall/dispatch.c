/* The ways into the kernel from a program, and the one way back. */
#include "kernel/syscall/dispatch.h"

#include "kernel/fs/process.h"
#include "kernel/host/io.h"
#include "kernel/mm/space.h"
#include "kernel/proc/lifecycle.h"
#include "kernel/signal/signal.h"
#include "kernel/syscall/entry.h"

#include <asm/unistd.h>
#include <stdatomic.h>

/* Linux's list of calls makes the table: those that no file defines stay null. */
#define SYSCALL_NAME(name) extern const struct syscall syscall_##name __attribute__((weak));
#include <syscall_names.h>
#undef SYSCALL_NAME

static const struct syscall_slot table[] = {
#define SYSCALL_NAME(name) [__NR_##name] = {&syscall_##name, #name},
#include <syscall_names.h>
};

bool tracing;

static void enter(struct cpu *cpu)
{
    atomic_store_explicit(&cpu->in_user, false, memory_order_release);
    kernel_lock();
    cpu_mark_time(cpu, true);
}

static void do_pending_work(struct registers *registers)
{
    do {
        cpu_serve_requests();
        if (memory_wants_relief)
            memory_relieve();
        if (this_cpu()->requests & CPU_RESCHEDULE)
            schedule();
        if (!signal_deliver(registers))
            task_exit(0);
    } while (this_cpu()->requests || task_is_signalled(current));
}

/* Whoever makes work for this CPU later sees `in_user`, under the lock, and interrupts it. */
static void leave(struct registers *registers, bool interrupted)
{
    struct cpu *cpu = this_cpu();

    if (host_events_are_polled && host_has_events())
        cpu_request(cpu, CPU_EVENTS);
    if (unlikely(interrupted || cpu->requests || memory_wants_relief ||
                 task_is_signalled(cpu->task))) {
        do_pending_work(registers);
        cpu = this_cpu();
    }
    cpu_mark_time(cpu, false);
    atomic_store_explicit(&cpu->in_user, true, memory_order_relaxed);
    kernel_unlock();
}

/* A call must not fail for want of memory that caches hold, nor blame a good address for it. */
static bool deserves_retry(long error, bool allocation_failed)
{
    if (error == -EFAULT)
        return current->copy_lacked_memory;
    /* A few pages can always be had: those of the code that makes the call. */
    return error == -ENOMEM && (allocation_failed || memory_is_short()) &&
           fs_reclaim(memory_usage.total / 8) >= memory_usage.reserve;
}

void kernel_syscall(struct registers *registers)
{
    u32 number = syscall_number(registers);
    const struct syscall_slot *slot = number < ARRAY_SIZE(table) ? &table[number] : NULL;
    const struct syscall *syscall = slot ? slot->syscall : NULL;
    struct cpu *cpu = this_cpu();
    struct task *task = cpu->task;
    long result = -ENOSYS;

    cpu->system_calls++;
    if (likely(syscall) && syscall->unlocked && likely(!tracing)) {
        syscall_set_result(registers, syscall->call(registers));
        return;
    }
    enter(cpu);
    counters->system_calls += cpu->system_calls;
    cpu->system_calls = 0;
    if (unlikely(memory_is_exhausted()))
        task_await_memory();
    task->copy_lacked_memory = false;
    unsigned failures = memory_failures;

    if (unlikely(tracing))
        result = syscall_trace(slot, registers);
    else if (likely(syscall))
        result = syscall->call(registers);
    /* After rt_sigreturn the result is only the interrupted code's register. */
    if (unlikely(result < 0) && in_syscall(registers) &&
        deserves_retry(result, memory_failures != failures))
        result = -ERESTARTNOINTR;
    if (!result_asks_restart(result))
        task->resumed_deadline = 0;
    syscall_set_result(registers, result);
    leave(registers, result_asks_restart(result));
}

void kernel_interrupted_user(struct registers *registers)
{
    enter(this_cpu());
    leave(registers, false);
}

void kernel_user_exception(struct registers *registers, const siginfo_t *info)
{
    enter(this_cpu());
    signal_force(info);
    leave(registers, false);
}

static int serve_fault(u64 address, int access)
{
    struct task *task = current;

    task->usage.faults++;
    counters->page_faults++;
    return task->space ? space_fault(task->space, address, access) : -EFAULT;
}

static siginfo_t signal_for_fault(int error)
{
    bool is_segv = error == -EFAULT || error == -EACCES;
    siginfo_t info = signal_from_kernel(is_segv ? SIGSEGV : SIGBUS);

    info.si_code = BUS_ADRERR;
    if (is_segv)
        info.si_code = error == -EFAULT ? SEGV_MAPERR : SEGV_ACCERR;
    return info;
}

void kernel_user_fault(struct registers *registers, u64 address, int access)
{
    enter(this_cpu());
    int error = serve_fault(address, access);

    /* Short of memory, the program faults again after memory_relieve. */
    if (error == -ENOMEM) {
        memory_wants_relief = true;
    } else if (error) {
        siginfo_t info = signal_for_fault(error);

        info.si_addr = (void *)address;
        signal_force(&info);
    }
    leave(registers, false);
}

bool kernel_copy_fault(u64 address, int access)
{
    int error = serve_fault(address, access);

    if (error == -ENOMEM) {
        current->copy_lacked_memory = true;
        memory_wants_relief = true;
    }
    return !error;
}

void task_begin(struct registers *registers)
{
    struct task *task = current;

    sched_finish_switch();
    if (task->set_tid)
        put_user(task->set_tid, task->pid->number);
    if (task->prologue)
        task->prologue(task->prologue_argument);
    leave(registers, false);
}
