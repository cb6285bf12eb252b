#!/bin/bash
# runs: qemu-2 hypercall
# needs: redis-tools
source "$ROOT/tests/apps/server.sh"

ask() {
    redis-cli -p "$port" "$@"
}

# Debian's server is a link to this program, which goes by the name that it is called.
start_redis() {
    ln -sf /usr/bin/redis-check-rdb redis-server
    start_server "$1" --dir "$PWD" ./redis-server --port "$port" --bind 127.0.0.1 --save '' \
        --enable-debug-command yes
    await_server ask -e ping
}

stop_redis() {
    ask shutdown nosave
    wait "$server"
}

has_saved() {
    [[ $(ask info persistence) == *rdb_bgsave_in_progress:0* ]]
}

check_redis() {
    local digest
    port=$(free_port)
    start_redis "$1"
    redis-benchmark -p "$port" -q -c 10 -n 500 -r 1000 -t set,get,lpush
    assert_equal "$(ask llen mylist)" 500
    digest=$(ask debug digest)
    assert_equal "$(ask bgsave)" 'Background saving started'
    wait_until has_saved
    stop_redis
    redis-check-rdb dump.rdb

    start_redis "$1"
    assert_equal "$(ask debug digest)" "$digest"
    stop_redis
}

test_published() {
    check_redis publish
}

test_host_network() {
    check_redis host
}

run_cases "$@"
