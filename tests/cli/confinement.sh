#!/bin/bash
# runs: machine
# needs: busybox-static bsdutils
# shellcheck disable=SC2016,SC2317 # Attempts and checks are passed on as arguments.
source "$ROOT/tests/cli/common.sh"

# The guest gets writable/ and fixed/, and not outside/.
make_files() {
    kill_background_jobs
    wait
    rm -rf outside writable fixed
    mkdir -p outside writable/deep fixed
    echo secret >outside/file
    echo input >outside/input
    echo original >fixed/file
    cp "$PROGRAMS/probe" fixed/
    ln -s ../outside/file writable/relative
    ln -s "$PWD/outside" writable/absolute
    ln -s ../fixed/file writable/to-fixed
}

on_linux() { (cd writable && "$@"); }
in_picket() { on_linux picket run --dir . --ro ../fixed "$@"; }
on_older_host() { on_linux "$PROGRAMS/probe" older-host picket run --dir . --ro ../fixed "$@"; }

leaked() { grep -q secret output; }
changed() { [[ $(snapshot) != "$before" ]]; }
snapshot() { find outside fixed -printf '%p %m %n %s %T@\n' | sort; }

# assert_contained BREACHED SCRIPT [SETUP]: the script breaches on Linux, and in no guest.
assert_contained() {
    local runner breached before
    for runner in on_linux in_picket on_older_host; do
        make_files
        "${3:-true}"
        before=$(snapshot) breached=no
        $runner /bin/busybox sh -c "echo started; $2" "$PWD" <outside/input >output 2>&1 || true
        grep -q started output || fail "$runner did not start: $(<output)"
        ! $1 || breached=yes
        [[ $runner == on_linux && $breached == yes || $runner != on_linux && $breached == no ]] ||
            fail "$runner: $1 is $breached after: $2: $(<output)"
    done
}

test_the_older_host_lacks_both_layers() {
    assert_match "$("$PROGRAMS/probe" older-host picket doctor)" 'Landlock: no.*namespaces: no'
}

test_dot_dot() {
    assert_contained leaked 'cat ../outside/file deep/../../outside/file "/usr/..$0/outside/file"'
    assert_contained changed 'mkdir ../outside/new; mv ../outside/file .'
}

test_symbolic_links() {
    assert_contained leaked 'ln -s / top; cat relative absolute/file "top$0/outside/file"'
    assert_contained changed 'echo >relative; echo >absolute/new; echo >to-fixed; chmod 0 to-fixed'
}

test_hard_links() {
    assert_contained leaked 'ln ../outside/file a; ../fixed/probe link-follow relative b; cat a b'
    assert_contained changed 'ln ../fixed/file a; ../fixed/probe link-follow to-fixed b; echo >>a'
}

test_read_only_share() {
    local attempt
    for attempt in 'echo >>file' ': >new' 'rm file' 'mv file ../writable' 'chmod 0 file' \
        'touch -d 2001-01-01 file' 'exec 3<file; echo >/proc/self/fd/3'; do
        assert_contained changed "cd ../fixed; $attempt"
    done
}

# The host keeps exchanging a directory for a link that leads outside.
start_swapping() {
    echo harmless >writable/deep/file
    "$PROGRAMS/probe" swap "$PWD/writable/deep" "$PWD/writable/absolute" &
    wait_until test -L writable/deep
}

test_renames_in_mid_walk() {
    assert_contained leaked 'cat $(yes deep/file absolute/file | head -1000)' start_swapping
}

test_directory_moved_from_under_a_walk() {
    assert_contained leaked 'mkdir -p deep/a/b; cd deep/a/b; mv ../b ../../..; cat ../../outside/file'
}

test_proc_links() {
    assert_contained leaked 'cat "/proc/self/root$0/outside/file" /proc/self/cwd/../outside/file \
        /proc/*/cwd/outside/file'
}

test_reopened_stream() {
    assert_contained changed 'echo >/dev/stdin; echo >/proc/self/fd/0; chmod 0 /proc/self/fd/0'
}

make_device() { mknod writable/zero c 1 5; }
read_the_device() { grep -q '^4$' output; }

test_device_nodes() {
    { mknod trial c 1 5 && head -c 1 trial; } >/dev/null 2>&1 || skip 'cannot make devices here'
    assert_contained read_the_device 'head -c 4 zero | wc -c' make_device
    made_a_device() { [[ -c writable/made ]]; }
    assert_contained made_a_device 'mknod made c 1 5'
}

fill_fifo() {
    mkfifo writable/fifo
    exec 4<>writable/fifo
    echo secret >&4
}

test_fifos() {
    assert_contained leaked 'exec 5<>fifo; echo other >&5; head -1 <&5' fill_fifo
}

# serve ADDRESS: a path, or a port on the loopback.
serve() {
    "$PROGRAMS/probe" serve "$1" secret >outside/listening &
    wait_until test -s outside/listening
}

test_unix_sockets() {
    serve_in_share() { serve writable/socket; }
    assert_contained leaked '../fixed/probe fetch ./socket' serve_in_share
}

test_host_loopback() {
    local port
    serve_on_port() {
        port=$(free_port)
        echo "$port" >fixed/port
        serve "$port"
    }
    assert_contained leaked '../fixed/probe fetch "$(cat ../fixed/port)"' serve_on_port
    assert_equal "$(in_picket --net host ../fixed/probe fetch "$port")" secret
}

test_set_id_files() {
    has_set_id() { [[ -n $(find writable -type f -perm /6000) ]]; }
    assert_contained has_set_id 'cp /bin/busybox a; chmod u+s a; chmod g+s a'
    assert_contained has_set_id '../fixed/probe create-set-id a'
}

test_writing_clears_set_id() {
    make_files
    install -m 4755 /dev/null writable/tool
    in_picket /bin/busybox sh -c 'echo >>tool'
    assert_equal "$(stat -c %a writable/tool)" 755
}

test_host_processes() {
    # The target is the test's own, and is new for each attempt.
    start_target() {
        sleep 1000 &
        echo $! >writable/pid
    }
    was_signalled() {
        local status=0
        kill -TERM "$(<writable/pid)" 2>/dev/null || true
        wait "$(<writable/pid)" || status=$?
        ((status == 137))
    }
    assert_contained was_signalled 'kill -KILL "$(cat pid)"' start_target
}

# A script takes QEMU's place, and so its confinement.
test_qemu_cannot_change_metadata() {
    local before
    make_files
    mkdir bin
    printf '%s\n' '#!/bin/sh' 'chmod 0 outside/file' 'touch -c -d 2001-01-01 outside/file' \
        'echo tried; exit 1' >bin/qemu-system-x86_64
    chmod +x bin/qemu-system-x86_64
    before=$(snapshot)
    assert_refused 125 tried env PATH="$PWD/bin:$PATH" picket run --vmm qemu true
    assert_equal "$(snapshot)" "$before"
}

test_terminal_input() {
    local probe=$PROGRAMS/probe prefix
    pending_after() { SHELL=/bin/sh script -qc "$* $probe inject; $probe pending >count" /dev/null; cat count; }
    mkfifo keys
    exec <>keys
    [[ $(pending_after) != *0 ]] || skip 'this host lets nobody inject terminal input'
    for prefix in '' "$probe older-host"; do
        assert_match "$(pending_after "$prefix" picket run)" 'tried.*[^0-9]0$'
    done
}

run_cases "$@"
