#!/bin/bash
# Through real GRUB and real OVMF.
# runs: machine
# needs: busybox-static cpio grub-common grub-efi-amd64-bin grub-pc-bin mtools ovmf qemu-system-x86 xorriso
# shellcheck disable=SC2016 # Nothing is to expand these.
source "$ROOT/tests/boot/boot.sh"

make_iso() {
    make -s -C "$ROOT" -o "$KERNEL" BUILD="$BUILD" ISO="$PWD/picket.iso" iso "$@"
}

# in_all_sizes QEMU-OPTION...
in_all_sizes() {
    local cpus memory
    for cpus in 1 2; do
        for memory in 64 6144; do
            run_qemu -smp $cpus -m $memory "$@"
            assert_script_ran $cpus $memory
        done
    done
}

# Makes disk/, with the loader and its files in the given directory.
make_disk() {
    make_root
    mkdir -p "disk/$1"
    cp "$BUILD/picket.efi" "disk/$1/$2"
    pack root >"disk/$1/initrd"
    echo "$SCRIPT_LINE" >"disk/$1/cmdline"
}
DISK=(-drive 'if=virtio,format=raw,readonly=on,file=fat:disk')

test_multiboot2_header() {
    grub-file --is-x86-multiboot2 "$KERNEL"
}

test_iso() {
    make_root
    make_iso ROOT="$PWD/root" APPEND="$SCRIPT_LINE"
    in_all_sizes -cdrom picket.iso
    run_qemu -M q35 -smp 2 -m 256 "${OVMF[@]}" -cdrom picket.iso
    assert_script_ran 2 256
}

test_iso_keeps_text_as_typed() {
    cp "$PROGRAMS/boot_report" 'a "b'
    make_iso PROGRAM="$PWD/a \"b" APPEND='-- $(error) $x;{ '"'#"
    run_qemu -drive format=raw,file=picket.iso
    assert_exit 0
    assert_equal "$(head -n 1 output)" '[/a "b][$(error)][$x;{]['"'#]"
}

test_iso_refuses_a_dynamic_program() {
    assert_status 2 make_iso PROGRAM=/bin/bash
    assert_match "$(<stderr)" 'is not static'
}

test_grub_command_line() {
    mkdir -p disk/boot/grub
    cp "$KERNEL" "$PROGRAMS/boot_report" disk
    cat >disk/boot/grub/grub.cfg <<'END'
multiboot2 /picket.elf -- "it's so" 'a"b\c'
module2 /boot_report
boot
END
    grub-mkrescue -d /usr/lib/grub/i386-pc --fonts= --locales= --themes= -o grub.iso disk 2>log
    run_qemu -cdrom grub.iso
    assert_exit 0
    assert_equal "$(head -n 1 output)" "[/init][it's so]"'[a"b\c]'
}

test_uefi_loader() {
    make_disk EFI/BOOT BOOTX64.EFI
    in_all_sizes -M q35 "${OVMF[@]}" "${DISK[@]}"
}

test_uefi_shell() {
    make_disk some/where picket.efi
    echo 'fs0:\some\where\picket.efi init=/bin/busybox -- echo "from the shell"' >disk/startup.nsh
    run_qemu -M pc "${OVMF[@]}" "${DISK[@]}" -device virtio-rng-pci
    assert_output 'from the shell'
}

test_uefi_without_module() {
    make_disk EFI/BOOT BOOTX64.EFI
    rm disk/EFI/BOOT/initrd
    run_qemu -M q35 "${OVMF[@]}" "${DISK[@]}"
    assert_refused 'no boot module'
}

test_uefi_module_too_large() {
    make_disk EFI/BOOT BOOTX64.EFI
    truncate --size 70M disk/EFI/BOOT/initrd
    run_qemu -M q35 -m 64 "${OVMF[@]}" "${DISK[@]}" -device isa-debug-exit
    assert_equal "$qemu_status" $((2 * 125 + 1))
    assert_match "$(<console)" 'picket: too little memory'
}

run_cases "$@"
