#!/bin/bash
# A guest that runs out of something refuses, or kills its largest process, and carries on.
# runs: qemu-1 qemu-2 exit
source "$ROOT/tests/lib.sh"

# check_exhaustion RESOURCE OUTCOMES
check_exhaustion() {
    assert_status 0 guest --timeout 120 --memory 48M "$PROGRAMS/exhaust" "$1"
    assert_match "$(<stdout)" "^($2)\$"
    [[ $(<stdout) != KILL ]] || assert_match "$(<stderr)" '[Oo]ut of memory.*exhaust'
}

test_private_memory() {
    check_exhaustion memory 'KILL|ENOMEM'
}

test_shared_memory() {
    check_exhaustion shared 'KILL|ENOMEM'
}

test_page_tables() {
    check_exhaustion tables 'KILL|ENOMEM'
}

test_mappings() {
    check_exhaustion mappings 'KILL|ENOMEM'
}

test_processes() {
    check_exhaustion processes 'KILL|ENOMEM|EAGAIN'
}

test_threads() {
    check_exhaustion threads 'KILL|EAGAIN'
}

test_pipes() {
    check_exhaustion pipes 'KILL|ENOMEM|EMFILE|ENFILE'
}

test_queued_signals() {
    check_exhaustion signals 'KILL|EAGAIN'
}

test_timers() {
    check_exhaustion timers 'KILL|ENOMEM|EAGAIN'
}

# It runs from a tmpfs, or dropping its cached code would free some pages.
test_nothing_is_lost_to_a_copy_that_finds_no_page() {
    local item
    for item in signal datagram; do
        assert_status 0 guest --cpus 1 --timeout 120 --memory 48M --ro "$PROGRAMS:/programs" \
            sh -c "cp /programs/famine /tmp; exec /tmp/famine $item"
        assert_match "$(<stderr)" 'out of memory'
    done
}

test_spinning_real_time_task_leaves_others_a_share() {
    ((EUID == 0)) || skip "needs root, for a real-time priority"
    # shellcheck disable=SC2016 # For the guest's shell.
    assert_status 0 picket run --cpus 1 --timeout 120 sh -c '
        chrt --fifo 1 sh -c "echo >/tmp/spinning; while :; do :; done" &
        until [ -e /tmp/spinning ]; do sleep 0.1; done
        kill $!'
}

run_cases "$@"
