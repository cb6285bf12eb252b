#!/bin/bash
# runs: hypercall
# needs: busybox-static
# It mounts a small file system, which only the lab allows.
source "$ROOT/tests/files/lib.sh"

test_full_host_disk_reaches_the_program() {
    mkdir share
    mount -t tmpfs -o size=64k small share
    truncate -s 1 share/sparse
    assert_status 1 in_share --dir 'dd if=/dev/zero of=file bs=4k'
    assert_match "$(<stderr)" 'No space left'
    assert_equal "$(stat -c %s share/file)" 65536
    assert_status 1 in_share --dir '/tool map sparse a'
    assert_match "$(<stderr)" 'No space left|Bus error'
    umount share
}

run_cases "$@"
