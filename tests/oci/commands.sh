#!/bin/bash
# runs: machine
# needs: busybox-static jq
# shellcheck disable=SC2016 # The guest expands its scripts.
source "$ROOT/tests/oci/common.sh"

# assert_fails REGEX WORD...
assert_fails() {
    assert_status 125 runtime "${@:2}"
    assert_match "$(<stderr)" "$1"
}

test_lifecycle() {
    make_bundle 'trap "echo caught; exit" USR1; sleep 1000 & echo ready; wait' '.annotations.a = "b"'
    runtime create --bundle "$PWD" --pid-file pid box >output 2>&1
    assert_equal "$(runtime state box | jq -c '[.id, .status, .pid, .bundle, .annotations]')" \
        "[\"box\",\"created\",$(<pid),\"$(pwd -P)\",{\"a\":\"b\"}]"
    assert_fails 'already exists' create box
    assert_fails 'is created, not running' exec box true
    assert_output
    runtime start box
    wait_until grep -q ready output
    assert_fails 'is running, not created' start box
    assert_fails 'is running; stop it first' delete box
    assert_match "$(runtime list)" "box +$(<pid) +running"
    assert_equal "$(runtime list --format json | jq -r '.[].id') $(runtime list -q)" 'box box'
    assert_equal "$(runtime ps --format json box)" "[$(<pid)]"
    assert_match "$(runtime ps box)" $'PPID CMD\n0 +2 +1 sh\n0 +3 +2 '
    assert_match "$(<"/proc/$(<pid)/status")" $'NoNewPrivs:\t1\nSeccomp:\t2'
    runtime kill box usr1
    wait_until status_is stopped
    assert_output ready caught
    assert_fails 'container not running' kill box
    runtime delete box
    assert_fails 'does not exist' state box
    assert_equal "$(ls -A state)" ''
}

test_exec() {
    start_bundle 'echo first >/dev/shm/note; echo ready; exec sleep 1000'
    wait_until grep -q ready output
    assert_status 7 runtime exec -e GREETING=hi -u 1000:5 --cwd /etc box \
        sh -c 'cat - /dev/shm/note; echo $GREETING $HOME $PWD $(id -u) $(id -g) >&2; exit 7' <<<input
    assert_equal "$(<stdout) $(<stderr)" $'input\nfirst hi /home/guest /etc 1000 5'
    assert_status 127 runtime exec box missing
    assert_match "$(<stderr)" 'cannot run missing'
    jq -n '{cwd: "/", args: (["/bin/sh", "-c", "echo $#"] + [range(20000) | "argument"])}' >process
    assert_equal "$(runtime exec --process process box)" 19999
    assert_output ready
}

test_failed_exec_runs_and_leaves_nothing() {
    start_bundle 'exec sleep 1000'
    mkdir taken
    # The pipe stays open for as long as anything that the command started.
    assert_match "$(runtime exec --detach --pid-file taken box echo ran 2>&1 || true)" \
        '^picket: cannot write taken: Is a directory$'
    assert_equal "$(echo taken*)" taken
    jq .process config.json >process
    assert_fails 'takes no program' exec --process process box true
    assert_fails 'takes no .*--user' exec --process process --user 1000 box
}

descriptors_are() {
    local descriptors=("/proc/$(<pid)/fd/"*)
    (($(stat -L -c %F "${descriptors[@]}" 2>/dev/null | grep -c 'fifo\|socket') <= $1))
}

test_many_execs_leave_nothing() {
    local i
    start_bundle 'exec sleep 1000'
    assert_equal "$(for i in {1..12}; do runtime exec box echo "$i" & done | sort -n | xargs)" \
        "$(echo {1..12})"
    # The control socket, and QEMU's.
    wait_until descriptors_are 2
}

lacks_cat() {
    [[ $(runtime ps box) != *cat* ]]
}

test_exec_follows_its_stand_in() {
    start_bundle 'exec sleep 1000'
    mkfifo input && exec 8<>input
    runtime exec --detach --pid-file one box sh -c 'trap "echo caught" TERM; echo ready; sleep 1000 & wait' \
        >trapped </dev/null
    wait_until grep -q ready trapped
    kill "$(<one)"
    wait_until grep -q caught trapped
    runtime exec --detach --pid-file two box cat <input >copied
    wait_until eval 'echo line >&8; test -s copied'
    kill -KILL "$(<two)"
    wait_until lacks_cat
    runtime exec box sh -c 'echo ready; sleep 1000' >last &
    wait_until grep -q ready last
    runtime kill box KILL
    status_is stopped
    assert_status 137 wait $!
}

test_stopped_program_and_kill_all() {
    start_bundle 'trap : TERM; sh -c "echo ready; exec sleep 1000"; echo child $?'
    wait_until grep -q ready output
    runtime kill box STOP
    wait_until runtime exec box sh -c 'grep -q stopped /proc/2/status'
    runtime kill box SIGCONT
    runtime kill --all box 15
    wait_until status_is stopped
    assert_match "$(<output)" 'child 143'
}

test_delete_before_start() {
    make_bundle 'echo ran'
    runtime create --pid-file pid box >output 2>&1
    runtime delete box
    assert_match "$(cat "/proc/$(<pid)/status" 2>&1)" 'zombie|No such'
    assert_output
}

test_bad_command_lines() {
    assert_fails "'../box' is no container ID" create ../box
    assert_fails "needs a container's ID" start
    assert_fails "does not take 'more'" state box more
    assert_fails 'start has no option --force' start --force box
    assert_fails "unknown option '--fast'" create --fast box
    assert_fails 'preserve-fds is not supported' create --preserve-fds 1 box
    assert_fails 'cannot read .*config.json' --log log --log-format json create box
    assert_match "$(jq -r '.level + " " + .msg' log)" '^error cannot read'
    runtime delete --force box
}

test_state_directory_that_may_not_be_made() {
    go_public
    mkdir -m 555 closed
    assert_status 125 as_ordinary_user picket --root closed/state create box
    assert_match "$(<stderr)" 'cannot make closed/state: Permission denied'
}

test_features() {
    assert_equal "$(runtime features | jq -c '[.linux.capabilities[21], .mountOptions[0], .hooks[0]]')" \
        '["CAP_SYS_ADMIN","ro","prestart"]'
}

run_cases "$@"
