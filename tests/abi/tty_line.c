/* Ptys and the line discipline. */
#include "pty.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Types the keys, which must be echoed so and give this line. */
static void check_typing(const char *keys, const char *shown, const char *line)
{
    put(master, keys);
    expect_shown(shown);
    CHECK_STR(take(terminal), line);
}

TEST(master_reads_the_rest_and_then_eio)
{
    char byte;

    open_master(O_NONBLOCK);
    CHECK_ERRNO(read(master, &byte, 1), EAGAIN);
    CHECK_EQ(ready(master), POLLOUT);
    terminal = OK(open(ptsname(master), O_RDWR | O_NOCTTY));
    put(terminal, "bye\n");
    OK(close(terminal));
    OK(fcntl(master, F_SETFL, 0));
    expect_shown("bye\r\n");
    CHECK_ERRNO(read(master, &byte, 1), EIO);
    CHECK_EQ(ready(master), POLLOUT | POLLHUP);
    OK(open(ptsname(master), O_RDWR | O_NOCTTY));
    CHECK_EQ(ready(master), POLLOUT);
}

TEST(closing_the_master_hangs_up)
{
    struct termios modes;

    open_pty();
    put(master, "lost\n");
    OK(close(master));
    CHECK_EQ(ready(terminal), POLLIN | POLLOUT | POLLERR | POLLHUP);
    CHECK_STR(take(terminal), "");
    CHECK_ERRNO(write(terminal, "x", 1), EIO);
    CHECK_ERRNO(tcgetattr(terminal, &modes), EIO);
}

TEST(terminal_has_a_name_once_unlocked)
{
    struct stat status;

    master = OK(posix_openpt(O_RDWR | O_NOCTTY));
    CHECK_ERRNO(open(ptsname(master), O_RDWR | O_NOCTTY), EIO);
    OK(unlockpt(master));
    terminal = OK(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY));
    CHECK_STR(ttyname(terminal), ptsname(master));
    OK(fstat(terminal, &status));
    CHECK(S_ISCHR(status.st_mode) && major(status.st_rdev) == 136 && status.st_uid == geteuid());
    CHECK_ERRNO(lseek(terminal, 0, SEEK_SET), ESPIPE);
}

TEST(both_ends_share_modes_and_size)
{
    struct termios seen;
    struct winsize size;

    open_pty();
    OK(tcgetattr(master, &seen));
    CHECK_EQ(seen.c_iflag, ICRNL | IXON);
    CHECK_EQ(seen.c_oflag, OPOST | ONLCR);
    CHECK_EQ(seen.c_cflag, B38400 | CS8 | CREAD);
    CHECK_EQ(seen.c_lflag, ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN);
    CHANGE_MODES(cfsetospeed(&modes, B115200));
    OK(tcgetattr(master, &seen));
    CHECK_EQ(cfgetospeed(&seen), B115200);
    OK(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = 31, .ws_col = 97}));
    OK(ioctl(terminal, TIOCGWINSZ, &size));
    CHECK(size.ws_row == 31 && size.ws_col == 97);
}

TEST(input_comes_a_line_at_a_time)
{
    char byte;

    open_pty();
    put(master, "one\rtwo\4\4unfinished");
    expect_shown("one\r\ntwounfinished");
    CHECK_EQ(unread(terminal), 7);
    CHECK_EQ(read(terminal, &byte, 1), 1);
    CHECK_STR(take(terminal), "ne\n");
    CHECK_STR(take(terminal), "two");
    CHECK_STR(take(terminal), "");
    CHECK_EQ(ready(terminal), POLLOUT);
    CHANGE_MODES(modes.c_lflag &= ~ICANON);
    CHECK_STR(take(terminal), "unfinished");
}

TEST(editing)
{
    open_pty();
    check_typing("\177ab\177c\n", "ab\b \bc\r\n", "ac\n");
    check_typing("a bc \27d\n", "a bc \b \b\b \b\b \bd\r\n", "a d\n");
    check_typing("a\1\25b\n", "a^A\b \b\b \b\b \bb\r\n", "b\n");
    check_typing("abc\t\177\n", "abc\t\b\b\b\b\b\r\n", "abc\n");
    check_typing("\26\3\26\177\n", "^\b^C^\b^?\r\n", "\3\177\n");
    check_typing("ab\22c\n", "ab^R\r\nabc\r\n", "abc\n");
    CHANGE_MODES(modes.c_iflag |= IUTF8; modes.c_cc[VEOL] = ';');
    check_typing("a\303\251\177;", "a\303\251\b \b;", "a;");
}

TEST(other_ways_to_echo)
{
    open_pty();
    CHANGE_MODES(modes.c_lflag &= ~(ECHOE | ECHOKE));
    check_typing("ab\177\25c\n", "ab^?^U\r\nc\r\n", "c\n");
    CHANGE_MODES(modes.c_lflag |= ECHOPRT);
    check_typing("abc\177\177d\n", "abc\\cb/d\r\n", "ad\n");
    CHANGE_MODES(modes.c_lflag = ICANON | ECHONL);
    check_typing("secrex\177t\n", "\r\n", "secret\n");
}

TEST(overlong_line_is_cut_but_ends)
{
    char line[5001] = "";

    open_pty();
    CHANGE_MODES(modes.c_lflag &= ~ECHO);
    put(master, memset(line, 'x', sizeof(line) - 1));
    put(master, "\n");
    CHECK_STR(take(terminal) + 4094, "x\n");
}

TEST(input_and_output_conversions)
{
    open_pty();
    CHANGE_MODES(modes.c_iflag = IGNCR | ISTRIP; modes.c_oflag = OPOST | OCRNL | ONOCR | TAB3);
    check_typing("\341\r\t\n", "a       \n", "a\t\n");
    put(terminal, "b\r");
    expect_shown("b\n");
}

TEST(raw_mode_passes_every_byte)
{
    static char bytes[100000];

    open_pty();
    CHANGE_MODES(cfmakeraw(&modes));
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (char)(i * 7 + i / 256);
    for (int inward = 0; inward < 2; inward++) {
        pid_t writer = IN_CHILD(
            CHECK_EQ(write(inward ? master : terminal, bytes, sizeof(bytes)), sizeof(bytes)));
        char piece[3000];

        for (size_t at = 0, count; at < sizeof(bytes); at += count) {
            count = OK(read(inward ? terminal : master, piece, sizeof(piece)));
            CHECK(count && !memcmp(piece, bytes + at, count));
        }
        CHECK_EXITS(writer, 0);
    }
}

TEST(minimum_and_timeout)
{
    open_pty();
    CHANGE_MODES(modes.c_lflag &= ~ICANON; modes.c_cc[VMIN] = 0);
    CHECK_STR(take(terminal), "");
    CHANGE_MODES(modes.c_cc[VTIME] = 1);
    int64_t start = clock_ns(CLOCK_MONOTONIC);

    CHECK_STR(take(terminal), "");
    CHECK(clock_ns(CLOCK_MONOTONIC) - start >= 80 * MILLISECOND);
    CHANGE_MODES(modes.c_cc[VMIN] = 3);
    check_typing("a", "a", "a");
    CHANGE_MODES(modes.c_cc[VTIME] = 0);
    put(master, "ab");
    expect_shown("ab");
    CHECK_EQ(ready(terminal), POLLOUT);
    check_typing("\r", "\r\n", "ab\n");
}

TEST(flow_control_and_flushing)
{
    open_pty();
    OK(fcntl(terminal, F_SETFL, O_NONBLOCK));
    put(master, "\23");
    WAIT_UNTIL(!ready(terminal));
    CHECK_ERRNO(write(terminal, "x", 1), EAGAIN);
    put(master, "\21dropped\n");
    expect_shown("dropped\r\n");
    OK(tcflush(terminal, TCIFLUSH));
    CHECK_EQ(ready(terminal), POLLOUT);
    OK(tcflow(terminal, TCOOFF));
    CHECK_EQ(ready(terminal), 0);
    OK(tcflow(terminal, TCOON));
    OK(tcdrain(terminal));
    CHECK_EQ(ready(terminal), POLLOUT);
}

TEST(packet_mode_reports_events)
{
    char packet[8];

    open_pty();
    OK(ioctl(master, TIOCPKT, &(int){1}));
    OK(tcflush(terminal, TCIFLUSH));
    CHECK(ready(master) & POLLPRI);
    CHECK_EQ(read(master, packet, sizeof(packet)), 1);
    CHECK_EQ(packet[0], TIOCPKT_FLUSHREAD);
    put(terminal, "x");
    CHECK_EQ(read(master, packet, sizeof(packet)), 2);
    CHECK(packet[0] == TIOCPKT_DATA && packet[1] == 'x');
}

/* A line that is too long is dropped as fast as it comes, so the writer never has to wait. */
TEST(endless_typing_can_be_interrupted)
{
    const size_t size = GIB;
    char *zeros = OK(mmap(NULL, size, PROT_READ, ANONYMOUS | MAP_NORESERVE, -1, 0));

    open_pty();
    catch_signal(SIGUSR1, 0);
    pid_t child = IN_CHILD(CHECK_RANGE(write(master, zeros, size), 1, size - 1));

    expect_shown("^@");
    OK(kill(child, SIGUSR1));
    CHECK_EXITS(child, 0);
}
