/* The static `true` that the start-up and exec rows run. */
int main(void)
{
    return 0;
}
