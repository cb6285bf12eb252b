#!/bin/bash
# runs: machine
# needs: busybox-static bsdutils
source "$ROOT/tests/cli/common.sh"

# Starts a shell with job control on a new terminal, $terminal. It leaves the modes alone.
open_terminal() {
    mkfifo keys
    exec 3<>keys
    env --default-signal SHELL=/bin/sh script -qfc 'exec dash -i' screen <keys >/dev/null &
    press 'stty rows 33 cols 101; tty >name\n'
    wait_until test -s name
    terminal=$(<name)
    first_modes=$(modes)
}

press() { printf '%b' "$1" >&3; }
modes() { stty -F "$terminal" -g; }
has_first_modes() { [[ $(modes) == "$first_modes" ]]; }
has_other_modes() { ! has_first_modes; }

# The screen also shows what was typed, so each of these looks for text that a command computes.
wait_for() { wait_until grep -aq "$1" screen; }

# run_script SCRIPT [OPTION]...: returns when the script prints "ready".
run_script() {
    echo "$1" >script
    press "picket run ${*:2} --ro . /bin/busybox sh script; echo status=\$?\n"
    wait_for ready
}

test_line_editing_is_the_hosts() {
    open_terminal
    # shellcheck disable=SC2016
    run_script 'test -t 0 && test -t 1 && echo ready; read line; echo "got-$line"; cat'
    press 'abX\x7fc\n'
    wait_for got-abc
    press '\x04'
    wait_for status=0
}

test_size_and_its_change() {
    open_terminal
    run_script 'trap "stty size; exit" WINCH; stty size; echo ready; while :; do sleep 0.1; done'
    wait_for '33 101'
    stty -F "$terminal" rows 44
    wait_for '44 101'
}

test_interrupt_reaches_the_whole_job() {
    open_terminal
    run_script 'trap "echo caught" INT; sh -c "echo ready; exec sleep 1000"; exit $?'
    press '\x03'
    wait_for status=130
    wait_for caught
}

test_raw_mode_is_restored() {
    open_terminal
    run_script 'stty raw -echo; echo ready; head -c 1 | od -An -tx1; kill -KILL $$'
    has_other_modes
    press '\x03'
    wait_for ' 03'
    wait_for status=137
    has_first_modes
}

test_modes_are_restored_after_a_timeout() {
    open_terminal
    run_script 'stty raw -echo; echo ready; sleep 1000' --timeout 5
    wait_for status=124
    has_first_modes
}

test_suspend_and_resume() {
    open_terminal
    # shellcheck disable=SC2016
    run_script 'stty -echo; echo ready; line=$(head -1); echo "got-$line"'
    press '\x1a'
    wait_for Stopped
    has_first_modes
    press 'fg\n'
    wait_until has_other_modes
    press 'more\n'
    wait_for got-more
}

test_emulation_is_mentioned_only_on_a_terminal() {
    [[ $(picket doctor) == *emulating* ]] || skip 'this host has hardware KVM'
    open_terminal
    run_script 'echo ready'
    wait_for 'picket: .*emulates'
    assert_status 0 picket run true
    assert_equal "$(<stderr)" ''
}

run_cases "$@"
