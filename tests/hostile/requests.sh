#!/bin/bash
# runs: qemu-2 hypercall
source "$ROOT/tests/hostile/scene.sh"

run_all() {
    local flags=()
    [[ ${place_host[$PLACE]} == machine ]] || flags=(--light)
    # Indented, so that the runner counts this file's cases and not the program's.
    hostile "$@" --cpus 2 -- "${flags[@]}" | sed 's/^/  /'
}

test_wrong_requests() {
    run_all
}

test_wrong_requests_without_landlock() {
    run_all --older-host
}

run_cases "$@"
