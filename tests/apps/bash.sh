#!/bin/bash
# runs: qemu-2 hypercall
# needs: bash-static busybox-static procps
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/lib.sh"

# assert_script EXPECTED SCRIPT
assert_script() {
    assert_status 0 guest --cwd /tmp /bin/bash-static -c "$2"
    assert_equal "$(<stdout)" "$1"
}

test_pipelines() {
    assert_script $'5000\ny\n141 0\n3' '
        seq 5000 | busybox tac | busybox sort -n | tail -1
        yes | head -1; echo "${PIPESTATUS[*]}"
        set -o pipefail; (exit 3) | cat; echo $?'
}

test_process_substitution() {
    assert_script $'a\tb\nLOUD\nfifo\n5001' '
        paste <(echo a) <(echo b)
        echo loud > >(tr a-z A-Z); wait $!
        mkfifo named; echo fifo >named & cat named
        wc -c <<<"$(printf %5000s)"'
}

test_coprocess_and_timeouts() {
    assert_script $'got ping\n142' '
        coproc { read -r line; echo "got $line"; read -r; }
        echo ping >&"${COPROC[1]}"; read -r answer <&"${COPROC[0]}"; echo "$answer"
        read -rt 0.05 <&"${COPROC[0]}"; echo $?'
}

test_jobs() {
    assert_script $'147\nT\n143 0\n7' '
        set -m
        sleep 1000 & job=$!
        kill -STOP %1; wait %1; echo $?
        ps -o state= -p $job
        bg >/dev/null; kill %1; wait -f $job; echo $? $(jobs -p | wc -l)
        (exit 7) & wait $!; echo $?'
}

test_procps_reads_proc() {
    assert_script $'1\nok' '
        sleep 1000 &
        until pgrep -fxc "sleep 1000" >count; do :; done; cat count
        top -bn1 | grep -q sleep && pmap $$ | grep -q stack && vmstat >/dev/null && echo ok'
    assert_status 0 guest --memory 128M free -m
    assert_match "$(<stdout)" 'Mem: +1[12][0-9] '
}

run_cases "$@"
