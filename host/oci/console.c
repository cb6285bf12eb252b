#include "host/oci/console.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "host/oci/system.h"
#include "host/util.h"

#define MASTER_PATH "/dev/ptmx"

int console_create(struct field process, const char *socket_path)
{
    struct field terminal = field_get(process, "terminal");

    if (field_flag(terminal) != (socket_path != NULL))
        field_fail(terminal, socket_path ? "must be true with --console-socket"
                                         : "is true, which needs --console-socket");
    if (!socket_path)
        return -1;
    struct winsize size = {
        .ws_row = field_number_or(field_get(process, "consoleSize.height"), 0, UINT16_MAX),
        .ws_col = field_number_or(field_get(process, "consoleSize.width"), 0, UINT16_MAX),
    };
    int master = (int)must(open(MASTER_PATH, O_RDWR | O_NOCTTY | O_CLOEXEC), "open " MASTER_PATH);

    must(unlockpt(master), "unlock a terminal");
    must(ioctl(master, TIOCSWINSZ, &size), "size a terminal");
    int slave =
        (int)must(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal");
    int socket = socket_connect(socket_path);

    if (socket < 0 || send_with_fds(socket, MASTER_PATH, strlen(MASTER_PATH), &master, 1) < 0)
        fail("cannot send the terminal to %s: %s", socket_path, strerror(errno));
    close(socket);
    close(master);
    return slave;
}

void console_detach(int slave)
{
    must(setsid(), "start a session");
    if (slave < 0)
        return;
    must(ioctl(slave, TIOCSCTTY, 0), "take control of the terminal");
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        must(dup2(slave, fd), "use the terminal");
}
