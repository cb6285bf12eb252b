#!/bin/bash
# runs: hypercall
source "$ROOT/tests/hostile/scene.sh"

test_wrong_hypercalls() {
    hostile -- --helper wrong_hypercalls
}

test_changed_in_flight() {
    hostile -- --helper hypercall_changed_in_flight
}

test_exit_with_missing_slot() {
    assert_refused 125 'slot 4294967295' hostile -- --helper exit_with_missing_slot
}

run_cases "$@"
