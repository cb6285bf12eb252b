/*
 * Usage: PROGRAM [--picket] [--light] [CASE]...
 *        PROGRAM --helper NAME [ARG]...
 * Prints one verdict a case, then END. --helper also runs a single case without forking.
 */
#include "../abi.h"

#include <sys/auxv.h>
#include <sys/stat.h>

enum {
    WATCHDOG_SECONDS = 120,
    EXIT_SKIPPED = 77,
};

const char *test_program;
char **helper_arguments;

static struct test_case *cases;
static bool in_picket;
static bool light;
static volatile pid_t running_case;

void test_register(struct test_case *test)
{
    static struct test_case **last = &cases;

    *last = test;
    last = &test->next;
}

void skip(const char *reason)
{
    dprintf(STDERR_FILENO, "%s\n", reason);
    _exit(EXIT_SKIPPED);
}

static const struct test_case *case_find(const char *name)
{
    for (const struct test_case *test = cases; test; test = test->next)
        if (strcmp(test->name, name) == 0)
            return test;
    FAIL("no case is named %s", name);
}

static void watchdog_expire(int signal)
{
    static const char message[] = "timed out\n";

    (void)signal;
    kill(running_case, SIGKILL);
    (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
}

static int case_fork_and_wait(const struct test_case *test)
{
    char directory[] = "case.XXXXXX";
    int status;

    CHECK(mkdtemp(directory));
    running_case = OK(fork());
    if (running_case == 0) {
        signal(SIGALRM, SIG_DFL);
        OK(setpgid(0, 0));
        OK(chdir(directory));
        test->run();
        _exit(EXIT_SUCCESS);
    }
    alarm(WATCHDOG_SECONDS);
    OK(waitpid(running_case, &status, 0));
    alarm(0);
    kill(-running_case, SIGKILL);
    if (WIFSIGNALED(status))
        dprintf(STDERR_FILENO, "killed by signal %d\n", WTERMSIG(status));
    return status;
}

static const char *case_verdict(const struct test_case *test)
{
    if (test->heavy && light) {
        dprintf(STDERR_FILENO, "too heavy for the lab\n");
        return "SKIP";
    }

    int status = case_fork_and_wait(test);

    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
        return "SKIP";
    if (!test->known_failure || !in_picket)
        return status == 0 ? "PASS" : "FAIL";
    dprintf(STDERR_FILENO, "%s\n", status == 0 ? "no longer fails" : test->known_failure);
    return status == 0 ? "FAIL" : "KNOWN";
}

static bool case_fails(const struct test_case *test)
{
    const char *verdict = case_verdict(test);

    dprintf(STDOUT_FILENO, "%s %s\n", verdict, test->name);
    return strcmp(verdict, "FAIL") == 0;
}

/* Whatever started the tests may have left signals ignored or blocked. */
static void signals_reset(void)
{
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    OK(sigprocmask(SIG_SETMASK, &none, NULL));
}

int main(int argc, char **argv)
{
    bool failed = false;

    test_program = (const char *)getauxval(AT_EXECFN);
    if (argc > 2 && strcmp(argv[1], "--helper") == 0) {
        helper_arguments = argv + 3;
        case_find(argv[2])->run();
        return EXIT_SUCCESS;
    }
    if (test_program[0] != '/')
        test_program = realpath(test_program, NULL);
    for (argv++; *argv && **argv == '-'; argv++) {
        in_picket |= strcmp(*argv, "--picket") == 0;
        light |= strcmp(*argv, "--light") == 0;
    }
    signals_reset();
    signal(SIGALRM, watchdog_expire);
    umask(022);
    if (!*argv)
        for (const struct test_case *test = cases; test; test = test->next)
            failed |= !test->helper && case_fails(test);
    for (; *argv; argv++)
        failed |= case_fails(case_find(*argv));
    dprintf(STDOUT_FILENO, "END\n");
    return failed;
}
