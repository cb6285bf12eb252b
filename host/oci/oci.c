/* The command line: options for all commands, a command, its options, and its operands. */
#include "host/oci/oci.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/oci/commands.h"
#include "host/oci/system.h"
#include "host/util.h"

/* A capital is a code with no short option. */
static const struct option options[] = {
    {"root", required_argument, NULL, 'R'},
    {"log", required_argument, NULL, 'L'},
    {"log-format", required_argument, NULL, 'F'},
    {"systemd-cgroup", no_argument, NULL, 'S'},
    {"debug", no_argument, NULL, 'D'},
    {"rootless", required_argument, NULL, 'D'},
    {"bundle", required_argument, NULL, 'b'},
    {"pid-file", required_argument, NULL, 'P'},
    {"console-socket", required_argument, NULL, 'C'},
    {"preserve-fds", required_argument, NULL, 'K'},
    {"no-pivot", no_argument, NULL, 'N'},
    {"no-new-keyring", no_argument, NULL, 'N'},
    {"all", no_argument, NULL, 'a'},
    {"force", no_argument, NULL, 'f'},
    {"format", required_argument, NULL, 'O'},
    {"quiet", no_argument, NULL, 'q'},
    {"process", required_argument, NULL, 'p'},
    {"cwd", required_argument, NULL, 'W'},
    {"env", required_argument, NULL, 'e'},
    {"user", required_argument, NULL, 'u'},
    {"detach", no_argument, NULL, 'd'},
    {"tty", no_argument, NULL, 't'},
    {0},
};

#define SHORT_OPTIONS ":b:afqp:e:u:dt"
#define COMMON_OPTIONS "RLFSD"

static const struct verb {
    const char *name;
    int (*run)(const struct request *request);
    const char *option_codes;
    int least_operands, most_operands;
} verbs[] = {
    {"create", oci_create, "bPCKN", 1, 1},
    {"start", oci_start, "", 1, 1},
    {"state", oci_state, "", 1, 1},
    {"kill", oci_kill, "a", 1, 2},
    {"pause", oci_pause, "", 1, 1},
    {"resume", oci_resume, "", 1, 1},
    {"delete", oci_delete, "f", 1, 1},
    {"exec", oci_exec, "PCKpWeudt", 1, INT_MAX},
    {"ps", oci_ps, "O", 1, 1},
    {"list", oci_list, "Oq", 0, 0},
    {"features", oci_features, "", 0, 0},
};

static const char *log_path;
static bool logs_json;

/* Engines read a failed command's reason from here. */
static void log_report(const char *text)
{
    struct json_object *entry = json_object_new_object();
    FILE *log = fopen(log_path, "ae");

    object_add_text(entry, "level", "error");
    object_add_text(entry, "msg", text);
    object_add_text(entry, "time", time_now());
    if (log && logs_json)
        fprintf(log, "%s\n", json_object_to_json_string_ext(entry, JSON_C_TO_STRING_NOSLASHESCAPE));
    else if (log)
        fprintf(log, "time=\"%s\" level=error msg=%s\n", time_now(),
                json_object_to_json_string_ext(json_object_object_get(entry, "msg"),
                                               JSON_C_TO_STRING_NOSLASHESCAPE));
    if (log)
        fclose(log);
    json_object_put(entry);
}

static bool asks_for_json(const char *option, const char *value, const char *other)
{
    if (strcmp(value, "json") != 0 && strcmp(value, other) != 0)
        fail("%s takes %s|json, not '%s'", option, other, value);
    return strcmp(value, "json") == 0;
}

static void apply_option(struct request *request, int code, const char *value)
{
    const char **const texts[CHAR_MAX] = {
        ['R'] = &request->root,           ['L'] = &log_path,
        ['b'] = &request->bundle,         ['P'] = &request->pid_file,
        ['C'] = &request->console_socket, ['p'] = &request->process_file,
        ['W'] = &request->directory,      ['u'] = &request->user,
    };
    bool *const flags[CHAR_MAX] = {
        ['S'] = &request->systemd_cgroup, ['a'] = &request->all,    ['f'] = &request->force,
        ['q'] = &request->quiet,          ['d'] = &request->detach, ['t'] = &request->terminal,
    };

    if (texts[code])
        *texts[code] = *value ? value : *texts[code];
    else if (flags[code])
        *flags[code] = true;
    else if (code == 'F')
        logs_json = asks_for_json("--log-format", value, "text");
    else if (code == 'O')
        request->json = asks_for_json("--format", value, "table");
    else if (code == 'e')
        json_object_array_add(request->environment, json_object_new_string(value));
    else if (code == 'K' && strcmp(value, "0") != 0)
        fail("--preserve-fds is not supported: a guest gets only the standard streams");
    report_observer = log_path ? log_report : NULL;
}

/* Gives the position of the first operand. Unless `in_order`, options may follow operands. */
static int parse_options(struct request *request, int count, char **words, const char *codes,
                         bool in_order)
{
    optind = 0;
    for (;;) {
        int index = -1;
        int code = getopt_long(count, words, in_order ? "+" SHORT_OPTIONS : SHORT_OPTIONS, options,
                               &index);

        if (code == -1)
            return optind;
        if (code == ':')
            fail("%s needs a value", words[optind - 1]);
        if (code == '?')
            fail("unknown option '%s'; try 'picket --help'",
                 optopt ? format_text("-%c", optopt) : words[optind - 1]);
        if (!strchr(COMMON_OPTIONS, code) && !strchr(codes, code))
            fail("%s has no option %s", basename(words[0]),
                 index < 0 ? format_text("-%c", code) : format_text("--%s", options[index].name));
        apply_option(request, code, optarg ?: "");
    }
}

static const struct verb *find_verb(const char *name)
{
    if (!name)
        fail("no command was given; try 'picket --help'");
    for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
        if (strcmp(verbs[i].name, name) == 0)
            return &verbs[i];
    }
    if (strcmp(name, "run") == 0)
        fail("run takes its options after it; for a bundle, use create and start");
    fail("unknown command '%s'; try 'picket --help'", name);
}

static const char *default_root(void)
{
    const char *own = getenv("XDG_RUNTIME_DIR");

    return own && *own && !is_machine_root() ? format_text("%s/picket", own) : "/run/picket";
}

/* Otherwise a socket or a lock of ours could be taken for one of the program's streams. */
static void fill_closed_streams(void)
{
    int fd;

    while ((fd = (int)must(open("/dev/null", O_RDWR), "open /dev/null")) <= STDERR_FILENO)
        continue;
    close(fd);
}

int oci_main(int count, char **words)
{
    struct request request = {
        .root = default_root(), .bundle = ".", .environment = json_object_new_array()};
    int position = parse_options(&request, count, words, "", true);
    const struct verb *verb = find_verb(words[position]);

    position += parse_options(&request, count - position, words + position, verb->option_codes,
                              verb->run == oci_exec);
    if (count - position < verb->least_operands)
        fail("%s needs a container's ID", verb->name);
    if (count - position > verb->most_operands)
        fail("%s does not take '%s'", verb->name, words[position + verb->most_operands]);
    request.operands = words + position;
    fill_closed_streams();
    /* An ignored SIGCHLD would take the statuses of hooks away. */
    signal(SIGCHLD, SIG_DFL);
    return verb->run(&request);
}
