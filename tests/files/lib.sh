# shellcheck shell=bash
# What the tests of shares and streams have in common.
source "$ROOT/tests/lib.sh"

tool=$PROGRAMS/file_tool

# in_share OPTION SCRIPT: runs BusyBox's shell in ./share, shared by --dir or --ro as /share.
in_share() {
    mkdir -p share
    guest "$1" share:/share --ro "$tool:/tool" --cwd /share "${@:3}" /bin/busybox sh -ec "$2"
}

# start COMMAND...: runs it in the background, with `to` and `from` as its input and output.
start() {
    rm -f to.fifo from.fifo
    mkfifo to.fifo from.fifo
    "$@" <to.fifo >from.fifo 2>&1 &
    started=$!
    exec {to}>to.fifo {from}<from.fifo
}

# Ends the input of what `start` started, and waits for it.
finish() {
    exec {to}>&-
    wait "$started"
}

next_line() {
    local line
    read -r -u "$from" line
    echo "$line"
}

# start_shell OPTION: a guest that stays up while the host changes the share.
start_shell() {
    # shellcheck disable=SC2016 # For the guest's shell.
    start in_share "$1" 'while read -r line; do echo $(eval "$line" 2>&1); done'
}

# ask SCRIPT: what that guest prints for it, on one line.
ask() {
    echo "$1" >&"$to"
    next_line
}

# answers SCRIPT EXPECTED
answers() {
    [[ $(ask "$1") == "$2" ]]
}
