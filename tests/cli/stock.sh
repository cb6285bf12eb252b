#!/bin/bash
# runs: stock
# needs: busybox-static
source "$ROOT/tests/cli/common.sh"

test_auto_works() {
    assert_status 0 picket run --stats /bin/busybox cat <<<hello
    assert_equal "$(<stdout) $(statistic vmm) $(statistic hardened)" 'hello kvm no'
    assert_equal "$(statistic calls.hypercall)" 0
}

test_patched_features_are_refused() {
    assert_refused 125 "hypercall.*lacks picket's patches" picket run --transport hypercall true
    assert_refused 125 "hardened.*lacks picket's patches" picket run --hardened true
}

test_doctor_names_what_is_missing() {
    assert_match "$(picket doctor)" 'hypercall: no.*wanted: CONFIG_KVM_HOSTCALL=y'
}

run_cases "$@"
