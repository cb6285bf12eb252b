# shellcheck shell=bash
# The helpers of the shell tests. tests/README.md shows how to use them.

source "$ROOT/tests/places.sh"
# shellcheck disable=SC2034 # For the tests.
PROGRAMS=$BUILD/tests/programs
status_skipped=77 status_known=78

fail() {
    echo "$*" >&2
    exit 1
}

# Ends the case as skipped, for a machine that lacks what it needs.
skip() {
    echo "$*" >&2
    exit $status_skipped
}

# known_failure REASON COMMAND...: ends the case. It fails once the command succeeds.
known_failure() {
    ! ("${@:2}") || fail "no longer fails: $1"
    echo "$1" >&2
    exit $status_known
}

# `picket run` with the options of the place where the test runs.
guest() {
    local options
    read -ra options <<<"${place_options[$PLACE]}"
    picket run "${options[@]}" "$@"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]}: got '$1', expected '$2'"
}

# assert_match TEXT REGEX
assert_match() {
    [[ $1 =~ $2 ]] || fail "line ${BASH_LINENO[0]}: '$1' does not match '$2'"
}

# assert_status STATUS COMMAND...: leaves the command's output in the files stdout and stderr.
assert_status() {
    local status=0
    "${@:2}" >stdout 2>stderr || status=$?
    ((status == $1)) || fail "line ${BASH_LINENO[0]}: status $status, expected $1: $(<stderr)"
}

# wait_until COMMAND...: polls until the command succeeds.
wait_until() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || fail "line ${BASH_LINENO[0]}: timed out waiting for: $*"
        sleep 0.05
    done
}

# overwrite FILE OFFSET TEXT: the text may have escapes, such as \x01.
overwrite() {
    printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# Prints a port that nothing listens on, below the range that Linux hands out by itself.
free_port() {
    local port
    while port=$((10000 + SRANDOM % 20000)) && grep -qs "$(printf ':%04X ' $port)" /proc/net/tcp*; do
        continue
    done
    echo $port
}

kill_tree() {
    local child children=()
    read -ra children 2>/dev/null <"/proc/$1/task/$1/children" || true
    kill -KILL "$1" 2>/dev/null || true
    for child in "${children[@]}"; do
        kill_tree "$child"
    done
}

kill_background_jobs() {
    local pid
    for pid in $(jobs -pr); do
        kill_tree "$pid"
    done
}

run_case() (
    set -eEuo pipefail
    trap 'echo "line $LINENO: status $? from: $BASH_COMMAND" >&2' ERR
    trap kill_background_jobs EXIT
    mkdir "$1"
    cd "$1"
    "test_$1"
)

# The last line of a test: runs the named cases, or else every function named test_CASE.
run_cases() {
    local cases=("$@") name
    (($#)) || mapfile -t cases < <(compgen -A function test_ | cut -d_ -f2-)
    set +e
    for name in "${cases[@]}"; do
        run_case "$name" >"$name.log" 2>&1
        case $? in
        0) set -- PASS ;;
        "$status_skipped") set -- SKIP ;;
        "$status_known") set -- KNOWN ;;
        *) set -- FAIL ;;
        esac
        tail -n 40 "$name.log" | grep -a ''
        echo "$1 $name"
    done
    echo END
}
