/* Timers. Each belongs to the CPU that started it. */
#include "kernel/sched/sched.h"

static int compare(const struct timer *a, const struct timer *b)
{
    if (a->deadline != b->deadline)
        return a->deadline < b->deadline ? -1 : 1;
    return a < b ? -1 : a > b;
}

RB_GENERATE_STATIC(timer_tree, timer, node, compare)

/* Setting the hardware costs an exit, so it is only brought forward. Firing early is harmless. */
static void program(struct cpu *cpu, u64 deadline)
{
    if (deadline == TIME_MAX || (cpu->timer_programmed && cpu->timer_programmed <= deadline))
        return;
    u64 now = clock_monotonic();

    cpu->timer_programmed = deadline;
    if (deadline > now)
        arch_set_timer(deadline - now);
    else
        cpu_request(cpu, CPU_TIMER);
}

void timer_start(struct timer *timer, u64 deadline)
{
    timer_cancel(timer);
    timer->deadline = MIN(MAX(deadline, 1), TIME_MAX);
    timer->cpu = this_cpu();
    RB_INSERT(timer_tree, &timer->cpu->timers, timer);
    program(timer->cpu, timer->deadline);
}

void timer_cancel(struct timer *timer)
{
    if (timer->cpu)
        RB_REMOVE(timer_tree, &timer->cpu->timers, timer);
    timer->cpu = NULL;
}

void timer_interrupt(void)
{
    struct cpu *cpu = this_cpu();
    u64 now = clock_monotonic();
    struct timer *timer;

    /* Timers that start meanwhile leave the hardware to the end of this. */
    cpu->timer_programmed = 1;
    while ((timer = RB_MIN(timer_tree, &cpu->timers)) && timer->deadline <= now) {
        timer_cancel(timer);
        timer->expire(timer);
    }
    cpu->timer_programmed = 0;
    if (timer)
        program(cpu, timer->deadline);
}
