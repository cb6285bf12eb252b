#!/bin/bash
# runs: machine
# needs: busybox-static qemu-system-x86
source "$ROOT/tests/cli/common.sh"

test_help_and_version() {
    assert_match "$(picket --help)" '^Usage: picket run'
    assert_equal "$(picket run --help)" "$(picket --help)"
    assert_match "$(picket --version)" '^picket [0-9]+\.[0-9]+'
}

test_bad_commands() {
    assert_refused 125 'no command' picket
    assert_refused 125 "unknown command 'walk'" picket walk
    assert_refused 125 'run takes its options after it' picket --root . run true
    assert_refused 125 'no program' picket run --stats
    assert_refused 125 "unknown option '--fast'" picket run --fast true
    assert_refused 125 '--cpus needs a value' picket run --cpus
    assert_refused 125 'doctor takes no arguments' picket doctor now
}

test_bad_values() {
    local option
    for option in --cpus={0,65,-1,2x,} --memory={1M,1T,-1G,1X,nan,0x100M,} --timeout={-1,soon,1e3,} \
        --net=bridge --vmm=xen --transport=pigeon --env={,=x} \
        --publish={80,0:80,80:65536,localhost:80:80,:80:80}; do
        assert_refused 125 "${option%%=*} takes" picket run "$option" true
    done
}

test_bad_shares() {
    mkfifo fifo
    assert_refused 125 "'absent': No such file" picket run --dir absent true
    assert_refused 125 "'absent': No such file" picket run --root absent true
    assert_refused 125 "busybox' the guest's root: Not a directory" picket run --root /bin/busybox true
    assert_refused 125 'HOST:/GUEST' picket run --ro .:relative true
    assert_refused 125 'neither a directory nor a regular file' picket run --ro fifo true
    assert_refused 125 'absent' picket run --cwd /absent true
}

test_user_text_stays_on_one_line() {
    assert_refused 125 'a\\x0ab\\x1b' picket run --dir $'a\nb\e' true
}

test_missing_program() {
    assert_refused 127 'absent' picket run absent
    assert_refused 127 'absent' picket run ./absent
}

test_not_executable() {
    cp /bin/busybox plain
    chmod -x plain
    assert_refused 126 'plain.*([Pp]ermission|executable)' picket run ./plain
    assert_refused 126 'directory' picket run "$PWD"
}

test_truncated_program() {
    head -c 100 /bin/busybox >short
    head -c 100000 /bin/busybox >partial
    chmod +x short partial
    assert_refused 126 'truncated' picket run ./short
    assert_refused 126 'truncated' picket run ./partial
}

test_32_bit_program() {
    cp /bin/busybox narrow
    overwrite narrow 4 '\x01'  # ELFCLASS32
    overwrite narrow 18 '\x03' # EM_386
    assert_refused 126 '32-bit' picket run ./narrow
}

test_foreign_program() {
    cp /bin/busybox foreign
    overwrite foreign 18 '\xb7' # EM_AARCH64
    assert_refused 126 'x86-64|architecture' picket run ./foreign
}

test_missing_qemu() {
    assert_refused 125 'cannot find qemu-system-x86_64' \
        env PATH="$PWD" "$BUILD/picket" run --vmm qemu true
}

test_failing_qemu() {
    mkdir bin
    printf '#!/bin/sh\necho a warning >&2; echo the reason >&2; exit 1\n' >bin/qemu-system-x86_64
    chmod +x bin/qemu-system-x86_64
    assert_refused 125 'QEMU failed: the reason' env PATH="$PWD/bin:$PATH" picket run --vmm qemu true
}

test_bad_kernel() {
    head -c 10 "$BUILD/picket.elf" >short
    assert_refused 125 'cannot open the guest kernel' env PICKET_KERNEL=absent picket run true
    assert_refused 125 'guest kernel short is truncated' env PICKET_KERNEL=short picket run true
}

test_port_in_use() {
    local port
    port=$(free_port)
    assert_refused 125 'in use' picket run --publish "$port:80" --publish "$port:81" true
}

test_doctor_predicts_run() {
    picket doctor >report
    assert_status 0 picket run --stats true
    assert_match "$(<report)" "  vmm: $(statistic vmm).*  hardened: $(statistic hardened)"
}

run_cases "$@"
