/* A pty, for the tests of terminals. Linux moves its bytes in the background, so reads must wait.
 */
#pragma once

#include "ready.h"

#include <termios.h>

static int master, terminal;

static inline void open_master(int flags)
{
    master = OK(posix_openpt(O_RDWR | O_NOCTTY | flags));
    OK(unlockpt(master));
}

static inline void open_pty(void)
{
    open_master(0);
    terminal = OK(open(ptsname(master), O_RDWR | O_NOCTTY));
}

/* The statements change `modes`. */
#define CHANGE_MODES(...)                         \
    do {                                          \
        struct termios modes;                     \
        OK(tcgetattr(terminal, &modes));          \
        __VA_ARGS__;                              \
        OK(tcsetattr(terminal, TCSANOW, &modes)); \
    } while (0)

/* The next bytes that the master reads must be these. */
static inline void expect_shown(const char *expected)
{
    char text[256] = "";

    for (size_t length = 0; length < strlen(expected) && !strncmp(text, expected, length);)
        length += OK(read(master, text + length, strlen(expected) - length));
    CHECK_STR(text, expected);
}
