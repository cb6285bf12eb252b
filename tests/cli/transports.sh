#!/bin/bash
# runs: lab
# needs: busybox-static
source "$ROOT/tests/cli/common.sh"

tracing=/sys/kernel/tracing/instances/picket-transports
calls=500

# Copies a byte at a time. Sets $in_kernel and $to_user from the host kernel's own tracepoints.
trace_copy() {
    head -c $calls /bin/busybox >input
    # Other tests run guests at the same time, so this follows only our own descendants.
    mkdir -p $tracing
    echo 1 >$tracing/options/event-fork
    echo $BASHPID >$tracing/set_event_pid
    : >$tracing/trace
    printf 'kvm:%s\n' kvm_hostcall kvm_userspace_exit >$tracing/set_event
    picket run --stats --cpus 1 "$@" /bin/busybox dd bs=1 status=none <input 2>stderr | cat >output
    : >$tracing/set_event
    cmp input output
    in_kernel=$(grep -c ' kvm_hostcall: ' $tracing/trace) || true
    to_user=$(grep -c ' kvm_userspace_exit: ' $tracing/trace) || true
}

assert_true() {
    (($1)) || fail "not so: $1 ($in_kernel in KVM, $to_user to user space) $(<stderr)"
}

test_hypercall_stays_in_kvm() {
    trace_copy --transport hypercall
    assert_true 'in_kernel >= 2 * calls'
    assert_true "to_user + $(statistic calls.ring) < calls / 2"
    assert_true "$(statistic calls.hypercall) >= 2 * calls"
}

# This is the control: the same tracepoints do see calls that return to user space.
test_exit_returns_to_user_space() {
    trace_copy --transport exit
    assert_true 'in_kernel == 0 && to_user >= 2 * calls'
    assert_true "$(statistic calls.exit) >= 2 * calls && $(statistic calls.ring) == 0"
}

test_ring_stays_in_the_guest() {
    trace_copy --transport ring
    assert_true 'in_kernel == 0 && to_user < 10'
    assert_true "$(statistic calls.ring) >= 2 * calls && $(statistic calls.exit) == 0"
}

test_hypercall_under_qemu() {
    trace_copy --vmm qemu --transport hypercall --hardened
    assert_true 'in_kernel >= 2 * calls'
    assert_equal "$(statistic vmm) $(statistic emulated) $(statistic hardened)" 'qemu no yes'
}

test_defaults_use_the_patches() {
    assert_status 0 picket run --stats /bin/busybox true
    assert_equal "$(statistic vmm) $(statistic hardened)" 'kvm yes'
    picket doctor >report
    assert_match "$(<report)" 'hypercall: yes.*hardened RAM: yes.*KVM_USER_EXIT: yes'
    assert_match "$(<report)" 'kernel options.  [0-9]+ of [0-9]+ are as recommended'
}

test_exit_needs_the_built_in_vmm() {
    assert_refused 125 'needs --vmm kvm' picket run --vmm qemu --transport exit true
}

run_cases "$@"
