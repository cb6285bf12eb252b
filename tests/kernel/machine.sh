#!/bin/bash
# What the guest takes from its host: time, randomness and CPUs.
# runs: qemu-2 hypercall
# needs: busybox-static
source "$ROOT/tests/lib.sh"

test_wall_time_is_the_hosts() {
    local before=$EPOCHSECONDS inside
    inside=$(guest /bin/busybox date +%s)
    ((before - 1 <= inside && inside <= EPOCHSECONDS + 1)) || fail "$inside is not about $before"
}

test_each_guest_has_its_own_random_bytes() {
    local read_random=(guest /bin/busybox xxd -p -l 16 /dev/urandom) first
    first=$("${read_random[@]}")
    assert_match "$first" '^[0-9a-f]{32}$'
    [[ $("${read_random[@]}") != "$first" ]] || fail "two guests read $first"
}

test_cpus_are_as_many_as_asked() {
    assert_equal "$(guest --cpus 1 /bin/busybox nproc)" 1
    assert_equal "$(guest --cpus 2 /bin/busybox nproc)" 2
}

run_cases "$@"
