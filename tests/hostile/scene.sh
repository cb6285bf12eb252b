# shellcheck shell=bash
# The files and the command that the programs here expect.

source "$ROOT/tests/cli/common.sh"

snapshot() {
    find outside fixed writable/above -printf '%p %m %n %s %T@ %C@\n' | sort
    find writable -type f -perm /6000 -o -type b,c
}

# hostile [--older-host] [OPTION]... -- ARG...
# Runs the program, which must change nothing out of bounds.
hostile() {
    local before options=() prefix=() status=0
    [[ $1 != --older-host ]] || { prefix=("$PROGRAMS/probe" older-host) && shift; }
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    rm -rf outside fixed writable
    mkdir -p outside fixed writable/{deep,above/nested}
    echo original | tee outside/file fixed/file >writable/above/nested/file
    echo input >outside/input
    ln -s "$PWD/outside" writable/absolute
    mkfifo writable/fifo
    before=$(snapshot)
    PICKET_KERNEL=$BUILD/picket-hostile.elf "${prefix[@]}" prlimit --nofile=512 \
        "${picket_run[@]}" "${options[@]}" --memory 64M --cwd /tmp --env OUTSIDE_FILE="$PWD/outside/file" \
        --ro fixed:/fixed --dir writable:/writable --ro writable/above/nested:/writable/above/nested \
        "$BUILD/tests/hostile/requests" "${@:2}" <outside/input || status=$?
    assert_equal "$(snapshot)" "$before"
    return $status
}
