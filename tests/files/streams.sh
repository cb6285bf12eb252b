#!/bin/bash
# runs: qemu-2 hypercall
# needs: busybox-static
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/files/lib.sh"

shell() {
    guest /bin/busybox sh -ec "$1"
}

test_file_shares_its_position_with_the_host() {
    printf 'one\ntwo\nthree\n' >input
    { read -r && shell 'read -r line; echo "guest $line"' && cat; } <input >output
    assert_equal "$(<output)" $'guest two\nthree'
}

test_appending() {
    echo first >log
    shell 'echo second; echo third >>/dev/stdout' >>log
    assert_equal "$(<log)" $'first\nsecond\nthird'
}

test_reopened_pipes() {
    assert_equal "$(echo text | shell 'cat /dev/stdin >/dev/stdout')" text
}

test_reopening_gives_no_new_right() {
    echo secret | tee input >output
    shell '! echo changed >/dev/stdin && ! chmod 777 /dev/stdin && ! cat /dev/stdout >&2' \
        <input >>output 2>errors
    assert_equal "$(cat input output)" $'secret\nsecret'
    assert_equal "$(grep -c 'Permission denied' errors)" 2
    assert_equal "$(shell 'cat /dev/stdin' <input)" secret
}

test_full_device() {
    local status=0
    shell 'echo text' >/dev/full 2>errors || status=$?
    assert_equal "$status" 1
    assert_match "$(<errors)" 'No space left'
}

test_closed_pipe() {
    local status=0
    guest /bin/busybox yes | head -n 1 >output || status=$?
    assert_equal "$status $(<output)" '141 y'
}

run_cases "$@"
