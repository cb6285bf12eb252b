/* User and group IDs, capabilities, and what they permit. */
#include "tools.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/auxv.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#define CHECK_IDS(call, real, effective, saved) \
    do {                                        \
        uid_t ids[3];                           \
        OK(call(&ids[0], &ids[1], &ids[2]));    \
        CHECK_EQ(ids[0], real);                 \
        CHECK_EQ(ids[1], effective);            \
        CHECK_EQ(ids[2], saved);                \
    } while (0)

static struct __user_cap_header_struct version_3 = {_LINUX_CAPABILITY_VERSION_3, 0};

static struct __user_cap_data_struct capabilities(void)
{
    struct __user_cap_data_struct sets[2];

    OK(syscall(SYS_capget, &version_3, sets));
    return sets[0];
}

static long set_capabilities(uint32_t effective, uint32_t permitted)
{
    struct __user_cap_data_struct sets[2] = {{effective, permitted, 0}};

    return syscall(SYS_capset, &version_3, sets);
}

TEST(ordinary_user_keeps_its_identity)
{
    drop_root();
    OK(setuid(getuid()));
    OK(setresgid(-1, getgid(), -1));
    CHECK_ERRNO(setuid(0), EPERM);
    CHECK_ERRNO(setgid(0), EPERM);
    CHECK_ERRNO(setreuid(-1, 0), EPERM);
    CHECK_ERRNO(setresuid(-1, -1, 0), EPERM);
    CHECK_ERRNO(setgroups(0, NULL), EPERM);
    CHECK_ERRNO(set_capabilities(1, 1), EPERM);
    CHECK_ERRNO(chroot("/"), EPERM);
    setfsuid(0);
    CHECK_EQ(setfsuid(-1), getuid());
}

TEST(root_setuid_sets_all_three)
{
    need_root();
    CHECK_ERRNO(setuid(-1), EINVAL);
    OK(setgid(60001));
    OK(setuid(60002));
    CHECK_IDS(getresgid, 60001, 60001, 60001);
    CHECK_IDS(getresuid, 60002, 60002, 60002);
    CHECK_EQ(capabilities().permitted, 0);
}

TEST(ids_may_be_swapped_without_privilege)
{
    need_root();
    OK(setresuid(60001, 60002, 60003));
    OK(setuid(60003));
    CHECK_IDS(getresuid, 60001, 60003, 60003);
    OK(setreuid(-1, 60001));
    CHECK_IDS(getresuid, 60001, 60001, 60003);
    CHECK_ERRNO(setreuid(60003, -1), EPERM);
    OK(setreuid(60001, 60001));
    CHECK_IDS(getresuid, 60001, 60001, 60001);
}

TEST(effective_id_switches_capabilities_and_the_file_system_id)
{
    need_root();
    OK(seteuid(60001));
    CHECK(capabilities().effective == 0 && capabilities().permitted != 0);
    CHECK_EQ(setfsuid(-1), 60001);
    OK(seteuid(0));
    CHECK_EQ(capabilities().effective, capabilities().permitted);
}

TEST(keepcaps_keeps_the_permitted_set)
{
    need_root();
    OK(prctl(PR_SET_KEEPCAPS, 1));
    OK(setuid(60001));
    CHECK_EQ(capabilities().effective, 0);
    CHECK_ERRNO(setuid(0), EPERM);
    OK(set_capabilities(1 << CAP_SETUID, 1 << CAP_SETUID));
    OK(setuid(0));
}

TEST(capget_names_its_version)
{
    struct __user_cap_header_struct header = {0};
    struct __user_cap_data_struct sets[2];

    CHECK_ERRNO(syscall(SYS_capget, &header, sets), EINVAL);
    CHECK_EQ(header.version, _LINUX_CAPABILITY_VERSION_3);
    header.pid = NO_SUCH_PID;
    CHECK_ERRNO(syscall(SYS_capget, &header, sets), ESRCH);
}

TEST(bounding_set_only_shrinks)
{
    need_root();
    CHECK_EQ(prctl(PR_CAPBSET_READ, CAP_CHOWN), 1);
    OK(prctl(PR_CAPBSET_DROP, CAP_CHOWN));
    CHECK_EQ(prctl(PR_CAPBSET_READ, CAP_CHOWN), 0);
    CHECK_ERRNO(prctl(PR_CAPBSET_READ, 200), EINVAL);
}

TEST(supplementary_groups_come_back_sorted)
{
    gid_t groups[4] = {30, 10, 20};

    need_root();
    OK(setgroups(3, groups));
    CHECK_EQ(getgroups(0, NULL), 3);
    CHECK_ERRNO(getgroups(2, groups), EINVAL);
    CHECK_EQ(getgroups(4, groups), 3);
    CHECK(groups[0] == 10 && groups[1] == 20 && groups[2] == 30);
    CHECK_ERRNO(syscall(SYS_setgroups, 65537, groups), EINVAL);
}

static void become_nobody_alone(void)
{
    OK(syscall(SYS_setuid, NOBODY));
    CHECK_EQ(getuid(), NOBODY);
}

TEST(credentials_belong_to_the_thread)
{
    struct thread thread;

    need_root();
    thread_start(&thread, become_nobody_alone);
    thread_join(&thread);
    CHECK_EQ(getuid(), 0);
}

TEST(signals_need_a_matching_user)
{
    need_root();

    pid_t roots = spawn(sleep_forever);

    drop_root();
    CHECK_ERRNO(kill(roots, SIGTERM), EPERM);
    CHECK_ERRNO(kill(roots, 0), EPERM);
    OK(kill(-1, 0));
    OK(kill(roots, SIGCONT));
    CHECK_ERRNO(setpriority(PRIO_PROCESS, roots, 19), EPERM);
    CHECK_ERRNO(prlimit(roots, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL), EPERM);
}

HELPER(check_saved_id)
{
    CHECK_IDS(getresuid, 60001, 0, 0);
    CHECK_EQ(getauxval(AT_SECURE), 1);
}

TEST(exec_saves_the_effective_id)
{
    need_root();
    OK(setresuid(60001, 0, 60002));
    exec_helper("check_saved_id", NULL);
}

TEST(minus_one_is_no_group)
{
    need_root();
    CHECK_ERRNO(setgroups(2, (gid_t[]){10, -1}), EINVAL);
}

HELPER(may_only_kill)
{
    CHECK_EQ(capabilities().permitted, 1 << CAP_KILL);
    CHECK_EQ(capabilities().effective, 1 << CAP_KILL);
}

TEST(no_new_privileges_keeps_root_from_regaining_capabilities)
{
    const char *const arguments[] = {test_program, "--helper", "may_only_kill", NULL};

    need_root();
    /* Without its capabilities, root may not reach the program by its path. */
    int program = OK(open(test_program, O_RDONLY));

    OK(set_capabilities(0, 1 << CAP_KILL));
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(syscall(SYS_execveat, program, "", arguments, environ, AT_EMPTY_PATH));
}
