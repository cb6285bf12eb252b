/*
 * marker TEXT MIB: writes TEXT into each page of that much new memory and prints "written".
 * At the next line of input it frees the memory and prints "freed", and it ends with its input.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: marker TEXT MIB");

    size_t size = strtoul(argv[2], NULL, 10) << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        err(1, "mmap");
    setlinebuf(stdout);
    for (size_t offset = 0; offset < size; offset += getpagesize())
        memcpy(memory + offset, argv[1], strlen(argv[1]));
    puts("written");
    if (getchar() == EOF)
        return 0;

    munmap(memory, size);
    puts("freed");
    while (getchar() != EOF)
        continue;
    return 0;
}
