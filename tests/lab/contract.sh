#!/bin/bash
# runs: machine
# timeout: 3000
source "$ROOT/tests/lib.sh"

lab=$ROOT/tests/lab/run

test_streams_status_and_shares() {
    mkdir 'a share, too'
    head -c 3M /dev/urandom >input
    # shellcheck disable=SC2016 # The lab's shell expands it.
    assert_status 3 "$lab" --share 'a share, too' -- sh -c \
        'cat; echo "$1" >&2; sleep 1000 & command -v picket >"$0/found"; exit 3' \
        "$PWD/a share, too" $'two  words\n"$*"' <input
    cmp input stdout
    assert_equal "$(<stderr)" $'two  words\n"$*"'
    assert_equal "$(<'a share, too/found')" "$ROOT/build/picket"
}

test_stock_kernel_lacks_the_patches() {
    assert_status 0 "$lab" --stock --icount -- sh -c 'nproc; zcat /proc/config.gz'
    assert_equal "$(head -n 1 stdout)" 1
    assert_equal "$(grep -E 'CONFIG_(KVM|KVM_HOSTCALL|HARDENED_RAM)=' stdout)" CONFIG_KVM=y
}

test_bad_usage() {
    assert_status 125 "$lab" --share missing -- true
    assert_equal "$(<stderr)" "lab: --share needs a directory, and 'missing' is none"
    assert_status 125 "$lab" --fast -- true
    assert_status 125 "$lab" --
}

run_cases "$@"
