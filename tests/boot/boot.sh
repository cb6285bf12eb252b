# shellcheck shell=bash
# What the boot tests share.
source "$ROOT/tests/lib.sh"

KERNEL=$BUILD/picket.elf
# shellcheck disable=SC2034 # For the tests.
OVMF=(-drive 'if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE.fd')

# It runs on the last CPU, and prints what assert_script_ran expects.
write_script() {
    cat <<'END'
nproc
seq 1000 | taskset -c $(($(nproc) - 1)) sort -rn | head -n 3 | tr '\n' ' '
echo "$GREETING" "$@"
grep MemTotal /proc/meminfo | tr -cd '0-9\n'
END
}

# Makes root/, with BusyBox and /script.
make_root() {
    mkdir -p root/bin
    cp /bin/busybox root/bin
    ln -s busybox root/bin/sh
    write_script >root/script
}

# shellcheck disable=SC2034 # For the tests.
SCRIPT_LINE='init=/bin/sh GREETING="good day" -- /script "to you"'

# pack DIRECTORY [CPIO-OPTION]...
pack() {
    (cd "$1" && find . | sort | cpio --create --format=newc --quiet "${@:2}")
}

# Leaves all that the machine printed in `console`, what the program did in `output`, and QEMU's
# status in `qemu_status`. With no -no-reboot, only a real power-off ends QEMU.
run_qemu() {
    qemu_status=0
    timeout --foreground --signal KILL 120 qemu-system-x86_64 -nodefaults -display none -serial stdio "$@" \
        <"${INPUT:-/dev/null}" >raw || qemu_status=$?
    tr -d '\r' <raw >console
    sed -n '/^picket: version /,/^picket: exit status /{//!p}' console >output
}

# boot MODULE COMMAND-LINE [QEMU-OPTION]...
boot() {
    run_qemu -M microvm -kernel "$KERNEL" -initrd "$1" -append "$2" "${@:3}"
}

assert_exit() {
    [[ $qemu_status == 0 && $(tail -n 1 console) == "picket: exit status $1" ]] ||
        fail "expected exit status $1; QEMU gave $qemu_status after: $(tail -n 20 console)"
}

assert_output() {
    assert_exit 0
    assert_equal "$(<output)" "$1"
}

# assert_refused REGEX
assert_refused() {
    assert_exit 125
    assert_match "$(tail -n 2 console | head -n 1)" "^picket: $1"
}

# assert_script_ran CPUS MEBIBYTES. Firmware and the kernel keep some of the memory.
assert_script_ran() {
    local usable
    assert_exit 0
    assert_equal "$(head -n 2 output)" "$1"$'\n1000 999 998 good day to you'
    usable=$(($(tail -n 1 output) / 1024))
    ((usable <= $2 && usable >= $2 - $2 / 64 - 24)) || fail "$usable of $2 MiB are usable"
}
