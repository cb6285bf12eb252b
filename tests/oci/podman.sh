#!/bin/bash
# runs: machine
# needs: busybox-static podman containernetworking-plugins iptables redis-server redis-tools
# shellcheck disable=SC2016 # The guest expands its scripts.
source "$ROOT/tests/oci/common.sh"
isolate_engine "$@"

podman() {
    command podman --runtime "$BUILD/picket" --cgroup-manager cgroupfs --storage-driver vfs \
        --events-backend none "$@"
}

# The container's cgroup is made below the test's own.
run() {
    podman run --pull never --cgroups no-conmon --cgroup-parent "picket-test-$$" "$@"
}

set_up() {
    need_root
    trap 'podman rm --all --force --time 0 >/dev/null; remove_cgroups "picket-test-$$"' EXIT
    [[ ! -e ../imported ]] || return 0
    make_root image
    ldd /usr/bin/redis-server | grep -o '/[^ ]*' | xargs cp -L --parents -t image /usr/bin/redis-server
    tar -c -C image . | podman import --quiet - localhost/test >../imported
}

test_streams_user_and_volumes() {
    set_up
    mkdir -m 777 data
    assert_status 3 run --rm --network none -i -e NAME=value -u 1000 -v "$PWD/data:/rw" \
        -v "$PWD/data:/ro:ro" test sh -c 'cat >/rw/file; echo $NAME $(id -u) $(cat /ro/file)
            touch /ro/other; exit 3' <<<input
    assert_equal "$(<stdout)" 'value 1000 input'
    assert_equal "$(<stderr)" 'touch: /ro/other: Read-only file system'
    assert_equal "$(stat -c %u data/file)" 1000
    assert_status 1 run --rm --read-only test sh -c 'echo >/tmp/file && ip -o address && echo >/file'
    assert_match "$(<stdout) $(<stderr)" 'eth0 +inet 10\..*/file: Read-only'
    assert_status 127 run --rm --network none test missing
}

test_terminal() {
    set_up
    mkfifo keys && exec 8<>keys
    run --rm --network none -it test sh -c 'trap "echo caught; exit 4" INT; tty; sleep 1000 & wait' <keys >screen &
    wait_until grep -q /dev/pts/0 screen
    printf '\3' >&8
    assert_status 4 wait $!
    assert_match "$(<screen)" $'caught\r'
}

answers() {
    [[ $(redis-cli -p 7000 ping 2>&1) == PONG ]]
}

test_redis_exec_and_stop() {
    set_up
    run --detach --name redis --cpus 1 --memory 256m -p 127.0.0.1:7000:6379 test \
        redis-server --protected-mode no --dir /tmp
    wait_until answers
    assert_equal "$(redis-cli -p 7000 set key value) $(redis-cli -p 7000 get key)" 'OK value'
    assert_status 5 podman exec -i -u 1000 redis sh -c 'cat - /proc/2/comm; id -u; nproc; exit 5' <<<input
    assert_equal "$(xargs <stdout)" 'input redis-server 1000 1'
    assert_match "$(podman exec -t redis busybox tty)" '^/dev/pts/'
    podman stop --time 100 redis
    assert_equal "$(podman inspect --format '{{.State.ExitCode}}' redis)" 0
    podman start redis
    wait_until answers
    assert_equal "$(redis-cli -p 7000 get key)" value
}

run_cases "$@"
