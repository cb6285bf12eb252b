#!/bin/bash
# runs: machine
source "$ROOT/tests/lib.sh"

check_seeds() {
    local seed
    for seed in $(seq "${PROPERTY_SEEDS:-3}"); do
        "$BUILD/tests/kernel/properties" "$1" "$seed" "$2" || fail "seed $seed"
    done
}

test_allocator() {
    check_seeds allocator 50000
}

test_radix() {
    check_seeds radix 50000
}

test_mappings() {
    check_seeds mappings 5000
}

run_cases "$@"
