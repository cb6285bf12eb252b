#include <stdio.h>
#include <string.h>

#include "host/cli/commands.h"
#include "host/oci/oci.h"
#include "host/util.h"

void print_help(void)
{
    fputs("Usage: picket run [OPTION]... [--] PROGRAM [ARG]...\n"
          "  or:  picket doctor\n"
          "  or:  picket [--root DIR] [--log FILE] [--systemd-cgroup] COMMAND [ARG]...\n"
          "Run a Linux program in a small virtual machine, say what this host offers,\n"
          "or serve podman or containerd as an OCI runtime.\n"
          "\n"
          "Options:\n"
          "  --dir HOST[:GUEST]   share a directory, writable\n"
          "  --ro HOST[:GUEST]    share it read-only\n"
          "  --root DIR           DIR is the guest's /, writable\n"
          "  --cwd DIR            start in this directory of the guest\n"
          "  --env NAME[=VALUE]   set a variable, or pass yours on\n"
          "  --net none|host      a private loopback (default), or the host's network\n"
          "  --publish [ADDR:]HOSTPORT:PORT\n"
          "                       pass connections to a guest's TCP port (ADDR: 127.0.0.1)\n"
          "  --memory SIZE        as 512M or 2G (default: half of the host's, at most 8G)\n"
          "  --cpus N             how many (default: all that you may use)\n"
          "  --timeout SECONDS    end the guest after this long\n"
          "  --vmm auto|kvm|qemu  the built-in VMM, or QEMU\n"
          "  --transport auto|hypercall|exit|ring\n"
          "                       how the guest calls the host\n"
          "  --hardened           refuse to start unless guest RAM is out of the direct map\n"
          "  --trace              print system calls\n"
          "  --stats              print counters at exit\n"
          "  --help               print this\n"
          "\n"
          "Commands of the OCI runtime:\n"
          "  create [--bundle DIR] [--pid-file FILE] [--console-socket PATH] ID\n"
          "                       prepare a container\n"
          "  start ID             run its program\n"
          "  exec [--cwd DIR] [--env NAME=VALUE] [--user UID[:GID]] ID PROGRAM [ARG]...\n"
          "                       run another program in it\n"
          "  kill [--all] ID [SIGNAL]\n"
          "                       signal its program, or all of its processes\n"
          "  pause ID             freeze it\n"
          "  resume ID            thaw it\n"
          "  delete [--force] ID  remove it\n"
          "  state ID             print its state\n"
          "  ps [--format json] ID\n"
          "                       list its processes\n"
          "  list [--format json] [--quiet]\n"
          "                       list the containers\n"
          "  features             print what the runtime supports\n"
          "\n"
          "The exit status is the program's, 128+N for signal N, 124 if it timed out,\n"
          "125 if picket failed, 126 if it cannot be executed and 127 if it is not found.\n"
          "\n"
          "Examples:\n"
          "  $ picket run python3 -c 'print(6 * 7)'\n"
          "  $ picket run --dir . --timeout 600 make test\n"
          "  $ picket run --ro . --publish 8080:80 busybox httpd -f\n"
          "  $ podman --runtime /usr/bin/picket run --rm IMAGE uname -a\n",
          stdout);
}

static int run_command(int count, char **words)
{
    if (count < 1)
        fail("no command was given; try 'picket --help'");
    if (strcmp(words[0], "run") == 0)
        return command_run(count, words);
    if (strcmp(words[0], "doctor") == 0)
        return command_doctor(count, words);
    if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0)
        print_help();
    else if (strcmp(words[0], "--version") == 0)
        puts("picket " PICKET_VERSION);
    else
        return oci_main(count + 1, words - 1);
    return 0;
}

int main(int count, char **words)
{
    int status = run_command(count - 1, words + 1);

    must(fflush(stdout), "write to stdout");
    return status;
}
