#!/bin/bash
# runs: qemu-1 ring
source "$ROOT/tests/hostile/scene.sh"

test_timeout_with_interrupts_off() {
    assert_refused 124 'timed out' hostile --timeout 2 -- --helper hang
}

test_broken_ring_indexes() {
    assert_refused 125 'corrupted the request ring' hostile -- --helper move_head 129
    assert_refused 125 'corrupted the request ring' hostile -- --helper move_head -1
    assert_refused 125 'slot 128' hostile -- --helper submit_missing_slot
}

test_log_cannot_drive_the_terminal() {
    assert_refused 0 'a\\x1b\[2Jb\\x0ac' hostile -- --helper log_escapes
}

# The guest ends by the time limit, or by breaking a rule of the ring. picket must not crash.
test_scribbling() {
    local seed status
    for seed in 1 2 3; do
        status=0
        hostile --timeout 2 -- --helper scribble $seed >output 2>&1 || status=$?
        assert_match "$status $(tail -n 1 output | tr -d '\0')" \
            '^124 .*timed out$|^125 .*the guest kernel (submitted|has stopped taking)'
    done
}

run_cases "$@"
