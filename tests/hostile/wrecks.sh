#!/bin/bash
# runs: qemu-1 ring
source "$ROOT/tests/hostile/scene.sh"

test_timeout_with_interrupts_off() {
    assert_times_out hostile -- --helper hang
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
    run_with_limit hostile -- --helper scribble 1
    # A scribbled request may log a line of its own after picket's last.
    assert_match "$status $(grep -aE '^picket: the (program|guest kernel) ' stderr | tail -n 1)" \
        '^124 .*timed out$|^125 .*the guest kernel (submitted|has stopped taking)'
}

run_cases "$@"
