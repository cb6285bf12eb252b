#!/bin/bash
# runs: qemu-2 hypercall
# needs: busybox-static
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/files/lib.sh"

need_local_disk() {
    [[ $(stat -f -c %T share) =~ ^(ext2|tmpfs|xfs|btrfs|overlayfs) ]] ||
        skip "the host cannot observe this file system"
}

# change_on_host CHECK: makes each kind of change, and has `CHECK SCRIPT EXPECTED` see it.
change_on_host() {
    echo two >share/a/b/file
    "$1" 'cat a/b/file' two
    echo new >share/a/b/absent
    "$1" 'cat a/b/absent' new
    "$1" 'ls a/b' 'absent file'
    chmod 640 share/a/b/file
    "$1" 'stat -c %a a/b/file' 640
    ln -sfn absent share/a/link
    "$1" 'readlink a/link' absent
    mv share/a share/moved
    ln -s moved share/a
    "$1" 'cat a/b/file; mkdir -p a/b' two
    rm share/a
    mkdir -p share/a/b
    echo three >share/a/b/file
    "$1" 'cat a/b/file' three
    rm share/a/b/file
    "$1" 'test -e a/b/file || echo gone' gone
}

start_warm_shell() {
    mkdir -p share/a/b
    echo one >share/a/b/file
    ln -s b share/a/link
    start_shell "$1"
    assert_equal "$(ask "/tool reread a/link/file $2; ls a/b a/b/absent >/dev/null 2>&1; cat a/b/file")" one
}

at_once() {
    assert_equal "$(ask "$1")" "$2"
}

soon() {
    wait_until answers "$@"
}

test_writable_share_shows_host_changes_at_once() {
    start_warm_shell --dir 1
    change_on_host at_once
}

test_read_only_share_shows_host_changes() {
    start_warm_shell --ro 1
    change_on_host soon
}

test_observed_share_shows_host_changes() {
    start_warm_shell --ro 500
    change_on_host soon
}

test_working_directory_below_a_replaced_directory() {
    mkdir -p share/a/b
    start_shell --dir
    at_once 'ls a' b
    mv share/a share/old
    mkdir -p share/a/b
    at_once 'cd a/b; ls /share/a; touch file; pwd -P' 'b /share/a/b'
    [[ -f share/a/b/file ]]
}

test_watches_hear_of_host_changes() {
    mkdir share
    need_local_disk
    start in_share --dir '/tool watch . own'
    assert_equal "$(next_line)" own
    mkdir share/host
    assert_equal "$(next_line)" host
}

test_open_file_outlives_removal_on_host() {
    mkdir share
    seq 100000 >share/file
    start in_share --ro 'exec 3<file; echo opened; read -r line; tail -n 1 <&3'
    assert_equal "$(next_line)" opened
    rm share/file
    echo >&"$to"
    assert_equal "$(next_line)" 100000
}

test_rebuilt_program_runs_anew() {
    mkdir share
    start_shell --dir
    cp /bin/busybox share/busybox
    at_once './busybox echo first' first
    cat "$tool" >share/busybox
    assert_match "$(ask ./busybox)" 'usage: file_tool'
}

host_calls() {
    in_share "$1" "/tool reread a/b/c/file $2" --stats 2>&1 |
        awk '/^calls\./ { sum += $2 } END { print sum }'
}

test_host_calls_for_warm_files() {
    mkdir -p share/a/b/c
    echo text >share/a/b/c/file
    local extra=$(($(host_calls --dir 1500) - $(host_calls --dir 500)))
    ((extra <= 4 * 1000 + 50)) || fail "$extra host calls for 4,000 system calls on a writable share"
    need_local_disk
    extra=$(($(host_calls --ro 1500) - $(host_calls --ro 500)))
    ((extra <= 50)) || fail "$extra host calls for 4,000 system calls on a read-only share"
}

test_written_data_survives_a_kill() {
    start in_share --dir 'echo kept >file; echo written; read -r line'
    assert_equal "$(next_line)" written
    kill_tree "$started"
    assert_equal "$(<share/file)" kept
}

test_mapping_is_written_back_and_locks_out_the_host() {
    mkdir share
    echo ... >share/file
    start in_share --dir '/tool map file abc'
    assert_equal "$(next_line)" held
    assert_match "$(<share/file)" ^a
    assert_status 1 "$tool" lock share/file read </dev/null
    finish
    assert_equal "$(<share/file)" abc
    assert_status 0 "$tool" lock share/file write </dev/null
}

test_guest_locks_exclude_the_host() {
    mkdir share
    touch share/file
    for kind in write flock; do
        start in_share --dir "/tool lock file $kind; echo released; read -r line || true"
        assert_equal "$(next_line)" held
        assert_status 1 "$tool" lock share/file $kind </dev/null
        assert_equal "$(ask '')" released
        assert_status 0 "$tool" lock share/file $kind </dev/null
        finish
    done
}

test_host_locks_exclude_the_guest() {
    mkdir share
    echo ... >share/file
    start "$tool" lock share/file read
    assert_equal "$(next_line)" held
    in_share --dir '/tool lock file read; ! /tool lock file write && ! /tool map file abc' </dev/null
    in_share --dir 'echo waiting; /tool lock file wait' </dev/null >waiter {to}>&- &
    wait_until grep -q waiting waiter
    finish
    wait
    assert_equal "$(<waiter)" $'waiting\nheld'
}

test_odd_names() {
    local name=$'a b:c\n\xff\xfe'
    mkdir share
    echo text >"share/$name"
    in_share --dir 'for name in *; do mkdir "d$name"; cp "$name" "d$name"; done'
    assert_equal "$(<"share/d$name/$name")" text
}

test_mounts_inside_a_share_leave_it_unchanged() {
    mkdir share inner
    touch share/own inner/file
    assert_equal "$(in_share --dir 'echo * new/*/*; rmdir new 2>/dev/null || echo kept' --ro inner:/share/new/inner)" \
        $'new own new/inner/file\nkept'
    assert_equal "$(ls share)" own
    assert_status 1 in_share --dir 'touch new/inner/kept new/lost' --dir inner:/share/new/inner
    assert_equal "$(<stderr) $(echo inner/*)" 'touch: new/lost: Read-only file system inner/file inner/kept'
}

run_cases "$@"
