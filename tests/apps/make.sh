#!/bin/bash
# runs: qemu-2 hypercall
# needs: make gcc libc6-dev busybox-static
source "$ROOT/tests/files/lib.sh"

test_parallel_build() {
    mkdir share
    printf 'CC = gcc\nmain: main.o answer.o\n' >share/Makefile
    echo 'int answer(void); int main(void) { return answer(); }' >share/main.c
    echo 'int answer(void) { return 42; }' >share/answer.c
    assert_status 42 in_share --dir 'make -j2 && make -q && ./main'
    assert_status 42 share/main
}

run_cases "$@"
