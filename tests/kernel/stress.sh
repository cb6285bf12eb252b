#!/bin/bash
# runs: qemu-2
# needs: stress-ng
# timeout: 3600
source "$ROOT/tests/lib.sh"

stressors=(
    fork vfork clone pthread exec wait zombie kill session
    vm mmap mremap mprotect madvise malloc brk stack fault shm shm-sysv
    signal sigq sigfpe sigsegv sigsuspend sigpipe sigrt timer itimer
    futex mutex sem sem-sysv msg mq
    pipe fifo eventfd epoll poll
    open dup dir dentry rename link symlink hdd fallocate flock lockf sendfile splice
    sock sockpair udp
)

# Every stressor runs at once for each of the rounds; the memory in use must not grow between them.
# Status 3 is for want of resources, but sem and mutex also give it if their time ends as they start.
test_stress_ng_verifies_without_growth() {
    # At their default sizes these can together want more than the guest has.
    local options=(--{vm,mmap,mremap,hdd,fallocate}-bytes=64M --shm-bytes=2M --malloc-max=4096) name
    for name in "${stressors[@]}"; do
        options+=("--$name" 1)
    done
    # shellcheck disable=SC2016 # For the guest's shell.
    guest --memory 2G --cwd /tmp sh -c '
        for round in 1 2 3; do
            stress-ng "$@" >log 2>&1
            status=$?
            cat log >&2
            [ $status != 3 ] || grep "aborted early" log | grep -qvE "[(](sem|mutex)[)]" || status=0
            [ $status = 0 ] || exit $status
            awk "/^Mem(Total|Available)/ { used = \$2 - used } END { print -used }" /proc/meminfo
        done' sh --verify --timeout "$((${STRESS_SECONDS:-6} / 3))" "${options[@]}" >used
    mapfile -t used <used
    ((used[2] - used[0] < 8192)) || fail "KiB in use after each round: ${used[*]}"
}

run_cases "$@"
