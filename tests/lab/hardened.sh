#!/bin/bash
# runs: machine
# needs: busybox-static
# timeout: 3000
# Hardened RAM under real guests. These cases change the host's settings and watch all its memory,
# so they have a lab to themselves. KILL_ROUNDS is the number of rounds in the test for leaks.
source "$ROOT/tests/lib.sh"

if [[ -z ${LAB_KERNEL-} ]]; then
    exec "$ROOT/tests/lab/run" --share "$PWD" --append kvm_amd.nested=1 --append mem=1G -- \
        env -C /tmp "ROOT=$ROOT" "BUILD=$BUILD" "SHARE=$PWD" "KILL_ROUNDS=${KILL_ROUNDS-10}" \
        bash "$ROOT/tests/lab/hardened.sh" "$@"
fi

probe=$BUILD/tests/lab/probe
switches=/sys/kernel/debug/lab_probe
max_percent=/sys/module/hardened_ram/parameters/max_percent
marker='picket marker 7f3a'
ram_mib=128 marked_mib=32
marked_pages=$((marked_mib * 256))

reset_host() {
    echo 75 >$max_percent
    echo N >$switches/skip_flush
    echo 9 >$switches/max_order
    echo Y >$switches/check_zero
    echo 0 >$switches/restored_pages
    echo 0 >$switches/dirty_pages
}

# Leaves a guest waiting with its marker written. Sets $pid, and $to_guest for its input.
start_guest() {
    local line
    rm -f input output
    mkfifo input output
    picket run --memory ${ram_mib}M "$@" "$PROGRAMS/marker" "$marker" $marked_mib <input >output &
    pid=$!
    exec {to_guest}>input {from_guest}<output
    read -r line <&"$from_guest"
    assert_equal "$line" written
}

stop_guest() {
    exec {to_guest}>&- {from_guest}<&-
    wait "$pid"
}

process_tree() {
    local child
    echo "$1"
    # shellcheck disable=SC2013 # The file is a list of words.
    for child in $(cat /proc/"$1"/task/*/children); do
        process_tree "$child"
    done
}

# Writes the frames of the guest's RAM, as any of its processes maps them, to frames.list.
list_frames() {
    local process start end access
    for process in $(process_tree "$pid"); do
        while IFS='- ' read -r start end access _; do
            if [[ $access == rw* ]] && ((0x$end - 0x$start == ram_mib << 20)); then
                "$probe" frames "$process" "$start" "$end"
            fi
        done <"/proc/$process/maps"
    done | sort -u >frames.list
    frames=$(wc -l <frames.list)
    ((frames >= marked_pages)) || fail "found only $frames frames"
}

# Reads each listed frame on each CPU, and sets $faulted, $readable and $marked.
read_frames() {
    IFS=' =' read -r _ faulted _ readable _ marked < <("$probe" read "$marker" <frames.list)
}

assert_unreadable() {
    list_frames
    read_frames
    assert_equal "$faulted $readable" "$((frames * $(nproc))) 0"
}

has_restored() {
    (($(<$switches/restored_pages) >= $1))
}

assert_restored_as_zeroes() {
    wait_until has_restored "$1"
    assert_equal "$(<$switches/dirty_pages)" 0
}

assert_one_line_about_memory() {
    assert_match "$(<stderr)" "^picket: [^"$'\n'"]*memory[^"$'\n'"]*$"
}

# The control for the cases that follow.
test_probe_finds_ordinary_ram() {
    reset_host
    echo 0 >$max_percent
    start_guest
    list_frames
    read_frames
    ((faulted == 0 && marked >= marked_pages * $(nproc))) || fail "$faulted faulted, $marked marked"
    stop_guest
}

test_every_read_faults() {
    local vmm
    reset_host
    for vmm in kvm qemu; do
        start_guest --hardened --vmm $vmm
        assert_unreadable
        stop_guest
    done
}

test_small_blocks_are_hardened_too() {
    reset_host
    echo 0 >$switches/max_order
    marked_mib=2 marked_pages=512
    start_guest --hardened --cpus 1
    assert_unreadable
    stop_guest
    assert_restored_as_zeroes "$frames"
}

test_no_stale_tlb_entry() {
    reset_host
    assert_equal "$("$probe" stale 20)" 0
    echo 0 >$switches/max_order
    assert_equal "$("$probe" stale 3)" 0
}

# The control for the last case.
test_probe_finds_an_unflushed_entry() {
    local leaks
    reset_host
    echo Y >$switches/skip_flush
    leaks=$("$probe" stale 20)
    ((leaks > 0)) || fail "the probe saw nothing"
}

test_wiped_after_exit() {
    reset_host
    start_guest --hardened
    list_frames
    stop_guest
    assert_restored_as_zeroes "$frames"
    read_frames
    assert_equal "$faulted" 0
}

test_wiped_after_sigkill() {
    reset_host
    start_guest --hardened
    list_frames
    kill -KILL "$pid"
    assert_restored_as_zeroes "$frames"
    read_frames
    assert_equal "$faulted" 0
}

test_wiped_when_handed_back() {
    reset_host
    start_guest --hardened
    echo >&"$to_guest"
    assert_restored_as_zeroes $((marked_pages / 2))
    kill -0 "$pid"
    stop_guest
}

# The lab's own /run/lab is 9p without a cache, which pins its buffers as O_DIRECT does.
test_files_that_pin_their_buffers() {
    local directory transport
    reset_host
    for directory in "$SHARE" "$(mktemp -d -p /run/lab)"; do
        head -c 256K /dev/urandom >"$directory/original"
        for transport in hypercall exit; do
            picket run --hardened --transport $transport --dir "$directory" --cwd "$directory" \
                /bin/busybox sh -c 'cat original >copy &&
                    dd if=original of=direct iflag=direct oflag=direct bs=64k status=none'
            cmp "$directory"/{original,copy}
            cmp "$directory"/{original,direct}
            rm "$directory"/{copy,direct}
        done
    done
}

test_short_of_the_cap() {
    reset_host
    start_guest --hardened
    echo 8 >$max_percent
    assert_status 125 picket run --hardened --memory 1G "$PROGRAMS/marker" "$marker" 512 </dev/null
    assert_one_line_about_memory
    assert_status 0 picket run --hardened /bin/busybox true
    stop_guest
}

test_short_in_a_cgroup() {
    local group=/sys/fs/cgroup/short
    reset_host
    echo +memory >/sys/fs/cgroup/cgroup.subtree_control
    mkdir $group
    echo 96M >$group/memory.max
    echo $BASHPID >$group/cgroup.procs
    start_guest --hardened
    assert_status 125 picket run --hardened --memory 1G "$PROGRAMS/marker" "$marker" 512 </dev/null
    assert_one_line_about_memory
    stop_guest
    grep -x 'oom_kill 0' $group/memory.events
}

test_short_on_the_host() {
    reset_host
    echo N >$switches/check_zero
    echo 100 >$max_percent
    start_guest --hardened
    assert_status 125 picket run --hardened --memory 2G "$PROGRAMS/marker" "$marker" 1500 </dev/null
    assert_one_line_about_memory
    stop_guest
    grep -x 'oom_kill 0' /proc/vmstat
}

kill_rounds() {
    local round
    for ((round = 0; round < $1; round++)); do
        start_guest --hardened
        kill -KILL "$pid"
        stop_guest 2>/dev/null || true
    done
}

# Memory in use, in KiB: all but what is free, on a CPU's list of free pages, or cached.
used_kib() {
    echo 3 >/proc/sys/vm/drop_caches
    awk '/^MemTotal:/ { used += $2 } /^(MemFree|Cached):/ { used -= $2 }
        $1 == "count:" { used -= 4 * $2 } END { print used }' /proc/meminfo /proc/zoneinfo
}

uses_at_most() {
    (($(used_kib) <= $1))
}

# The margin is less than one chunk of guest RAM.
test_kills_leak_nothing() {
    local before
    reset_host
    echo N >$switches/check_zero
    marked_mib=4
    kill_rounds 2
    before=$(used_kib)
    kill_rounds "$KILL_ROUNDS"
    wait_until uses_at_most $((before + 1536))
    echo "$KILL_ROUNDS rounds: $before KiB in use before, $(used_kib) after"
}

# Last by name, so that its look at the kernel's log covers every case.
test_with_selftests_the_kernel_logs_no_warning() {
    reset_host
    "$ROOT/tests/lab/selftests"
}

run_cases "$@"
