#!/bin/bash
# QEMU's -kernel: the machines, the command line, the exit status and the clocks.
# runs: machine
# needs: busybox-static cpio gdb qemu-system-x86
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/boot/boot.sh"

# busybox_sh SCRIPT [QEMU-OPTION]...
busybox_sh() {
    boot /bin/busybox "init=/bin/busybox -- sh -c \"$1\"" "${@:2}"
}

test_machines() {
    local machine
    make_root
    pack root >root.cpio
    for machine in pc q35 microvm; do
        run_qemu -M $machine -smp 2 -m 64M -kernel "$KERNEL" -initrd root.cpio -append "$SCRIPT_LINE"
        assert_script_ran 2 64
    done
}

test_apic_ids_with_gaps() {
    busybox_sh 'taskset -c 3 grep apicid /proc/cpuinfo | tr -cd 0-9' -M q35 -smp 4,sockets=2,cores=3,maxcpus=6
    assert_output 0124
}

test_machine_without_acpi() {
    busybox_sh nproc -M acpi=off -no-reboot
    assert_output 1
}

test_memory_above_4_gib() {
    boot "$PROGRAMS/boot_report" '-- fill 70' -m 128M -M q35,max-ram-below-4g=64M
    assert_output intact
}

test_lone_program() {
    boot "$PROGRAMS/boot_report" ''
    assert_output "[/init]
HOME=/
TERM=linux
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
}

test_command_line() {
    boot "$PROGRAMS/boot_report" 'console=ttyS0 quiet a.b=1 init=x  init=/a/b early HOME=/root
        PATH=/1.2 "A=b c" D="e f" -- -- init=y "" "q\"q" \\ \n'
    assert_output '[/a/b][early][--][init=y][][q"q][\][\n]
TERM=linux
HOME=/root
PATH=/1.2
A=b c
D=e f'
}

test_longest_command_line() {
    local word
    printf -v word '%04091d' 0
    boot "$PROGRAMS/boot_report" "-- $word" -M pc
    assert_exit 0
    assert_equal "$(head -n 1 output)" "[/init][$word]"
}

test_exit_status() {
    busybox_sh 'printf unfinished; exit 200'
    assert_exit 200
    assert_equal "$(<output)" unfinished
    busybox_sh 'kill -KILL $$'
    assert_exit 137
    boot /bin/busybox 'init=/busybox -- true' -device isa-debug-exit
    assert_exit 0
    busybox_sh 'exit 3' -device isa-debug-exit
    assert_equal "$qemu_status" 7
}

test_poweroff_command() {
    busybox_sh 'poweroff -f; exit 1'
    assert_exit 0
}

test_panic() {
    KERNEL=$BUILD/picket-panic.elf boot "$PROGRAMS/probe" '-- system-call 184'
    assert_exit 125
    assert_match "$(<output)" '^picket: kernel panic: exception 6.*called from 0x'
}

test_wall_clock() {
    local date
    for date in 2024-02-29T23:58 2024-03-01T00:00 2031-12-31T12:34; do
        busybox_sh 'date -u +%FT%R' -rtc "base=$date:00,clock=vm"
        assert_output $date
    done
}

# With -icount, the guest's time depends on nothing outside, and the TSC runs at exactly 1 GHz.
test_calibration() {
    busybox_sh 'grep MHz /proc/cpuinfo; time -f %e sleep 20' -icount shift=0,sleep=off
    assert_exit 0
    assert_match "$(<output)" $': (999\\.[89]|1000\\.[01])[0-9]*\n20\\.0[0-9]$'
}

test_random_seed_without_rdrand() {
    local first
    busybox_sh 'head -c 16 /dev/urandom | xxd -p' -cpu qemu64 -rtc base=2030-01-01
    first=$(<output)
    assert_match "$first" '^[0-9a-f]{32}$'
    busybox_sh 'head -c 16 /dev/urandom | xxd -p' -cpu qemu64 -rtc base=2030-01-01
    assert_exit 0
    [[ $(<output) != "$first" ]] || fail "two boots gave the same bytes"
}

test_gdb() {
    make -s -C "$ROOT" -o "$BUILD/picket.elf" BUILD="$BUILD" gdb APPEND='-- echo "from the guest"' \
        GDBFLAGS="-batch -ex 'print boot->module_count' -ex continue" >log 2>&1 || true
    assert_match "$(<log)" 'kernel_main \(boot=.*kernel/main.c.*\$1 = 1.*from the guest'
}

run_cases "$@"
