/* Landlock, where the host has it. Where it does not, these do nothing. */
#pragma once

#include <stdbool.h>

enum landlock_use {
    LANDLOCK_READ,
    LANDLOCK_RUN,
    LANDLOCK_WRITE,
    LANDLOCK_DEVICE,
};

/* Starts a set of rules that allows no file. Unless `network`, it allows no TCP either. */
int landlock_begin(bool network);

/* Allows a file, or a directory and all beneath it. A path that does not exist is left out. */
void landlock_allow(int ruleset, int fd, bool is_directory, enum landlock_use use);
void landlock_allow_path(int ruleset, const char *path, enum landlock_use use);

/* Puts the rules in force for this thread and its future children, and closes them. */
void landlock_enforce(int ruleset);
