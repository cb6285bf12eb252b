# shellcheck shell=bash
# What the tests of the picket command share.

source "$ROOT/tests/lib.sh"

# As `guest`, for where a function will not do.
read -ra picket_run <<<"picket run ${place_options[$PLACE]}"

# assert_refused STATUS REGEX COMMAND...: the command prints one line that names the cause.
assert_refused() {
    assert_status "$1" "${@:3}"
    assert_equal "$(wc -l <stderr) $(<stdout)" '1 '
    assert_match "$(<stderr)" "^picket: .*$2"
}

is_ready_or_gone() {
    grep -qs ready stdout || has_ended "$picket_pid"
}

# start_guest ARG...: runs a guest in the background until it prints "ready". Sets $picket_pid.
start_guest() {
    rm -f stdout
    # Bash would give a background job /dev/null for stdin, and have it ignore SIGINT.
    { env --default-signal "${picket_run[@]}" "$@" >stdout 2>stderr <&9 9<&- & } 9<&0
    picket_pid=$!
    wait_until is_ready_or_gone
    grep -q ready stdout || fail "the guest ended early: $(<stderr)"
}

# assert_exits STATUS: waits for the guest that start_guest started.
assert_exits() {
    local status=0
    wait "$picket_pid" || status=$?
    assert_equal $status "$1"
}

qemu_pid() {
    local pid
    read -r pid _ <"/proc/$picket_pid/task/$picket_pid/children" || true
    echo "${pid:?picket has no child}"
}

# status_field PID NAME
status_field() {
    sed -n "s/^$2:[[:space:]]*//p" "/proc/$1/status"
}

is_stopped() {
    [[ $(status_field "$1" State) == T* ]]
}

has_ended() {
    [[ $(status_field "$1" State 2>/dev/null) != [^ZX]* ]]
}

# statistic NAME: its value in the output of --stats.
statistic() {
    sed -n "s/^$1: //p" stderr
}

# run_with_limit RUNNER ARG...: gives a guest the shortest --timeout in which it prints "ready".
# Sets $status, and leaves the output in the files stdout and stderr.
run_with_limit() {
    local seconds
    for seconds in 0.5 2 8 32 128; do
        status=0
        "$1" --timeout $seconds "${@:2}" >stdout 2>stderr || status=$?
        ! grep -aq ready stdout || return 0
    done
    fail "the guest never got ready: $(<stderr)"
}

assert_times_out() {
    run_with_limit "$@"
    assert_equal "$status $(<stderr)" '124 picket: the program timed out'
}
