#!/bin/bash
# runs: qemu-2
# needs: busybox-static
# A program stays inside its shares. Each case has a control: the same act, where it is allowed.
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/files/lib.sh"

test_paths_do_not_lead_outside() {
    mkdir share
    echo secret >outside
    ln -s ../outside share/relative
    ln -s "$PWD/outside" share/absolute
    local script='for path in ../outside relative absolute /proc/self/cwd/../outside; do
        cat "$path" 2>/dev/null || true; done'
    assert_equal "$(in_share --dir "$script")" ''
    assert_equal "$(in_share --dir "$script" --ro outside:/outside --ro outside | grep -c secret)" 4
}

test_directory_swapped_for_a_link_does_not_lead_outside() {
    mkdir -p share/inner outside
    echo secret >outside/file
    echo plain >share/inner/file
    start in_share --dir 'cd inner; cat file; read -r line; cat file || echo refused; touch new || true'
    assert_equal "$(next_line)" plain
    rm -r share/inner
    ln -s ../outside share/inner
    assert_match "$(ask '')" 'No such file'
    finish
    assert_equal "$(ls outside)" file
}

test_read_only_share_cannot_change() {
    local script='count=0
        for change in "echo x >>file" "truncate -s 1 file" "chmod 600 file" "touch file" \
            "exec 3<file; echo x >/proc/self/fd/3" "ln file link" "ln -s file symlink" \
            "mkdir directory" "mkfifo fifo" "mv file moved" "rm other"; do
            sh -ec "$change" 2>/dev/null && count=$((count + 1))
        done; echo $count'
    mkdir share
    echo text | tee share/file >share/other
    local before
    before=$(stat -c '%n %s %a %z' share share/*)
    assert_equal "$(in_share --ro "$script")" 0
    assert_equal "$(stat -c '%n %s %a %z' share share/*)" "$before"
    assert_equal "$(in_share --dir "$script")" 11
}

test_hard_link_cannot_leave_a_read_only_share() {
    mkdir -p share/inner
    touch share/inner/file
    assert_status 1 in_share --dir 'ln inner/file link' --ro share/inner:/share/inner
    assert_status 0 in_share --dir 'ln inner/file link'
}

test_no_set_id_file_is_left() {
    local script='/tool create made 6755; touch changed; chmod 4755 changed || true; stat -c %a made changed'
    assert_equal "$(in_share --dir "umask 22; $script")" $'755\n644'
    assert_equal "$(in_share --dir "umask 22; cd /tmp; $script")" $'6755\n4755'
    install -m 4755 /dev/null share/old
    in_share --dir 'ln old link && exit 1; echo text >>old'
    assert_equal "$(find share -perm /6000)" ''
}

test_host_fifo_is_not_reached() {
    mkdir share
    mkfifo share/fifo
    exec {fifo}<>share/fifo
    echo host >&"$fifo"
    assert_equal "$(in_share --dir 'exec 3<>fifo; echo guest >&3; head -n 1 <&3')" guest
    assert_equal "$(head -n 1 <&"$fifo")" host
}

test_host_socket_is_not_reached() {
    mkdir share
    start "$tool" socket share/socket listen
    assert_equal "$(next_line)" held
    assert_status 1 in_share --dir '/tool socket socket connect'
    assert_match "$(<stderr)" 'Connection refused'
    assert_status 0 "$tool" socket share/socket connect
}

test_host_device_is_not_reached() {
    assert_status 1 in_share --dir 'head -c 1 /devices/zero' --ro /dev:/devices
    assert_match "$(<stderr)" 'Permission denied'
    assert_status 0 in_share --dir 'head -c 1 /dev/zero'
    assert_status 1 in_share --dir 'mknod zero c 1 5'
}

run_cases "$@"
