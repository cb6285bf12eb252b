#!/bin/bash
# runs: machine
# needs: bubblewrap
# timeout: 1800
source "$ROOT/tests/lib.sh"

# With FUZZ_SECONDS, the corpus and any failing input stay in build/sanitized/broker.
# -use_memmem=0 keeps the secret from libFuzzer, which would otherwise plant it.
test_requests() {
    local keep=$PWD limit=(-seed=1 -runs=10000)
    if [[ ${FUZZ_SECONDS:-} ]]; then
        keep=$BUILD/sanitized/broker limit=(-max_total_time="$FUZZ_SECONDS")
    fi
    mkdir -p "$keep/corpus"
    bwrap --unshare-all --ro-bind / / true || skip 'this host has no user namespaces in which to contain it'
    bwrap --unshare-all --die-with-parent --uid 0 --cap-add CAP_DAC_OVERRIDE --ro-bind /usr /usr \
        --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev \
        --size $((64 << 20)) --tmpfs /tmp --bind "$keep" /keep --chdir /keep \
        --ro-bind "$BUILD/sanitized/broker_requests" /fuzzer \
        prlimit --fsize=$((16 << 20)) /fuzzer "${limit[@]}" -timeout=60 -max_len=256 \
        -len_control=0 -use_memmem=0 -close_fd_mask=2 -handle_xfsz=0 corpus 2>&1 | tail -n 40
}

run_cases "$@"
