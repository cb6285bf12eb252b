/* All that the portable kernel asks of the machine. arch/ implements it. */
#pragma once

#include "kernel/base/base.h"
#include "kernel/base/boot_info.h"

#include "arch.h"

#include <asm/siginfo.h>
#include <linux/signal.h>

#define MAX_CPUS 64

struct cpu;
struct task;
struct signal_action;

/* Brings up the direct map, the boot CPU's timer and its interrupts, once pages can be allocated.
 */
void arch_init(const struct boot_info *boot);
/* Begins to start a CPU, which will call sched_run_idle. 0 or -ENOMEM. */
int arch_start_cpu(struct cpu *cpu);
void arch_interrupt_cpu(const struct cpu *cpu);
/* Takes one interrupt. Its handler only sets bits in the CPU's `requests`. */
void arch_halt(void);
/* Takes those that are pending, without waiting. */
void arch_take_interrupts(void);
/* Asks for CPU_TIMER in `delay` nanoseconds or sooner, in place of the last such request. */
void arch_set_timer(u64 delay);
/* Fills `addresses` with the callers of this function, and ends the list with 0. */
void arch_backtrace(u64 *addresses, size_t size);
_Noreturn void arch_stop_machine(void);
/* Writes one CPU's part of /proc/cpuinfo, and gives its length as snprintf does. */
int arch_describe_cpu(unsigned id, char *text, size_t size);
u64 arch_hardware_capabilities(void);

/* Gives the number of bytes that it could not copy. The user range is already checked. */
size_t arch_user_copy(void *to, const void *from, size_t length);

/* 0 or -ENOMEM. A new space maps the kernel alone. */
int arch_space_create(struct arch_space *space);
/* With NULL, the kernel's own tables. Either way this CPU forgets all user translations. */
void arch_space_load(const struct arch_space *space);
void arch_flush_page(u64 address);

/*
 * Gives `task` a stack on which it will call task_begin. With `parent`, which is the current task,
 * it has that one's user registers, but for a result of 0. 0 or -ENOMEM.
 */
int arch_task_create(struct task *task, struct task *parent);
void arch_task_destroy(struct task *task);
void arch_task_set_tls(struct task *task, u64 address);
/* Gives the current task the registers of a new program. */
void arch_task_reset(u64 entry, u64 stack);
void arch_switch(struct task *from, struct task *to);

/* Sends the program to a handler, with a frame below `stack_top`. 0 or -EFAULT. */
int arch_signal_enter(struct registers *registers, const struct signal_action *action,
                      const siginfo_t *info, u64 stack_top, u64 blocked, const stack_t *alternate);
/* Undoes that from the frame on the program's stack. 0 or -EFAULT. */
int arch_signal_return(struct registers *registers, u64 *blocked, stack_t *alternate);
size_t arch_signal_frame_size(void);

/* The vDSO's ELF image, in whole pages. It expects struct vdso_data in the page before it. */
extern const char vdso_start[], vdso_end[];

/* The ways to the host. The first finds the doorbell, and routes the host's interrupts. */
void arch_host_connect(void);
void arch_host_doorbell(void);
void arch_host_exit(u32 slot);
long arch_host_hypercall(u64 number, const u64 arguments[6]);
