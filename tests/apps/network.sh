#!/bin/bash
# runs: qemu-2 hypercall
# needs: busybox-static ca-certificates curl openssl
source "$ROOT/tests/apps/server.sh"

start_host_server() {
    port=$(free_port)
    make_site
    busybox httpd -f -p "127.0.0.1:$port" -h site &
    wait_until fetch small
}

test_only_host_network_reaches_the_host() {
    start_host_server
    assert_status 0 guest --net host busybox wget -qO- "http://127.0.0.1:$port/small"
    assert_equal "$(<stdout)" hello
    assert_status 1 guest busybox wget -qO- "http://127.0.0.1:$port/small"
    assert_match "$(<stderr)" 'Connection refused'
}

test_published_port_may_differ() {
    port=$(free_port)
    make_site
    guest --publish "$port:80" --ro "$PWD/site:/site" busybox httpd -f -p 80 -h /site &
    wait_until fetch small
    fetch large | cmp - site/large
}

test_taken_port_is_named() {
    start_host_server
    assert_status 125 guest --publish "$port:80" busybox true
    assert_equal "$(<stderr)" \
        "picket: cannot publish port $port on 127.0.0.1: Address already in use"
}

test_localhost_resolves() {
    assert_match "$(guest getent ahosts localhost)" '127\.0\.0\.1'
    assert_match "$(guest --net host getent ahosts localhost)" '127\.0\.0\.1'
}

# Status 60 says that the host's authorities were loaded, and that none vouches for the server.
test_tls_finds_its_certificates() {
    port=$(free_port)
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -keyout key -out certificate
    openssl s_server -quiet -www -accept "127.0.0.1:$port" -key key -cert certificate &
    wait_until curl -s --noproxy '*' --cacert certificate -o page "https://localhost:$port"
    assert_status 60 guest --net host curl -v "https://localhost:$port"
    assert_match "$(<stderr)" 'CAfile: /etc/ssl/certs/ca-certificates.crt'
    assert_status 0 guest --net host --ro "$PWD" curl --cacert certificate "https://localhost:$port"
    assert_match "$(<stdout)" 'Ciphers supported'
}

run_cases "$@"
