/* `picket run`: from the command line and the caller's state to a configuration. */
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/cli/commands.h"
#include "host/cli/values.h"
#include "host/cli/view.h"
#include "host/sandbox/sandbox.h"
#include "host/util.h"

#define STANDARD_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum option_code {
    OPTION_DIR = 1,
    OPTION_RO,
    OPTION_ROOT,
    OPTION_CWD,
    OPTION_ENV,
    OPTION_NET,
    OPTION_PUBLISH,
    OPTION_MEMORY,
    OPTION_CPUS,
    OPTION_TIMEOUT,
    OPTION_VMM,
    OPTION_TRANSPORT,
    OPTION_HARDENED,
    OPTION_TRACE,
    OPTION_STATS,
    OPTION_HELP = 'h',
};

static const struct option options[] = {
    {"dir", required_argument, NULL, OPTION_DIR},
    {"ro", required_argument, NULL, OPTION_RO},
    {"root", required_argument, NULL, OPTION_ROOT},
    {"cwd", required_argument, NULL, OPTION_CWD},
    {"env", required_argument, NULL, OPTION_ENV},
    {"net", required_argument, NULL, OPTION_NET},
    {"publish", required_argument, NULL, OPTION_PUBLISH},
    {"memory", required_argument, NULL, OPTION_MEMORY},
    {"cpus", required_argument, NULL, OPTION_CPUS},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"vmm", required_argument, NULL, OPTION_VMM},
    {"transport", required_argument, NULL, OPTION_TRANSPORT},
    {"hardened", no_argument, NULL, OPTION_HARDENED},
    {"trace", no_argument, NULL, OPTION_TRACE},
    {"stats", no_argument, NULL, OPTION_STATS},
    {"help", no_argument, NULL, OPTION_HELP},
    {0},
};

struct request {
    struct config config;
    const char *directory;
    char **environment;
    size_t environment_count;
};

/* Takes NAME=VALUE, in place of any earlier value. */
static void set_variable(struct request *request, char *setting)
{
    size_t prefix = strcspn(setting, "=") + 1, i = 0;

    while (i < request->environment_count && strncmp(request->environment[i], setting, prefix) != 0)
        i++;
    if (i == request->environment_count) {
        request->environment = resize(request->environment, i + 2, sizeof(char *));
        request->environment[++request->environment_count] = NULL;
    }
    request->environment[i] = setting;
}

static void inherit_variables(struct request *request)
{
    static const char *const prefixes[] = {"TERM=", "LANG=", "LC_", "TZ="};
    static char standard_path[] = STANDARD_PATH;

    set_variable(request, standard_path);
    for (char **setting = environ; *setting; setting++) {
        for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
            if (strncmp(*setting, prefixes[i], strlen(prefixes[i])) == 0)
                set_variable(request, *setting);
        }
    }
}

static void pass_variable(struct request *request, char *text)
{
    if (strcspn(text, "=") == 0)
        fail("--env takes NAME or NAME=VALUE, not '%s'", text);
    if (strchr(text, '='))
        set_variable(request, text);
    else if (getenv(text))
        set_variable(request, format_text("%s=%s", text, getenv(text)));
}

static void apply_option(struct request *request, const struct option *option, char *value)
{
    static const uint32_t transports[] = {0, HC_HYPERCALL, HC_EXIT, HC_RING};
    struct config *config = &request->config;
    const char *name = option->name;

    switch (option->val) {
    case OPTION_DIR:
    case OPTION_RO:
        view_share_option(config, value, option->val == OPTION_RO);
        break;
    case OPTION_ROOT:
        view_share(config, value, "/", false);
        break;
    case OPTION_CWD:
        request->directory = value;
        break;
    case OPTION_ENV:
        pass_variable(request, value);
        break;
    case OPTION_NET:
        config->host_net = parse_choice(name, value, "none|host");
        break;
    case OPTION_PUBLISH:
        config->publishes =
            resize(config->publishes, config->publish_count + 1, sizeof(*config->publishes));
        config->publishes[config->publish_count++] = parse_publish(name, value);
        break;
    case OPTION_MEMORY:
        config->memory = parse_memory(name, value);
        break;
    case OPTION_CPUS:
        config->cpus = (uint32_t)parse_number(name, value, 1, HC_MAX_CPUS);
        break;
    case OPTION_TIMEOUT:
        config->timeout_ns = parse_seconds(name, value);
        break;
    case OPTION_VMM:
        config->vmm = parse_choice(name, value, "auto|kvm|qemu");
        break;
    case OPTION_TRANSPORT:
        config->transport = transports[parse_choice(name, value, "auto|hypercall|exit|ring")];
        break;
    case OPTION_HARDENED:
        config->hardened = true;
        break;
    case OPTION_TRACE:
        config->trace = true;
        break;
    case OPTION_STATS:
        config->stats = true;
        break;
    }
}

/* Gives false if the caller asked for help. */
static bool parse_options(struct request *request, int count, char **words)
{
    for (;;) {
        const char *word = words[optind];
        int index, code = getopt_long(count, words, "+:h", options, &index);

        if (code == -1 || code == OPTION_HELP)
            return code == -1;
        if (code == ':')
            fail("%s needs a value", word);
        if (code == '?')
            fail("unknown option '%s'; try 'picket --help'", word);
        apply_option(request, &options[index], optarg);
    }
}

/* A user who is in more groups than the guest can hold keeps the first of them. */
static void inherit_groups(struct hc_launch *attributes)
{
    static gid_t groups[NGROUPS_MAX];
    long count = must(getgroups(NGROUPS_MAX, groups), "read your groups");

    attributes->group_count = (uint32_t)MIN(count, HC_MAX_GROUPS);
    memcpy(attributes->groups, groups, attributes->group_count * sizeof(*groups));
}

static void inherit_attributes(struct hc_launch *attributes)
{
    attributes->uid = geteuid();
    attributes->gid = getegid();
    inherit_groups(attributes);
    attributes->umask = umask(0);
    attributes->capabilities = UINT64_MAX;
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;

        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            attributes->ignored_signals |= 1ULL << (signal - 1);
    }
}

int command_run(int count, char **words)
{
    struct request request = {.config = config_defaults()};
    struct config *config = &request.config;

    inherit_variables(&request);
    if (!parse_options(&request, count, words)) {
        print_help();
        return 0;
    }
    if (optind == count)
        fail("no program was given; try 'picket --help'");
    struct config_process process = {
        .arguments = words + optind,
        .environment = request.environment,
    };

    view_add_defaults(config);
    process.directory = view_directory(config, request.directory);
    process.program = view_program(config, words[optind]);
    view_finish(config);
    inherit_attributes(&process.attributes);
    config->process = &process;
    sandbox_run(config);
}
