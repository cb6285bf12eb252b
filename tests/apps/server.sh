# shellcheck shell=bash
# For the tests that run a server in the guest and its real clients on the host's loopback.

source "$ROOT/tests/lib.sh"
# shellcheck disable=SC2034 # For the tests.
APPS=$BUILD/tests/apps

# start_server publish|host ARG...: runs picket in the background as $server, with the guest's
# $port reachable at the host's, by --publish or by --net host.
start_server() {
    local options network=(--net host)
    read -ra options <<<"${place_options[$PLACE]}"
    [[ $1 == host ]] || network=(--publish "${port:?}:$port")
    picket run "${options[@]}" "${network[@]}" "${@:2}" &
    server=$!
}

# await_server COMMAND...: polls until the command succeeds, unless the server ends first.
await_server() {
    wait_until server_answers "$@"
}

server_answers() {
    kill -0 "$server" || fail "the server has ended"
    "$@" &>/dev/null
}

# fetch PATH [OPTION]...
fetch() {
    curl --silent --show-error --fail --noproxy '*' --max-time 120 "${@:2}" "http://127.0.0.1:$port/$1"
}

make_site() {
    mkdir site
    echo hello >site/small
    head -c 1M /dev/urandom >site/large
}

# Serves wrk for a second or more, with no error.
assert_bears_load() {
    local seconds=1
    until wrk -t1 -c8 -d"$seconds" --timeout 120 "${@:2}" "http://127.0.0.1:$port/$1" >wrk.log &&
        grep -q ' [1-9][0-9]* requests in' wrk.log; do
        (((seconds *= 2) < 120)) || fail "wrk got no answer: $(<wrk.log)"
    done
    ! grep -e 'Socket errors' -e 'Non-2xx' wrk.log || fail "wrk saw errors"
}
