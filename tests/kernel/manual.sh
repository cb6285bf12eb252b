#!/bin/bash
# runs: machine
source "$ROOT/tests/lib.sh"

test_list_of_system_calls_is_current() {
    "$ROOT/scripts/list-system-calls" "$BUILD/picket.elf" | diff "$ROOT/docs/system-calls.md" - ||
        fail "run make docs"
}

run_cases "$@"
