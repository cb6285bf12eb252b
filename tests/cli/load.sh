#!/bin/bash
# runs: machine
# needs: busybox-static
# shellcheck disable=SC2317 # Conditions are passed on as arguments.
# timeout: 1800
# STARTS=1000 gives the long version.
source "$ROOT/tests/cli/common.sh"

start_in_a_row() {
    local i
    for ((i = 0; i < ${STARTS:-20}; i++)); do
        assert_equal "$(picket run --timeout 120 /bin/busybox echo $i)" $i
    done
}

# Each guest waits for its input, so all 50 are alive together.
start_at_once() {
    local i pids=()
    mkfifo gate
    exec 3<>gate
    for i in {1..50}; do
        picket run --timeout 300 /bin/busybox sh -c 'echo ready; read -r _' <gate >>started &
        pids+=($!)
    done
    all_started() { [[ $(wc -l <started) == 50 ]]; }
    wait_until all_started
    printf '\n%.0s' {1..50} >&3
    for i in "${pids[@]}"; do
        wait "$i"
    done
}

pin_to_one_core() {
    local cpus
    cpus=$(status_field $$ Cpus_allowed_list)
    taskset -pc "${cpus%%[,-]*}" $BASHPID >/dev/null
}

test_in_a_row() { start_in_a_row; }
test_at_once() { start_at_once; }

test_in_a_row_on_one_core() {
    pin_to_one_core
    start_in_a_row
}

test_at_once_on_one_core() {
    pin_to_one_core
    start_at_once
}

# The nanoseconds that all threads of these processes have run.
cpu_time() {
    local pid
    for pid; do cat "/proc/$pid"/task/*/schedstat; done | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

test_idle_guest_uses_no_cpu() {
    local pids
    start_guest /bin/busybox sh -c 'echo ready; exec sleep 1000'
    read -ra pids <<<"$picket_pid $(<"/proc/$picket_pid/task/$picket_pid/children")"
    is_idle_for_two_seconds() {
        local before
        before=$(cpu_time "${pids[@]}")
        sleep 2
        ((before > 0 && $(cpu_time "${pids[@]}") - before < 2000000))
    }
    wait_until is_idle_for_two_seconds
}

run_cases "$@"
