#!/bin/bash
# runs: qemu-2
# needs: busybox-static
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/files/lib.sh"

test_sparse_file_of_five_gigabytes() {
    in_share --dir 'printf end | dd of=file bs=1 seek=5000000000 2>/dev/null'
    assert_equal "$(stat -c %s share/file)" 5000000003
    (($(stat -c %b share/file) < 1024)) || fail "the hole was filled"
    assert_equal "$(in_share --ro 'tail -c 3 file')" end
}

# Their names alone need more memory than the guest has.
test_directory_of_100000_entries() {
    mkdir share
    (cd share && seq 100000 | xargs touch)
    assert_equal "$(in_share --ro 'find . -type f | wc -l' --memory 32M)" 100000
}

test_file_larger_than_memory() {
    mkdir share
    truncate -s 200M share/file
    for size in 16k 8M; do
        assert_match "$(in_share --ro "dd if=file of=/dev/null bs=$size 2>&1" --memory 32M)" \
            '^(12800|25)\+0 records in'
    done
}

test_full_tmpfs() {
    assert_match "$(in_share --ro 'dd if=/dev/zero of=/tmp/file bs=64k 2>&1 || rm /tmp/file
        echo recovered >/tmp/file; cat /tmp/file' --memory 32M)" 'No space left.*recovered'
}

run_cases "$@"
