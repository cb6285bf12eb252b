#!/bin/bash
# runs: machine
# needs: spin
# timeout: 1800
source "$ROOT/tests/lib.sh"

# search DROP: prints the report of an exhaustive search of the model.
search() {
    spin -DDROP="$1" -a "$ROOT/tests/fuzz/ring.pml"
    gcc -w -DSAFETY -o pan pan.c
    ./pan -m100000
}

test_model_loses_no_wake_up() {
    search 0 >report
    assert_match "$(<report)" 'errors: 0'
    ! grep -E 'too small|not completed' report
}

test_model_needs_each_fence() {
    local fence
    for fence in {1..6}; do
        assert_match "$(search "$fence")" 'invalid end state.*errors: 1'
    done
}

test_properties() {
    local seed
    for ((seed = 1, SECONDS = 0; seed <= 3 || SECONDS < ${FUZZ_SECONDS:-0} / 10; seed++)); do
        timeout 120 "$BUILD/sanitized/ring_properties" $seed 5000 || fail "seed $seed"
    done
}

run_cases "$@"
