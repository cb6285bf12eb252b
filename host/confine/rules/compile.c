/* Prints the C source of the filters that filters.h declares. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/confine/filters.h"
#include "host/confine/rules/rules.h"

#define BINARY_TREE 2

static void check(int error)
{
    if (error)
        errx(1, "libseccomp: %s", strerror(-error));
}

static scmp_filter_ctx begin(uint32_t default_action)
{
    scmp_filter_ctx filter = seccomp_init(default_action);

    check(filter ? 0 : -ENOMEM);
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE));
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    return filter;
}

static void add(scmp_filter_ctx filter, uint32_t action, const struct rule *rules)
{
    for (const struct rule *rule = rules; rule->call != __NR_SCMP_ERROR; rule++) {
        unsigned count = 0;

        while (count < MAX_CHECKS && rule->checks[count].op)
            count++;
        check(seccomp_rule_add_array(filter, action, rule->call, count, rule->checks));
    }
}

static void print(scmp_filter_ctx filter, enum filter_name name)
{
    FILE *program = tmpfile();
    struct sock_filter step;
    unsigned count = 0;

    if (!program)
        err(1, "tmpfile");
    check(seccomp_export_bpf(filter, fileno(program)));
    rewind(program);
    printf("[%d] = {.filter = (struct sock_filter[]){\n", name);
    for (; fread(&step, sizeof(step), 1, program) == 1; count++)
        printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
    printf("}, .len = %u},\n", count);
    fclose(program);
    seccomp_release(filter);
}

static void print_broker(enum filter_name name)
{
    scmp_filter_ctx filter = begin(SCMP_ACT_TRAP);

    add(filter, SCMP_ACT_ALLOW, broker_rules);
    add(filter, SCMP_ACT_ERRNO(ENOSYS), broker_declined_rules);
    if (name != FILTER_BROKER)
        add(filter, SCMP_ACT_ALLOW, connection_rules);
    if (name == FILTER_BROKER_HOST_NET)
        add(filter, SCMP_ACT_ALLOW, host_net_rules);
    print(filter, name);
}

int main(void)
{
    scmp_filter_ctx qemu = begin(SCMP_ACT_ALLOW);

    puts("#include \"host/confine/filters.h\"\nconst struct sock_fprog filters[] = {");
    print_broker(FILTER_BROKER);
    print_broker(FILTER_BROKER_PUBLISH);
    print_broker(FILTER_BROKER_HOST_NET);
    add(qemu, SCMP_ACT_ERRNO(EPERM), qemu_denied_rules);
    print(qemu, FILTER_QEMU);
    puts("};");
    return 0;
}
