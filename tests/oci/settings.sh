#!/bin/bash
# runs: machine
# needs: busybox-static jq
# shellcheck disable=SC2016 # The guest and jq expand their scripts.
source "$ROOT/tests/oci/common.sh"

test_process() {
    run_bundle 'echo $GREETING $HOME $PWD $(hostname) $(id -u) $(id -G) $(umask) $(ulimit -n)
        ulimit -Hc; grep -E "CapEff|CapBnd|NoNewPrivs" /proc/self/status | xargs' \
        '.process |= (.user = {uid: 1000, gid: 20, additionalGids: [30], umask: 63}
            | .cwd = "/new/place" | .env += ["GREETING=héllo"]
            | .capabilities += {ambient: ["CAP_KILL"], inheritable: ["CAP_KILL"]}
            | .rlimits += [{type: "RLIMIT_CORE", soft: 0, hard: 0}])'
    assert_output 'héllo /home/guest /new/place box 1000 20 30 0077 512' 0 \
        'CapEff: 0000000000000020 CapBnd: 0000000000000022 NoNewPrivs: 1'
}

test_file_as_others_write_it() {
    make_bundle 'ulimit -Hn; ulimit -Hf; true >/file' '.root = {path: "rootfs", readOnly: true}
        | .process.rlimits += [{type: "RLIMIT_FSIZE", soft: 4242, hard: 4242}] | .hooks = null | .new = 1'
    sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/; s/4242/18446744073709551615/' config.json
    runtime create box >output 2>&1
    runtime start box
    wait_until status_is stopped
    assert_match "$(<output)" $'^1024\nunlimited\n.*Read-only'
}

test_mounts() {
    mkdir -p data/{hidden,fixed} && echo secret | tee data/key >data/hidden/key && cp /bin/busybox data
    run_bundle 'try() { "$@" 2>&1 | sed "s/.*: //"; }
        echo made >/run/data/made; try touch /ro/x; try /ro/busybox true; try touch /x
        try touch /run/data/fixed/x; cat /run/data/key; ls /run/data/hidden; cat /etc/key
        stat -c "%a %u" /small; try dd if=/dev/zero of=/small/file bs=64k count=2 status=none' \
        '.root.readonly = true | .mounts += [
            {destination: "/var/run/data/gone", type: "tmpfs"},
            {destination: "/var/run/data", type: "bind", source: "data", options: ["rbind"]},
            {destination: "/ro", source: "data", options: ["bind", "ro", "noexec"]},
            {destination: "/etc/key", type: "bind", source: "data/key"},
            {destination: "/small", type: "tmpfs", options: ["size=64k", "mode=750", "uid=7"]}]
        | .linux.maskedPaths += ["/var/run/data/key", "/run/data/hidden", "/absent"]
        | .linux.readonlyPaths += ["/run/data/fixed"]'
    assert_output 'Read-only file system' 'Permission denied' 'Read-only file system' \
        'Read-only file system' secret '750 7' 'No space left on device'
    assert_equal "$(<data/made)" made
}

test_files_beside_a_volume() {
    local volume='.mounts += [{destination: "/app/data", type: "bind", source: "data"}]'
    mkdir data
    run_bundle 'touch /app/file' "$volume | .root.readonly = true"
    assert_output 'touch: /app/file: Read-only file system'
    run_bundle 'echo kept >/app/file' "$volume | .root.readonly = false"
    assert_equal "$(<rootfs/app/file)" kept
}

test_files_belong_to_their_maker() {
    need_root
    run_bundle 'cd /tmp; echo >file; mkdir folder; ln -s file link; echo >>/etc/passwd' \
        '.process.user = {uid: 1000, gid: 20}'
    assert_equal "$(stat -c %u:%g rootfs/tmp/* | xargs)" '1000:20 1000:20 1000:20'
    assert_match "$(<output)" 'passwd: Permission denied'
}

test_memory_and_task_limits() {
    run_bundle 'awk "/MemTotal/ { print \$2 <= 65536 }" /proc/meminfo
        for i in 1 2 3 4 5; do sleep 1000 & echo $i; done' \
        '.linux.resources = {memory: {limit: 67108864}, pids: {limit: 3}}'
    assert_match "$(<output)" $'^1\n1\n2\n[^\n]*fork'
}

test_hooks() {
    run_bundle true 'def hook($name): [{path: "/bin/sh", env: ["NAME=" + $name],
            args: ["sh", "-c", "echo $NAME $(/usr/bin/jq -r .status) >>hooks"]}];
        .hooks = (["prestart", "createRuntime", "createContainer", "poststart", "poststop"]
            | map({(.): hook(.)}) | add)'
    assert_equal "$(xargs <hooks)" \
        'prestart creating createRuntime creating createContainer creating poststart running poststop stopped'
}

test_network_namespace() {
    need_root
    start_bundle 'exec nc -l -p 80 -e echo served' \
        '.linux.sysctl["net.ipv4.ip_default_ttl"] = "33"
        | .process.capabilities |= map_values(. + ["CAP_NET_BIND_SERVICE"])'
    local inside=(nsenter "--net=/proc/$(<pid)/ns/net")
    assert_equal "$("${inside[@]}" cat /proc/sys/net/ipv4/ip_default_ttl)" 33
    wait_until "${inside[@]}" bash -c 'cat </dev/tcp/127.0.0.1/80 >answer' 2>/dev/null
    assert_equal "$(<answer)" served
}

test_user_namespace() {
    need_root
    go_public
    make_root rootfs && chown -R 100000:100000 rootfs
    run_bundle 'stat -c %u /bin/busybox; touch /made' \
        '.linux |= (.namespaces += [{type: "user"}]
            | .uidMappings = [{containerID: 0, hostID: 100000, size: 65536}] | .gidMappings = .uidMappings)'
    assert_output 0
    assert_equal "$(stat -c %u rootfs/made)" 100000
}

test_ordinary_user() {
    go_public
    ((EUID)) || chown 65534 .
    runtime() { as_ordinary_user picket --root "$PWD/state" "$@"; }
    run_bundle 'hostname; ip -o link | cut -d: -f2'
    assert_output box ' lo'
}

# refuse JQ-FILTER REGEX
refuse() {
    make_bundle true "$1"
    assert_status 125 runtime create box
    assert_match "$(<stderr)" "^picket: config.json: $2[^"$'\n'"]*\$"
    assert_equal "$(ls -A state)" ''
}

test_broken_fields_are_named() {
    refuse 'del(.ociVersion)' 'ociVersion is missing'
    refuse '.process.args = []' 'process.args\[0] is missing'
    refuse '.process.args = "sh"' 'process.args must be a list, not "sh"'
    refuse '.process.cwd = "tmp"' 'process.cwd must be an absolute path'
    refuse '.process.user.uid = -1' 'process.user.uid must be from 0'
    refuse '.process.env += ["A"]' 'process.env\[2] must be NAME=VALUE'
    refuse '.process.env += ["A=\u0000"]' 'process.env\[2] must not hold a NUL'
    refuse '.process.rlimits[0].soft = 2000' 'process.rlimits\[0].soft must be from 0 to 1024'
    refuse '.process.terminal = true' 'process.terminal is true, which needs --console-socket'
    refuse '.root.path = "nowhere"' 'root.path is nowhere: No such file'
    refuse '.root.readonly = "true"' 'root.readonly must be true or false'
    refuse '.mounts[1].options += ["size=1x"]' 'mounts\[1].options\[3] is .size=1x'
    refuse '.linux.namespaces[1].path = "/absent"' 'linux.namespaces\[1].path is /absent'
    refuse '.hooks.prestart = [{path: "/bin/sh", args: ["sh", "-c", "echo why; exit 3"]}]' \
        'hooks.prestart\[0] .* status 3: why'
    refuse '.hooks.prestart = [{path: "/bin/sleep", args: ["sleep", "99"], timeout: 1}]' \
        'hooks.prestart\[0] .* timed out'
    printf '{\n"a": 1,\n}' >config.json
    assert_status 125 runtime create box
    assert_match "$(<stderr)" 'config.json: line 3 is not JSON'
}

test_what_cannot_be_honoured_is_refused() {
    local seccomp='.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW"}
        | .linux.seccomp.syscalls[0] = {action: "SCMP_ACT_ERRNO"} + '
    refuse "$seccomp"'{names: ["keyctl", "mkdir"]}' 'linux.seccomp restricts mkdir'
    refuse "$seccomp"'{names: ["socket"], args: [{index: 0, value: 2, op: "SCMP_CMP_EQ"}]}' \
        'linux.seccomp restricts socket'
    refuse '.linux.seccomp.defaultAction = "SCMP_ACT_KILL"' 'linux.seccomp restricts accept'
    refuse '.process.apparmorProfile = "mine"' 'process.apparmorProfile is mine'
    refuse '.process.selinuxLabel = "a:b:c"' 'process.selinuxLabel is not supported'
    refuse '.linux.resources.blockIO.weight = 10' 'linux.resources.blockIO is not supported'
    refuse '.linux.resources.cpu.idle = 1' 'linux.resources.cpu.idle is not supported'
    refuse '.linux.resources.memory += {kernel: -1, kernelTCP: 1000000}' \
        'linux.resources.memory.kernelTCP is not supported'
    refuse '.linux.resources.memory = {swap: 134217728}' 'linux.resources.memory.swap needs a limit'
    refuse '.linux.resources.cpu.quota = 50000' 'linux.resources.cpu.quota needs a cgroup'
    refuse '.linux.devices = [{path: "/dev/fuse"}]' 'linux.devices\[0].path is /dev/fuse'
    refuse '.linux.sysctl["kernel.shmmax"] = "1"' 'linux.sysctl.kernel.shmmax is not supported'
    refuse '.mounts[0].options = ["hidepid=2"]' 'mounts\[0].options\[0] is .hidepid=2'
    refuse '.mounts[0].type = "nfs"' 'mounts\[0].type is .nfs'
    refuse '.mounts[0] = {destination: "/x", type: "bind", source: "/"}' 'mounts\[0] would show'
}

run_cases "$@"
