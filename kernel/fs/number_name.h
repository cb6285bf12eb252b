/* Names that are numbers, as in /proc and /dev/pts. */
#pragma once

#define NUMBER_NAME_SIZE 12
/* The decimal name of a number. It lasts until the end of the enclosing block. */
#define NUMBER_NAME(number) number_to_name((char[NUMBER_NAME_SIZE]){0}, (unsigned)(number))
const char *number_to_name(char name[NUMBER_NAME_SIZE], unsigned number);
/* -1 unless it is exactly such a name. */
int name_to_number(const char *name);
