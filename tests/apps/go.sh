#!/bin/bash
# runs: qemu-2 hypercall
# needs: wrk curl
source "$ROOT/tests/apps/server.sh"

check_server() {
    port=$(free_port)
    make_site
    start_server "$1" --ro "$PWD/site:/site" "$APPS/http_server" "$port" /site
    await_server fetch small
    fetch large | cmp - site/large
    fetch relay | cmp - site/large
    assert_match "$(fetch interface)" '^lo \[127\.0\.0\.1/8.*\] <nil>$'
    assert_bears_load small
    assert_status 52 fetch quit
    wait "$server"
}

test_published() {
    check_server publish
}

test_host_network() {
    check_server host
}

run_cases "$@"
