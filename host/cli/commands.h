/* The commands. Each takes the words from its own name on, and gives an exit status. */
#pragma once

int command_run(int count, char **words);
int command_doctor(int count, char **words);

void print_help(void);
