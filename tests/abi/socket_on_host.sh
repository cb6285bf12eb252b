#!/bin/bash
# The tests of IP sockets again, on the host's sockets.
# runs: qemu-1 qemu-2 hypercall exit
source "$ROOT/tests/lib.sh"

check() {
    local flags=(--picket)
    [[ ${place_host[$PLACE]} == machine ]] || flags+=(--light)
    guest --net host --cwd /tmp "$BUILD/tests/abi/$1.glibc" "${flags[@]}" | sed '/^PASS/d; s/^/: /'
}

test_stream() {
    check socket_stream
}

test_tcp() {
    check socket_tcp
}

test_udp() {
    check socket_udp
}

run_cases "$@"
