# shellcheck shell=bash disable=SC2154 # bench/sample sets the variables.
# The microVM peer: the lab's stock kernel as a guest of QEMU/KVM, with the host's files over
# virtio-9p. It boots once, and linux-vm-exec runs commands on its virtio console.

linux_vm=''

linux_vm_start() {
    [[ -z $linux_vm ]] || return 0
    local line share=local,security_model=none,multidevs=remap
    mkfifo console.{in,out}
    exec {console}<>console.out
    qemu-system-x86_64 -M microvm,acpi=on,rtc=on -accel kvm -cpu host -smp "$(nproc)" -m 512M \
        -nodefaults -no-user-config -display none -no-reboot -kernel "$STOCK_KERNEL/bzImage" \
        -fsdev "$share,id=root,path=/,readonly=on" -device virtio-9p-device,fsdev=root,mount_tag=root \
        -fsdev "$share,id=writable,path=$work/writable" \
        -device virtio-9p-device,fsdev=writable,mount_tag=writable \
        -chardev pipe,id=console,path=console -device virtio-serial-device \
        -device virtconsole,chardev=console \
        -append "console=hvc0 quiet panic=-1 tsc=reliable no_timer_check root=root ro rootfstype=9p \
rootflags=trans=virtio,cache=loose init=\"$bench/linux-vm-init\" -- $work" >&2 &
    linux_vm=$!
    while read -r -t 120 -u "$console" line && [[ $line != ready ]]; do
        continue
    done
}

linux_vm_stop() {
    [[ -n $linux_vm ]] || return 0
    kill "$linux_vm"
    wait "$linux_vm" || true
    linux_vm=
}
