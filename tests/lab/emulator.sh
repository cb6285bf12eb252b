#!/bin/bash
# runs: machine
# timeout: 3000
# Two races in QEMU's emulated AMD-V, made likely. Each disturbs a whole lab, so it has its own.
source "$ROOT/tests/lib.sh"

# A guest takes interrupts on the lab's first CPU, while the second is provoking.
survives() {
    # shellcheck disable=SC2016 # The lab's shell expands it.
    "$ROOT/tests/lab/run" -- sh -ec '
        taskset -c 1 "$0" "$1" &
        taskset -c 0 picket run "$0" interrupts
        kill $!' "$PROGRAMS/provoke" "$1"
}

# See trap_entry in arch/x86_64/entry.S.
test_guest_survives_repeated_interrupts() {
    survives remapping
}

# See tests/lab/qemu.
test_guest_survives_fpu_loads_on_another_cpu() {
    survives restoring
}

run_cases "$@"
