#!/bin/bash
# runs: machine lab
# needs: busybox-static jq
source "$ROOT/tests/oci/common.sh"

# setting FILE...: the contents of those of the files that the container's cgroup has.
setting() {
    local file directory
    for file; do
        for directory in $(cgroups_named "picket-test-$$"); do
            [[ ! -e $directory/$file ]] || cat "$directory/$file"
        done
    done | xargs
}

frozen() {
    [[ $(setting freezer.state cgroup.events) =~ FROZEN|frozen\ 1 ]]
}

# start_in_cgroup CONTROLLER RESOURCES
start_in_cgroup() {
    need_root
    grep -qw "^$1" /proc/cgroups || grep -qsw "$1" /sys/fs/cgroup/cgroup.controllers ||
        skip "the kernel has no $1 controller"
    start_bundle 'nproc; exec sleep 1000' \
        ".linux.cgroupsPath = \"picket-test-$$\" | .linux.resources += {$2}"
    assert_match "$(<"/proc/$(<pid)/cgroup")" "/picket-test-$$"
    wait_until test -s output
}

test_cpu_limits() {
    start_in_cgroup cpuset 'cpu: {quota: 45000, period: 50000, cpus: "0"}'
    assert_equal "$(setting cpu.max cpu.cfs_quota_us cpu.cfs_period_us cpuset.cpus)" '45000 50000 0'
    assert_output 1
}

test_memory_limit_and_pause() {
    start_in_cgroup memory 'memory: {limit: 67108864}'
    assert_equal "$(setting memory.max memory.limit_in_bytes)" $(((64 + 128) << 20))
    runtime pause box
    wait_until frozen
    status_is paused
    runtime resume box
    assert_equal "$(runtime exec box echo again)" again
    runtime pause box
    runtime delete --force box
    assert_equal "$(cgroups_named "picket-test-$$")" ''
}

run_cases "$@"
