#!/bin/bash
# runs: qemu-2 hypercall
source "$ROOT/tests/apps/server.sh"

is_listening() {
    grep -q "0100007F:$(printf %04X "$port") 00000000:0000 0A" /proc/net/tcp
}

# With a negative length, netperf runs for that many transactions or bytes.
test_client_in_guest() {
    local kind
    port=$(free_port)
    "$APPS/netperf/usr/bin/netserver" -D -N -4 -L 127.0.0.1 -p "$port" &
    wait_until is_listening
    for kind in TCP_RR:200 UDP_RR:200 TCP_CRR:50 TCP_STREAM:1000000 TCP_MAERTS:1000000; do
        assert_status 0 guest --net host "$APPS/netperf/usr/bin/netperf" -4 -H 127.0.0.1 \
            -L 127.0.0.1 -p "$port" -t "${kind%:*}" -l "-${kind#*:}" -P 0 -v 0 \
            -- -H 127.0.0.1 -L 127.0.0.1
        assert_match "$(<stdout)" '^ *[0-9.]*[1-9][0-9.]* *$'
    done
}

run_cases "$@"
