#include "host/cli/values.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "host/util.h"

#define MAX_SECONDS 1e9
#define UNIT_STEP 1024

uint64_t parse_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    uint64_t value = strtoull(text, &end, 10);

    if (!isdigit((unsigned char)*text) || *end || value < least || value > most)
        fail("--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least, most,
             text);
    return value;
}

/* Digits with an optional fraction. Gives a negative number for anything else. */
static double parse_decimal(const char *text, const char **rest)
{
    char *end;
    double value = strtod(text, &end);

    *rest = end;
    return end > text && end == text + strspn(text, "0123456789.") ? value : -1;
}

uint64_t parse_memory(const char *option, const char *text)
{
    static const char units[] = "KMGT";
    const char *rest;
    double bytes = parse_decimal(text, &rest);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;

    for (const char *step = units; unit && step <= unit; step++)
        bytes *= UNIT_STEP;
    rest += unit != NULL;
    if (bytes < MIN_MEMORY || bytes > MAX_MEMORY ||
        (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
        fail("--%s takes a size from %lluM to %lluG, not '%s'", option, MIN_MEMORY / MIB,
             MAX_MEMORY / GIB, text);
    return whole_chunks((uint64_t)bytes);
}

uint64_t parse_seconds(const char *option, const char *text)
{
    const char *rest;
    double seconds = parse_decimal(text, &rest);

    if (seconds < 0 || *rest)
        fail("--%s takes a number of seconds, not '%s'", option, text);
    /* The shortest limit is still a limit. */
    return (uint64_t)(MIN(seconds, MAX_SECONDS) * NS_PER_SECOND) + (seconds > 0);
}

unsigned parse_choice(const char *option, const char *text, const char *choices)
{
    unsigned position = 0;

    for (const char *choice = choices; *choice; position++) {
        size_t length = strcspn(choice, "|");

        if (strlen(text) == length && strncmp(choice, text, length) == 0)
            return position;
        choice += length + (choice[length] != '\0');
    }
    fail("--%s takes %s, not '%s'", option, choices, text);
}

static bool parse_address(char *text, uint16_t port, struct config_publish *publish)
{
    struct sockaddr_in6 *six = (struct sockaddr_in6 *)&publish->address;
    struct sockaddr_in *four = (struct sockaddr_in *)&publish->address;
    size_t length = strlen(text);

    if (text[0] == '[' && text[length - 1] == ']') {
        text[length - 1] = '\0';
        text++;
    }
    if (strchr(text, ':')) {
        *six = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        publish->address_length = sizeof(*six);
        return inet_pton(AF_INET6, text, &six->sin6_addr) == 1;
    }
    *four = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    publish->address_length = sizeof(*four);
    return inet_pton(AF_INET, text, &four->sin_addr) == 1;
}

/* Cuts the last field off, and gives it as a port. */
static uint16_t take_port(const char *option, char *fields)
{
    char *colon = strrchr(fields, ':');

    *colon = '\0';
    return (uint16_t)parse_number(option, colon + 1, 1, UINT16_MAX);
}

struct config_publish parse_publish(const char *option, const char *text)
{
    const char *colon = strchr(text, ':');

    if (!colon)
        fail("--%s takes [ADDR:]HOSTPORT:PORT, not '%s'", option, text);
    char *fields = format_text("%s%s", strchr(colon + 1, ':') ? "" : "127.0.0.1:", text);
    struct config_publish publish = {.guest_port = take_port(option, fields)};
    uint16_t host_port = take_port(option, fields);

    if (!parse_address(fields, host_port, &publish))
        fail("--%s takes a numeric IP address, not '%s'", option, fields);
    free(fields);
    return publish;
}
