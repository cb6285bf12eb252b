#!/bin/bash
# runs: lab
source "$ROOT/tests/lib.sh"

# See trap_entry in arch/x86_64/entry.S.
test_guest_survives_interrupts_that_the_emulator_repeats() {
    "$PROGRAMS/interrupts" disturb /sys/bus/pci/devices/0000:00:00.0/config &
    guest --cpus 1 "$PROGRAMS/interrupts" take 3000
    kill $!
}

run_cases "$@"
