/* Usage: udp_echo PORT. Sends each datagram on the loopback back. */
#include "workloads/workloads.h"

#include <netinet/in.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(EXIT_FAILURE, "usage: udp_echo PORT");

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(argv[1], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
    char byte;

    MUST(bind(fd, (struct sockaddr *)&address, size));
    for (;;) {
        MUST(recvfrom(fd, &byte, 1, 0, (struct sockaddr *)&address, &size));
        MUST(sendto(fd, &byte, 1, 0, (struct sockaddr *)&address, size));
    }
}
