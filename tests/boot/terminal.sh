#!/bin/bash
# The serial port as a terminal.
# runs: machine
# needs: busybox-static qemu-system-x86
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/boot/boot.sh"

# start SCRIPT [QEMU-OPTION]...: returns once it has printed "ready". Descriptor 3 is the keyboard.
start() {
    mkfifo keyboard
    exec 3<>keyboard
    {
        INPUT=keyboard boot /bin/busybox "init=/busybox -- sh -c \"$1\"" "${@:2}"
        echo "$qemu_status" >status
    } &
    wait_until grep -qs '^ready' raw
}

finish() {
    wait
    qemu_status=$(<status)
}

test_line_editing() {
    start 'tty; echo ready; read -r line </dev/tty; echo got $line' -M pc
    printf 'wrong\025abx\177c\r' >&3
    finish
    assert_exit 0
    assert_equal "$(sed -n '1p;$p' output)" $'/dev/console\ngot abc'
}

test_interrupt_but_no_stop() {
    start 'echo ready; exec sleep 1000' -M q35 -smp 2
    printf '\032\003' >&3
    finish
    assert_exit 130
}

test_input_is_not_lost_while_nobody_reads() {
    seq 6000 >typed
    start 'stty raw -echo; echo ready; sleep 2; head -c '"$(wc -c <typed)"' | md5sum'
    cat typed >&3
    finish
    assert_output "ready"$'\n'"$(md5sum <typed)"
}

run_cases "$@"
