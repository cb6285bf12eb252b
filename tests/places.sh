# shellcheck shell=bash disable=SC2034 # The files that source this one read the tables.
# The places where a test can run.

declare -A place_host place_libcs place_directory place_options
all_places=()

place() {
    all_places+=("$1")
    place_host[$1]=$2 place_libcs[$1]=${3//[,-]/ } place_directory[$1]=$4 place_options[$1]=${*:5}
}

#     name      host    ABI builds directory options of picket run
place linux     machine glibc,musl -
place qemu-1    machine musl       tmpfs --vmm qemu --cpus 1
place qemu-2    machine glibc      share --vmm qemu --cpus 2
place hypercall lab     glibc      share --vmm kvm --transport hypercall --cpus 2 --hardened
place exit      lab     musl       share --vmm kvm --transport exit --cpus 1 --hardened
place ring      lab     glibc      share --vmm kvm --transport ring --cpus 1 --hardened
place lab-qemu  lab     musl       share --vmm qemu --transport hypercall --cpus 1 --hardened
place stock     stock   glibc      tmpfs
place machine   machine -          -
place lab       lab     -          -
