#!/bin/bash
# runs: qemu-2 hypercall
# needs: busybox-static
# timeout: 3600
source "$ROOT/tests/lib.sh"

# shellcheck disable=SC2016 # For the guest's shell.
rounds_then_usage='
    settle() {
        rm -rf /tmp/* /tmp/.[!.]* /dev/shm/* /dev/mqueue/*
        ipcrm --all
        busybox awk "/^Mem(Total|Available)/ { used = \$2 - used } END { print -used }" /proc/meminfo
    }
    before=$(settle)
    "$0" "$@" >&2 || exit
    echo $(($(settle) - before))'

test_kernel_survives_and_gets_its_memory_back() {
    local rounds=${RANDOM_ROUNDS:-100}
    ((EUID == 0)) || skip "needs root, to keep the callers from killing their supervisor"
    [[ $PLACE == qemu-2 ]] || rounds=$((rounds / 10))
    guest --memory 512M --ro "$PROGRAMS" /bin/busybox sh -c "$rounds_then_usage" \
        "$PROGRAMS/random_calls" "${RANDOM_SEED:-1}" "$rounds" >growth 2>seeds || fail "$(tail -n 30 seeds)"
    (($(<growth) < 4096)) || fail "$(<growth) KiB were never freed"
}

run_cases "$@"
