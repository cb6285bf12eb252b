#!/bin/bash
# runs: qemu-1
# needs: busybox-static
# shellcheck disable=SC2317 # Conditions are passed on as arguments.
source "$ROOT/tests/cli/common.sh"

start_idle_guest() {
    start_guest /bin/busybox sh -c 'echo ready; exec sleep 1000'
    qemu=$(qemu_pid)
}

test_ends_with_the_program() {
    start_idle_guest
    kill -TERM "$picket_pid"
    assert_exits 143
    [[ ! -e /proc/$qemu ]]
}

test_ends_when_picket_is_killed() {
    start_idle_guest
    kill -KILL "$picket_pid"
    wait_until has_ended "$qemu"
}

test_ends_when_picket_is_killed_while_starting() {
    local delay
    for delay in 0.00{1..9} 0.0{1..4}; do
        # The marker is a size that only these QEMUs have on their command lines.
        timeout -s KILL "$delay" picket run --vmm qemu --memory $((2 * (100 + $$ % 2000)))M \
            /bin/busybox sleep 1000 || true
    done
    none_is_left() { ! grep -aqs "id=ram,siz[e]=$((2 * (100 + $$ % 2000)))M," /proc/[0-9]*/cmdline; }
    wait_until none_is_left
}

test_its_death_is_reported() {
    start_idle_guest
    kill -KILL "$qemu"
    assert_exits 125
    assert_equal "$(<stderr)" 'picket: QEMU was killed by SIGKILL'
}

test_both_processes_are_confined() {
    local pid
    exec 7>inherited
    start_idle_guest
    for pid in "$picket_pid" "$qemu"; do
        assert_equal "$(status_field "$pid" Seccomp) $(status_field "$pid" NoNewPrivs)" '2 1'
        assert_equal "$(find "/proc/$pid/fd" -lname '*/inherited')" ''
    done
    assert_equal "$(status_field "$qemu" CapPrm)" 0000000000000000
    # Root keeps CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER for its shares.
    assert_equal $((0x$(status_field "$picket_pid" CapPrm) & ~0xb)) 0
    assert_equal "$(find "/proc/$qemu/fd" -lname "$PWD/*")" ''
}

run_cases "$@"
