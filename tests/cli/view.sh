#!/bin/bash
# runs: qemu-1
# needs: busybox-static
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/cli/common.sh"

test_default_files() {
    echo secret >private
    guest /bin/busybox sh -ec 'test ! -e "$0/private"; test ! -e /etc/shadow; test ! -e /home/*
        test -d /usr/bin; touch /usr/new 2>/dev/null && exit 1; echo >/tmp/new; test -c /dev/null
        test -d /proc/self; test -d /sys/devices; test "$(pwd)" = /' "$PWD"
    assert_equal "$(guest id -un) $(guest id -g)" "$(id -un) $(id -g)"
}

test_environment() {
    env -i SECRET=1 PASSED=2 TERM=t LANG=l LC_TIME=c TZ=z PATH="$PATH" \
        picket run --env PASSED --env ABSENT --env 'SET=a=b c' --env TZ=y /bin/busybox env | sort >seen
    assert_equal "$(grep -v ^PATH= seen | xargs -d '\n')" 'LANG=l LC_TIME=c PASSED=2 SET=a=b c TERM=t TZ=y'
    assert_match "$(grep ^PATH= seen)" '^PATH=/usr/local/sbin:.*:/bin$'
}

test_arguments_stay_as_given() {
    assert_equal "$(guest printf '[%s]' '' 'a b' --stats $'\xff\n')" $'[][a b][--stats][\xff\n]'
}

test_starting_directory() {
    mkdir -p top/inner
    cd top/inner
    assert_equal "$(guest --ro .. pwd)" "$(pwd -P)"
    assert_equal "$(guest --ro ..:/mnt/moved pwd)" /mnt/moved/inner
    assert_equal "$(guest --ro .. --cwd /tmp pwd)" /tmp
    assert_equal "$(guest --ro ..:/moved --cwd .. pwd)" /moved
}

test_names_with_colons_and_links() {
    mkdir 'a:b c'
    ln -s 'a:b c' link
    echo text >'a:b c/file'
    assert_equal "$(guest --ro 'a:b c' cat "$PWD/a:b c/file")" text
    assert_equal "$(guest --ro 'a:b c:/x' cat /x/file)" text
    assert_equal "$(guest --ro link cat "$PWD/link/file")" text
    assert_equal "$(guest --ro link/file:/etc/hostname cat /etc/hostname)" text
    assert_equal "$(guest --ro link:/lib/added cat /lib/added/file)" text
}

test_read_only_inside_writable() {
    mkdir -p outer/inner
    assert_status 1 guest --ro outer/inner --dir outer touch "$PWD"/outer/{,inner/}file
    assert_equal "$(find outer -type f)" outer/file
}

test_share_deep_inside_sys() {
    mkdir groups
    echo max >groups/limit
    assert_equal "$(guest --ro groups:/sys/fs/cgroup cat /sys/fs/cgroup/limit)" max
}

test_only_the_program_is_shared() {
    printf '#!/bin/sh\nbasename "$0"; ls "$(dirname "$0")"\n' >script
    chmod +x script
    echo secret >neighbour
    ln -s script alias
    assert_equal "$(guest ./script | xargs)" 'script script'
    assert_equal "$(guest ./alias | xargs)" 'alias alias script'
    assert_equal "$(guest --ro .:/moved ./script | head -1)" script
}

test_own_root() {
    mkdir -p root/bin
    cp /bin/busybox root/bin/
    guest --root root busybox sh -ec 'test ! -e /usr; test -c /dev/null; echo >/made; echo >/tmp/lost'
    assert_equal "$(cd root && echo *)" 'bin made'
    assert_status 1 guest --ro root:/ /bin/busybox rm /made
}

test_sizes() {
    assert_equal "$(guest --cpus 3 nproc)" 3
    local total
    total=$(guest --memory 5G /bin/busybox awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
    ((total > 4900 && total <= 5120))
}

test_more_groups_than_the_guest_holds() {
    ((EUID == 0)) || skip 'needs root'
    assert_equal "$(setpriv --groups "$(seq -s, 300)" "${picket_run[@]}" id -G)" "$(id -g) $(echo {1..256})"
}

test_ordinary_user() {
    ((EUID == 0)) || skip 'the other cases already run as an ordinary user'
    local home
    home=$(mktemp -d /tmp/picket-user.XXXXXX)
    cp "$BUILD"/picket{,.elf} "$home"
    chown -R 4321 "$home"
    echo through | assert_status 0 setpriv --reuid 4321 --regid 4321 --clear-groups \
        "$home/picket" run --dir "$home:/home" sh -c 'id -u; cat; : >/home/made'
    assert_equal "$(xargs <stdout) $(stat -c %u "$home/made")" '4321 through 4321'
    rm -r "$home"
}

run_cases "$@"
