#!/bin/bash
# runs: machine
source "$ROOT/tests/lib.sh"

test_runner_names_bad_words() {
    assert_status 2 "$ROOT/tests/run" --in
    assert_match "$(<stderr)" 'needs a place'
    assert_status 2 "$ROOT/tests/run" cli/errors absent
    assert_match "$(<stderr)" "starts with 'absent'"
    assert_status 2 "$ROOT/tests/run" --in linux cli/errors
    assert_match "$(<stderr)" 'none of those tests runs in linux'
}

test_unknown_lab_kernel() {
    assert_status 1 "$ROOT/tests/lab/kernel" stok
    assert_match "$(<stderr)" "not 'stok'"
}

test_missing_kernel_config() {
    assert_status 1 "$ROOT/host-patches/build-debs" absent
    assert_match "$(<stderr)" 'cannot read absent'
}

test_need_without_apt() {
    mkdir bin
    ln -s /usr/bin/{dirname,realpath,sort} bin
    assert_status 1 env PATH="$PWD/bin" "$ROOT/scripts/need" gcc
    assert_match "$(<stderr)" 'takes gcc from Debian 12'
}

test_relative_cache() {
    assert_equal "$(PICKET_CACHE=here && source "$ROOT/scripts/common.sh" test && echo "$CACHE")" \
        "$(pwd -P)/here"
}

run_cases "$@"
