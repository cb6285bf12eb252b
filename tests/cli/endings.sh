#!/bin/bash
# runs: qemu-2 hypercall stock
# needs: busybox-static
# shellcheck disable=SC2317 # Runners are passed on as arguments.
source "$ROOT/tests/cli/common.sh"

test_exit_status() {
    assert_status 42 guest /bin/busybox sh -c 'exit 42'
    assert_status 139 guest /bin/busybox sh -c 'kill -SEGV $$'
}

test_background_processes_end_with_the_program() {
    assert_status 0 guest /bin/busybox sh -c 'while :; do :; done & sleep 1000 &'
}

test_timeout_ends_a_spinning_guest() {
    assert_times_out guest /bin/busybox sh -c \
        'trap "" TERM; echo ready; while :; do :; done & while :; do :; done'
}

test_timeout_ends_a_stopped_guest() {
    assert_times_out guest /bin/busybox sh -c 'echo ready; while :; do kill -STOP $$; done'
}

test_timeout_holds_when_nobody_reads() {
    mkfifo unread
    exec 3<>unread
    with_stderr_unread() { guest "$@" 2>unread; }
    run_with_limit with_stderr_unread /bin/busybox sh -c 'echo ready; yes >&2'
    assert_equal "$status" 124
}

test_signals_reach_the_program() {
    start_guest /bin/busybox sh -c 'trap "echo got it" USR1; echo ready; while :; do sleep 0.1; done'
    kill -USR1 "$picket_pid"
    wait_until grep -q 'got it' stdout
    kill -TERM "$picket_pid"
    assert_exits 143
}

test_ignored_signals_stay_ignored() {
    trap '' HUP
    assert_equal "$(guest /bin/busybox sh -c 'kill -HUP $$; echo alive')" alive
}

test_picket_stops_with_the_program() {
    start_guest /bin/busybox sh -c 'echo ready; kill -STOP $$; exit 7'
    wait_until is_stopped "$picket_pid"
    kill -CONT "$picket_pid"
    assert_exits 7
}

test_kernel_panic() {
    PICKET_KERNEL=$BUILD/picket-panic.elf assert_status 125 guest "$PROGRAMS/probe" system-call 184
    assert_match "$(<stderr)" '^picket: guest kernel panic: .+picket:   0x[0-9a-f]+ [a-z_]+\+0x'
}

run_cases "$@"
