#!/bin/bash
# runs: qemu-1 hypercall
# needs: busybox-static
source "$ROOT/tests/cli/common.sh"

test_closed_reader_gives_sigpipe() {
    set +o pipefail
    guest /bin/busybox yes | head -1 >first
    assert_equal "${PIPESTATUS[0]} $(<first)" '141 y'
}

test_closed_reader_gives_epipe_if_that_is_ignored() {
    guest /bin/busybox sh -c 'trap "" PIPE; while echo y; do :; done; echo ended >&2' 2>errors | head -1
    assert_match "$(<errors)" 'Broken pipe.*ended'
}

test_stdin_is_not_read_ahead() {
    first_then_rest() { guest /bin/busybox dd bs=2 count=1 status=none && echo -n '|' && cat; }
    echo abcdef >file
    assert_equal "$(first_then_rest <file)" 'ab|cdef'
    assert_equal "$(echo abcdef | first_then_rest)" 'ab|cdef'
}

test_files_keep_their_position() {
    { echo 1; guest /bin/busybox sh -c 'echo 2; echo 3 >&2; echo 4'; echo 5; } >file 2>&1
    guest /bin/busybox echo 6 >>file
    assert_equal "$(xargs <file)" '1 2 3 4 5 6'
}

test_closed_streams_stay_closed() {
    assert_status 1 guest /bin/busybox cat <&-
    assert_match "$(<stderr)" 'Bad file descriptor'
    guest /bin/busybox true <&- >&- 2>&-
}

test_closing_stdout_is_seen_at_once() {
    mkfifo output
    "${picket_run[@]}" /bin/busybox sh -c 'echo last; exec >&-; sleep 1000' >output &
    assert_equal "$(<output)" last
}

test_waiting_for_stdin_stalls_nothing_else() {
    mkfifo input
    exec 3<>input
    start_guest /bin/busybox sh -c '(sleep 0.1; echo ready) & exec /usr/bin/head -1' <input
    assert_equal $(($(sed -n 's/^flags:\s*//p' "/proc/$picket_pid/fdinfo/0") & 04000)) 0 # O_NONBLOCK
    echo line >&3
    assert_exits 0
    assert_equal "$(xargs <stdout)" 'ready line'
}

test_named_fifos() {
    mkfifo input output
    head -c 300000 /bin/busybox >data
    cat data >input &
    guest /bin/busybox cat <input >output &
    cmp data output
}

test_inherited_socket() {
    head -c 1000000 /bin/busybox >data
    "$PROGRAMS/probe" over-socket "${picket_run[@]}" /bin/busybox cat <data >copy
    cmp data copy
}

test_devices() {
    assert_equal "$(guest /bin/busybox head -c 100000 </dev/zero | wc -c)" 100000
    assert_status 0 guest /bin/busybox cat </dev/null
    ! guest /bin/busybox cat /bin/busybox >/dev/full 2>errors || fail 'wrote to /dev/full'
    assert_match "$(<errors)" 'No space left'
}

run_cases "$@"
