/* Controlling terminals, and jobs in the foreground and background. */
#include "pty.h"

static void lead_session(void)
{
    OK(setsid());
    OK(ioctl(terminal, TIOCSCTTY, 0));
}

/* A case is a group's leader, and so cannot start a session itself. */
#define SESSION_TEST(id)                                \
    static void id(void);                               \
    TEST(id)                                            \
    {                                                   \
        open_pty();                                     \
        CHECK_EXITS(IN_CHILD(lead_session(); id()), 0); \
    }                                                   \
    static void id(void)

#define IN_BACKGROUND(...) IN_CHILD(OK(setpgid(0, 0)); __VA_ARGS__)

static void resume_in_foreground(pid_t job)
{
    signal(SIGTTOU, SIG_IGN);
    OK(tcsetpgrp(terminal, job));
    OK(kill(job, SIGCONT));
    CHECK_EXITS(job, 0);
    OK(tcsetpgrp(terminal, getpgrp()));
    signal(SIGTTOU, SIG_DFL);
}

TEST(session_leader_gains_a_terminal_by_opening_it)
{
    open_pty();
    CHECK_ERRNO(tcgetpgrp(terminal), ENOTTY);
    CHECK_ERRNO(ioctl(terminal, TIOCSCTTY, 0), EPERM);
    CHECK_EXITS(IN_CHILD({
                    OK(setsid());
                    CHECK_ERRNO(open("/dev/tty", O_RDWR), ENXIO);
                    OK(open(ptsname(master), O_RDWR));
                    CHECK_EQ(tcgetpgrp(master), getpid());
                    CHECK_EQ(tcgetsid(terminal), getpid());
                    put(OK(open("/dev/tty", O_RDWR)), "mine");
                }),
                0);
    expect_shown("mine");
    CHECK_EQ(tcgetpgrp(master), 0);
}

SESSION_TEST(terminal_belongs_to_one_session)
{
    CHECK_EXITS(IN_CHILD(OK(setsid()); CHECK_ERRNO(ioctl(terminal, TIOCSCTTY, 0), EPERM)), 0);
    CHECK_EXITS(IN_CHILD(OK(ioctl(terminal, TIOCNOTTY)); CHECK_ERRNO(open("/dev/tty", 0), ENXIO)),
                0);
    CHECK_ERRNO(tcsetpgrp(terminal, getppid()), EPERM);
    CHECK_ERRNO(tcsetpgrp(terminal, NO_SUCH_PID), ESRCH);
    block_signal(SIGHUP);
    OK(ioctl(terminal, TIOCNOTTY));
    CHECK(is_pending(SIGHUP));
    CHECK_ERRNO(tcgetpgrp(terminal), ENOTTY);
}

SESSION_TEST(keys_and_resizing_signal_the_foreground)
{
    const struct {
        const char *keys, *shown;
        int signal;
    } keys[] = {{"\3", "^C", SIGINT}, {"\34", "^\\", SIGQUIT}, {"\32", "^Z", SIGTSTP}};

    put(master, "dropped");
    expect_shown("dropped");
    for (size_t i = 0; i < COUNT(keys); i++) {
        block_signal(keys[i].signal);
        put(master, keys[i].keys);
        CHECK_EQ(take_signal(keys[i].signal).si_code, SI_KERNEL);
        expect_shown(keys[i].shown);
    }
    put(master, "\n");
    CHECK_STR(take(terminal), "\n");
    block_signal(SIGWINCH);
    OK(ioctl(master, TIOCSWINSZ, &(struct winsize){0}));
    CHECK(!is_pending(SIGWINCH));
    OK(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = 1}));
    CHECK(is_pending(SIGWINCH));
}

SESSION_TEST(background_reader_stops_until_it_is_in_front)
{
    char byte;

    put(master, "line\n");
    CHECK_EXITS(IN_BACKGROUND(block_signal(SIGTTIN); CHECK_ERRNO(read(terminal, &byte, 1), EIO)),
                0);
    pid_t job = IN_BACKGROUND(CHECK_STR(take(terminal), "line\n"));

    check_stops(job, SIGTTIN);
    resume_in_foreground(job);
}

SESSION_TEST(background_writer_stops_only_under_tostop)
{
    CHECK_EXITS(IN_BACKGROUND(put(terminal, "free")), 0);
    pid_t job = IN_BACKGROUND(CHANGE_MODES(modes.c_lflag |= TOSTOP));

    check_stops(job, SIGTTOU);
    resume_in_foreground(job);
    CHECK_EXITS(IN_BACKGROUND(signal(SIGTTOU, SIG_IGN); put(terminal, " ignoring")), 0);
    check_stops(job = IN_BACKGROUND(put(terminal, " resumed")), SIGTTOU);
    resume_in_foreground(job);
    expect_shown("free ignoring resumed");
}

SESSION_TEST(orphaned_background_group_gets_eio)
{
    char byte;
    pid_t job = IN_BACKGROUND(sleep_forever());

    OK(setpgid(job, job));
    OK(tcsetpgrp(terminal, job));
    CHECK_ERRNO(read(terminal, &byte, 1), EIO);
    put(master, "\3");
    CHECK_KILLED(job, SIGINT);
}

static atomic_int *stage;

static void await_hang_up(void)
{
    block_signal(SIGHUP);
    *stage = 1;
    take_signal(SIGHUP);
    *stage = 2;
}

TEST(hang_up_passes_from_the_leader_to_the_foreground)
{
    stage = map_shared(sizeof(*stage));
    open_pty();
    pid_t leader =
        IN_CHILD(OK(close(master)); lead_session(); spawn(await_hang_up); sleep_forever());

    WAIT_UNTIL(*stage == 1);
    OK(close(master));
    CHECK_KILLED(leader, SIGHUP);
    WAIT_UNTIL(*stage == 2);
}
