#!/bin/bash
# runs: qemu-2 hypercall exit ring
# needs: busybox-static
source "$ROOT/tests/cli/common.sh"

make_data() {
    mkdir -p data/inner
    seq 5000 | busybox shuf >data/numbers
    head -c 300000 /bin/busybox >data/inner/binary
    ln -s numbers data/link
    touch -hd '2020-01-02 03:04:05' data data/* data/inner/*
}

# Runs a BusyBox command on Linux and in the guest, and compares the output and the status.
same_as_linux() {
    local status=0
    /bin/busybox "$@" >expected 2>expected-errors || status=$?
    assert_status $status guest --dir . /bin/busybox "$@"
    cmp stdout expected
    cmp stderr expected-errors
}

test_reading() {
    make_data
    same_as_linux sha256sum data/numbers data/inner/binary data/link
    same_as_linux sort -n data/numbers
    same_as_linux cat data/inner/binary data/absent data/numbers
    same_as_linux ls -l data data/inner
}

test_archives() {
    make_data
    same_as_linux gzip -c data/numbers
    same_as_linux tar -c data
    mv stdout data.tar
    mkdir copy
    guest --dir . /bin/busybox tar -xf data.tar -C copy
    diff -r --no-dereference data copy/data
}

test_100_mb_stream() {
    head -c 1000003 /bin/busybox >block
    stream() { for _ in {1..100}; do echo block; done | xargs cat; }
    stream | guest /bin/busybox dd bs=1M status=none | cmp - <(stream)
}

run_cases "$@"
