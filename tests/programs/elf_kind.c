/* Linked in each way that a program can be. Checks its own segments, and exits with 42. */
#include <math.h>
#include <stdlib.h>

static __thread int thread_data = 30;
static int data = 10;
static int *volatile relocated = &data;
static volatile char zeroed[100000];

int main(int argc, char **argv)
{
    for (size_t i = 0; i < sizeof(zeroed); i++)
        if (zeroed[i])
            return EXIT_FAILURE;
    thread_data += *relocated;
    return thread_data + (int)lround(cbrt(8.0 * argc));
}
