#!/bin/bash
# The tests of IP sockets again, on the host's sockets.
# runs: qemu-2 hypercall lab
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

test_server() {
    check socket_server
}

test_udp() {
    check socket_udp
}

check_many() {
    local helper=("$BUILD/tests/abi/socket_many.glibc" --helper)
    [[ ${place_host[$PLACE]} == machine ]] || skip "too heavy for the lab"
    (($(ulimit -Hn) > 11000)) || skip "the hard limit on descriptors is too low"
    guest "$@" "${helper[@]}" server "$port" >log &
    wait_until grep -q listening log
    "${helper[@]}" clients "$port"
    wait $!
}

test_ten_thousand_clients() {
    port=$(free_port)
    check_many --net host
    port=$(free_port)
    rm log
    check_many --publish "$port:$port"
}

run_cases "$@"
