#!/bin/bash
# runs: machine
# needs: busybox-static containerd podman
# shellcheck disable=SC2016 # The guest expands its scripts.
source "$ROOT/tests/oci/common.sh"
isolate_engine "$@"

run() {
    ctr run --snapshotter native --runc-binary "$BUILD/picket" --cgroup '' --seccomp "$@"
}

test_run_exec_and_kill() {
    need_root
    printf '%s\n' 'version = 2' 'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]' >config.toml
    containerd --config config.toml 2>log &
    trap 'ctr task delete --force two || true; kill_background_jobs' EXIT
    make_root image
    tar -c -C image . | podman --storage-driver vfs --events-backend none import --quiet - localhost/test
    podman --storage-driver vfs --events-backend none save --quiet --output image.tar localhost/test
    wait_until test -S /run/containerd/containerd.sock
    ctr image import --snapshotter native image.tar

    assert_status 3 run --rm --env NAME=value localhost/test:latest one /bin/sh -c 'echo $NAME $$; exit 3'
    assert_equal "$(<stdout)" 'value 2'
    assert_status 1 run --rm --mount type=nfs,src=a,dst=/b localhost/test:latest bad /bin/true
    assert_match "$(<stderr)" 'OCI runtime create failed: config.json: mounts\[.*nfs'

    run --detach localhost/test:latest two /bin/sleep 1000
    assert_status 4 ctr task exec --exec-id more two /bin/sh -c 'cat /proc/2/comm; exit 4'
    assert_equal "$(<stdout)" sleep
    ctr task kill two
    wait_until eval 'ctr task list | grep -q STOPPED'
    assert_match "$(ctr task delete two 2>&1)" 'exit code 143'
}

run_cases "$@"
