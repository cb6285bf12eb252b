/* Prints its arguments and environment. With "fill MEBIBYTES", checks that much memory instead. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fill(size_t bytes)
{
    volatile size_t *words = calloc(1, bytes);
    size_t count = bytes / sizeof *words, wrong = 0;

    if (!words)
        return 1;
    for (size_t i = 0; i < count; i++) {
        wrong += words[i] != 0;
        words[i] = i;
    }
    for (size_t i = 0; i < count; i++)
        wrong += words[i] != i;
    free((void *)words);
    puts(wrong ? "damaged" : "intact");
    return 0;
}

int main(int count, char **arguments)
{
    if (count == 3 && !strcmp(arguments[1], "fill"))
        return fill(strtoul(arguments[2], NULL, 0) << 20);
    for (int i = 0; i < count; i++)
        printf("[%s]", arguments[i]);
    putchar('\n');
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    return 0;
}
