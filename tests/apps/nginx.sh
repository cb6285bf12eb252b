#!/bin/bash
# runs: qemu-2 hypercall
# needs: wrk curl libpcre2-8-0 libssl3 zlib1g
source "$ROOT/tests/apps/server.sh"

configure() {
    cat >site/nginx.conf <<END
daemon off;
worker_processes 2;
pid /tmp/nginx.pid;
events {}
http {
    access_log off;
    sendfile on;
    tcp_nopush on;
    $(printf '%s_temp_path /tmp/spool;\n' client_body proxy fastcgi uwsgi scgi)
    server {
        listen 127.0.0.1:$port;
        listen unix:/tmp/nginx.socket;
        root /site;
        location /version { return 200 $1; }
        location /proxied/ { proxy_pass http://unix:/tmp/nginx.socket:/; }
    }
}
END
}

has_version() {
    [[ $(fetch version) == "$1" ]]
}

check_nginx() {
    port=$(free_port)
    make_site
    configure first
    start_server "$1" --ro "$APPS/nginx/usr/sbin:/nginx" --ro "$PWD/site:/site" \
        /nginx/nginx -e /dev/stdout -c /site/nginx.conf > >(tee errors)
    await_server has_version first
    fetch large | cmp - site/large
    fetch proxied/large | cmp - site/large
    assert_bears_load small
    assert_bears_load small -H 'Connection: close'
    assert_equal "$(<errors)" ''

    configure second
    kill -HUP "$server"
    await_server has_version second
    kill -TERM "$server"
    wait "$server"
}

test_published() {
    check_nginx publish
}

test_host_network() {
    check_nginx host
}

run_cases "$@"
