#!/bin/bash
# What cannot boot gets a line that names the cause, and a power-off.
# runs: machine
# needs: busybox-static bzip2 cpio lz4 qemu-system-x86 xz-utils zstd
source "$ROOT/tests/boot/boot.sh"

small_archive() {
    mkdir -p small
    echo contents >small/file
    pack small
}

test_no_module() {
    run_qemu -M pc -kernel "$KERNEL"
    assert_refused 'no boot module'
}

test_neither_program_nor_archive() {
    echo '#!/bin/sh' >module
    boot module ''
    assert_refused 'boot module: it is neither an ELF program nor a cpio archive'
    echo . | cpio --create --format=odc --quiet >module
    boot module ''
    assert_refused 'boot module: the archive is in an old format'
}

test_compressed() {
    local tool
    small_archive >plain
    for tool in gzip bzip2 xz lzma zstd lz4; do
        $tool <plain >module
        boot module ''
        assert_refused "boot module: the archive is compressed with $tool;"
    done
    { cat plain && gzip <plain; } >module
    boot module ''
    assert_refused 'boot module: the archive is compressed with gzip;.*at byte 512'
}

test_cut_short() {
    local size
    small_archive >whole
    # In a header, at the end of an entry, in a name and in a file.
    for size in 50 112 224 230; do
        head -c $size whole >module
        boot module ''
        assert_refused 'boot module: the archive is cut short'
    done
}

test_damaged() {
    local offset text complaint
    mkdir small
    echo contents >small/file
    while read -r offset text complaint; do
        (cd small && echo file | cpio --create --format=crc --quiet) >module
        overwrite module "$offset" "$text"
        boot module ''
        assert_refused "boot module: the archive is .*$complaint"
    done <<'END'
20 g a bad number
14 0000f1a4 no known type
54 ffffffff cut short
94 ffffffff cut short
94 00000000 a name is empty
114 x unended
118 X checksum is wrong
128 X an entry has no header
END
}

test_no_such_program() {
    small_archive >module
    boot module ''
    assert_refused 'the archive has no /init'
    boot module init=/absent
    assert_exit 127
    assert_match "$(<output)" 'cannot run /absent: no such file'
    boot /bin/bash ''
    assert_match "$(<output)" "cannot run /init: its dynamic loader cannot be opened"
    boot module init=/file
    assert_exit 126
}

test_bad_command_line() {
    boot /bin/busybox '-- "open'
    assert_refused 'the command line has a quotation mark that is never closed'
    boot /bin/busybox "$(printf '%04095d' 0)" -M pc
    assert_refused 'the command line is longer than 4094 bytes'
}

test_too_little_memory() {
    boot /bin/busybox '' -m 8M
    assert_refused 'too little memory'
    mkdir small
    seq 8000 | split --lines=1 --suffix-length=3 - small/
    pack small >module
    boot module '' -m 24M
    assert_refused 'boot module: cannot unpack .*: too little memory'
}

test_missing_cpu_feature() {
    local feature machine
    for feature in nx tsc fxsr sse2; do
        boot /bin/busybox '' -cpu qemu64,-$feature
        assert_refused "the CPU lacks a needed feature: $feature$"
    done
    for machine in pc q35 microvm; do
        boot /bin/busybox '' -M $machine -cpu qemu32
        assert_refused 'the CPU lacks a needed feature: lm$'
    done
}

test_nothing_to_measure_time_by() {
    boot /bin/busybox '' -M pit=off
    assert_refused 'the machine has neither .* to measure time by'
}

run_cases "$@"
