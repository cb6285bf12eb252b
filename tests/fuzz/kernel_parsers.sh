#!/bin/bash
# runs: machine
# needs: cpio
# timeout: 3600
source "$ROOT/tests/lib.sh"

# Starts from the files in corpus/. A finding is left in the build folder.
fuzz() {
    "$BUILD/tests/kernel/fuzz_$1" -max_total_time="${FUZZ_SECONDS:-2}" -timeout=60 -max_len="$2" \
        -artifact_prefix="$BUILD/tests/kernel/$1-" corpus
}

test_elf() {
    mkdir corpus
    cp "$PROGRAMS"/elf_kind.{pie,no-pie} corpus
    fuzz elf 32768
}

test_cpio() {
    mkdir -p corpus root/folder
    echo text >root/file
    ln root/file root/hard
    ln -s file root/soft
    for format in newc crc; do
        find root | cpio --quiet -o -H $format >corpus/$format
    done
    fuzz cpio 16384
}

test_command_line() {
    mkdir corpus
    echo -n 'console=ttyS0 init=/bin/sh NAME="a b" word -- -c "echo \"x\""' >corpus/line
    fuzz command_line 8192
}

run_cases "$@"
