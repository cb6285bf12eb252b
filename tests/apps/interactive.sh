#!/bin/bash
# runs: qemu-2
# needs: bash-static tmux vim-tiny
# shellcheck disable=SC2016 # The shell on the terminal expands these.
source "$ROOT/tests/lib.sh"

tmux() { command tmux -S tmux.socket -f /dev/null "$@"; }
press() { tmux send-keys "$@"; }
enter() { press "$1" Enter; }
screen_has() { grep -Eq "$1" <<<"$(tmux capture-pane -p)"; }
# The screen also shows what was typed, so each pattern is text that a command computes.
wait_for() { wait_until screen_has "$1"; }
modes() { stty -F "$(tmux display-message -p '#{pane_tty}')" -g; }

# Leaves an interactive bash in the guest, started from a shell that never touches the modes.
start_bash() {
    env --default-signal tmux -D -S tmux.socket -f /dev/null &
    wait_until test -S tmux.socket
    tmux new-session -d -x 90 -y 30 "PATH='$PATH' PS1='host> ' exec dash -i"
    wait_for 'host>'
    first_modes=$(modes)
    enter "picket run ${place_options[$PLACE]} --dir . --env PS1='guest> ' bash-static --norc"
    wait_for '^guest>'
}

test_terminal_is_the_controlling_one() {
    start_bash
    enter 'echo "$(tty):$(stty size):${-//[^m]/}" >/dev/tty'
    wait_for '^/dev/pts/0:30 90:m$'
    press 'echo wrong' C-w 'right-$((6 * 7))' Enter
    wait_for '^right-42$'
    tmux resize-window -x 100 -y 40
    enter 'until ((LINES == 40)); do sleep 0.1; done; echo "$COLUMNS wide"'
    wait_for '^100 wide$'
}

test_keys_reach_the_foreground_job() {
    start_bash
    enter '(echo "$((1 + 1)) running"; exec sleep 1000) | cat'
    wait_for '^2 running$'
    press C-z
    wait_for 'Stopped'
    enter 'head -1 & wait $!; echo "reader $?"'
    wait_for '^reader 149$'
    enter 'kill -KILL %2; (trap "exit 9" INT; echo "$((1 + 2)) running"; while :; do read -rt 1; done); echo "job $?"'
    wait_for '^3 running$'
    press C-c
    wait_for 'job 9$'
    enter 'bg %1; kill -INT %1; wait -f %1; echo "first $?"'
    wait_for '^first 130$'
}

vi_has_columns() {
    screen_has "columns=$1" || ! enter ':set columns?'
}

test_vi_edits_and_the_modes_come_back() {
    start_bash
    enter 'vim.tiny -u NONE -N -n note'
    wait_for '"note" \[New\]'
    press i 'first line'
    wait_for '^first line$'
    press C-c
    wait_until vi_has_columns 90
    press C-z
    wait_for 'Stopped'
    enter fg
    wait_for '^~'
    tmux resize-window -x 70 -y 20
    wait_until vi_has_columns 70
    press o 'second line' Escape
    enter :wq
    wait_until grep -qs second note
    wait_for 'guest>'
    enter 'stty raw; kill -KILL $$'
    wait_for 'host> *$'
    assert_equal "$(<note)" $'first line\nsecond line'
    assert_equal "$(modes)" "$first_modes"
}

run_cases "$@"
