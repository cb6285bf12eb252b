# shellcheck shell=bash
# What the OCI tests share: a small root file system, and a bundle around it.
source "$ROOT/tests/lib.sh"

public= # What go_public has made.

# make_root DIRECTORY
make_root() {
    local applet
    mkdir -p "$1"/{bin,etc,run,var,home/guest} && mkdir -m 1777 "$1/tmp"
    cp /bin/busybox "$1/bin"
    for applet in sh cat echo id ls sleep true; do
        ln -s busybox "$1/bin/$applet"
    done
    ln -s /run "$1/var/run"
    printf '%s\n' root:x:0:0::/root:/bin/sh guest:x:1000:1000::/home/guest:/bin/sh >"$1/etc/passwd"
}

# make_bundle SCRIPT [JQ-FILTER]: the sample configuration, changed by the filter, runs the script.
make_bundle() {
    [[ -d rootfs ]] || make_root rootfs
    jq --arg script "$1" ".process.args = [\"sh\", \"-c\", \$script] | ${2:-.}" \
        "$ROOT/tests/oci/config.json" >config.json
    trap 'runtime delete --force box; kill_background_jobs; rm -rf "${public:-}"' EXIT
}

runtime() {
    picket --root "$PWD/state" "$@"
}

status_is() {
    [[ $(runtime state box | jq -r .status) == "$1" ]]
}

# Starts the bundle as "box", with its output going to the file `output`.
start_bundle() {
    make_bundle "$@"
    runtime create --pid-file pid box >output 2>&1 </dev/null || fail "create: $(<output)"
    runtime start box
}

run_bundle() {
    start_bundle "$@"
    wait_until status_is stopped
    runtime delete box
}

# assert_output LINE...
assert_output() {
    assert_equal "$(<output)" "$(printf '%s\n' "$@")"
}

as_ordinary_user() {
    ((EUID)) || set -- setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
    "$@"
}

# Moves to a directory that other users can enter, and takes picket along.
go_public() {
    public=$(mktemp -d)
    trap 'rm -rf "$public"' EXIT
    chmod 755 "$public" && cd "$public" || exit
    mkdir -m 755 command && cp "$BUILD"/picket{,.elf} command && PATH=$PWD/command:$PATH
}

need_root() {
    ((EUID == 0)) || skip 'needs root'
}

# Runs the test again with a network and mounts of its own, where /run, /var/lib and /dev/shm are in
# its directory: engines keep sockets, locks and caches there whatever their options say.
isolate_engine() {
    local directory
    ((EUID == 0)) || return 0
    [[ ${ENGINE_IS_ISOLATED:-} ]] || ENGINE_IS_ISOLATED=1 exec unshare --mount --net bash "$0" "$@"
    for directory in /run /var/lib /dev/shm; do
        mkdir -p "private$directory" && mount --bind "private$directory" $directory || exit
    done
    busybox ip link set lo up
}

# cgroups_named NAME: the cgroups of that name that a relative path has made.
cgroups_named() {
    find /sys/fs/cgroup -type d -name "$1" 2>/dev/null
}

remove_cgroups() {
    cgroups_named "$1" | xargs -r rmdir
}
