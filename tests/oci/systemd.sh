#!/bin/bash
# runs: lab
# needs: busybox-static jq systemd dbus-daemon
source "$ROOT/tests/oci/common.sh"

as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)

runtime() {
    "${as_user[@]}" picket --systemd-cgroup "$@"
}

# A user's systemd, with a cgroup and a message bus of its own.
start_systemd() {
    local units=$PWD/home/.config/systemd/user cgroup=/sys/fs/cgroup/manager
    export HOME=$PWD/home XDG_RUNTIME_DIR=$PWD/home
    mkdir -p "$units" /run/systemd/system $cgroup
    printf '[Unit]\nWants=dbus.socket dbus.service\n' >"$units/default.target"
    printf '[Socket]\nListenStream=%%t/bus\n' >"$units/dbus.socket"
    printf '[Service]\nExecStart=dbus-daemon --session --address=systemd:\n' >"$units/dbus.service"
    echo +memory >/sys/fs/cgroup/cgroup.subtree_control
    chown -R 65534:65534 home $cgroup
    (echo 0 >$cgroup/cgroup.procs && exec "${as_user[@]}" /lib/systemd/systemd --user) &
    wait_until "${as_user[@]}" busctl --user status org.freedesktop.systemd1 >/dev/null 2>&1
    echo 0 >$cgroup/init.scope/cgroup.procs
}

test_scope() {
    local cgroup
    go_public
    make_bundle true '.linux.cgroupsPath = "pods-one.slice:picket:box"'
    start_systemd
    runtime create box
    cgroup=$(cut -d: -f3 "/proc/$(runtime state box | jq .pid)/cgroup")
    assert_equal "$cgroup" /manager/pods.slice/pods-one.slice/picket-box.scope/container
    assert_equal "$(<"/sys/fs/cgroup$cgroup/memory.max")" $((256 << 20))
    runtime delete box
    wait_until test ! -e "/sys/fs/cgroup${cgroup%/*}"
}

run_cases "$@"
