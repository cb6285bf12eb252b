#!/bin/bash
# QEMU with KVM, where the clocks come from KVM itself.
# runs: lab
# needs: busybox-static cpio qemu-system-x86
source "$ROOT/tests/boot/boot.sh"

KVM=(-accel kvm -cpu host)

test_machines() {
    local machine
    make_root
    pack root >root.cpio
    for machine in microvm q35; do
        boot root.cpio "$SCRIPT_LINE" -M $machine -smp 2 -m 64M "${KVM[@]}"
        assert_script_ran 2 64
    done
}

test_clocks() {
    local before=$EPOCHSECONDS
    boot /bin/busybox 'init=/busybox -- sh -c "sleep 2; date +%s"' "${KVM[@]}"
    assert_exit 0
    (($(<output) >= before + 2 && $(<output) <= EPOCHSECONDS)) ||
        fail "$(<output) is not between $before + 2 and $EPOCHSECONDS"
}

run_cases "$@"
