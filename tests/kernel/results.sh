#!/bin/bash
# What needs a chosen process ID, which only a fresh guest can give.
# runs: qemu-1
source "$ROOT/tests/lib.sh"

# Inside the kernel, -512 also asks for a call to be restarted.
test_owner_that_looks_like_a_restart() {
    assert_equal "$(guest --timeout 120 "$PROGRAMS/probe" owner-group 512)" -512
}

run_cases "$@"
