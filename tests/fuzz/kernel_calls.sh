#!/bin/bash
# runs: qemu-2 hypercall
# timeout: 3600
source "$ROOT/tests/lib.sh"

# shellcheck disable=SC2016 # For the guest's shell.
clean_up_and_measure='
    find /tmp /dev/shm /dev/mqueue -mindepth 1 -delete
    ipcrm --all
    awk "/^Mem(Total|Available)/ { used = \$2 - used } END { print -used }" /proc/meminfo'

# Prints the KiB in use after that many rounds.
use_after() {
    guest --memory 512M "$PROGRAMS/random_calls" "${RANDOM_SEED:-1}" "$1" \
        sh -c "$clean_up_and_measure" 2>seeds || fail "$(tail -n 30 seeds)"
}

test_kernel_survives_and_gets_its_memory_back() {
    local rounds=$((${FUZZ_SECONDS:-3} * 30)) before after
    ((EUID == 0)) || skip "needs root, to keep the callers from killing their supervisor"
    [[ $PLACE == qemu-2 ]] || rounds=$((rounds / 10))
    before=$(use_after 1)
    after=$(use_after $rounds)
    ((after - before < 4096)) || fail "$((after - before)) KiB were never freed"
}

run_cases "$@"
