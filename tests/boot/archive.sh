#!/bin/bash
# Unpacking the boot module.
# runs: machine
# needs: busybox-static cpio libarchive-tools qemu-system-x86
# shellcheck disable=SC2016 # The guest's shell expands these.
source "$ROOT/tests/boot/boot.sh"

# Prints the same for a tree on the host and in the guest.
DESCRIBE='cd tree && find . | sort | while read -r name; do
    stat -c "%N %F %a %h %u:%g %Y" "$name"; [ ! -f "$name" ] || md5sum <"$name"; done'

make_tree() {
    make_root
    echo "$DESCRIBE" >root/describe
    mkdir -p root/tree/{deep/er,'with space'}
    (
        cd root/tree
        seq 30000 >deep/er/large
        ln deep/er/large second
        ln deep/er/large 'with space/third'
        : >empty
        ln empty empty-too
        printf odd >odd
        ln -s deep/er/large link
        ln -s /nowhere dangling
        mkfifo fifo
        chmod 4751 odd
        chmod 1770 deep
        find . -exec touch -h -d 2001-02-03 {} +
    )
}

assert_tree_loads() {
    boot root.cpio 'init=/bin/sh -- /describe'
    assert_output "$(cd root && env -i /bin/busybox sh describe)"
}

test_gnu_cpio() {
    make_tree
    pack root >root.cpio
    assert_tree_loads
}

test_checksums_and_children_first() {
    make_tree
    (cd root && find . -depth | cpio --create --format=crc --quiet) >root.cpio
    assert_tree_loads
}

test_dot_slash_names() {
    make_tree
    (cd root && find . | bsdcpio --create --format=newc --quiet) >root.cpio
    grep -qF ./tree/odd root.cpio
    assert_tree_loads
}

test_busybox_cpio() {
    make_tree
    (cd root && find . | /bin/busybox cpio -o -H newc) >root.cpio
    assert_tree_loads
}

# Both archives number their files from the same start, and their links must stay apart.
test_joined_archives() {
    make_root
    mkdir -p one two/was-file
    echo 1 | tee one/a one/c one/was-file >/dev/null
    echo 2 | tee two/c two/d >/dev/null
    ln one/a one/b
    ln two/c two/e
    { pack root && pack one --renumber-inodes && head -c 4096 /dev/zero &&
        pack two --renumber-inodes; } >root.cpio
    boot root.cpio 'init=/bin/sh -- -c "cat a b c d e; stat -c %h a b c d e; stat -c %F was-file"'
    assert_exit 0
    assert_equal "$(xargs <output)" '1 1 2 2 2 2 2 2 1 2 directory'
}

test_initramfs_layout() {
    make_root
    mkdir -p root/{dev/pts,proc,sys,tmp}
    touch root/dev/console root/tmp/kept
    printf '#!/bin/sh\necho $0 $1; ls /tmp; stat -c %%F /dev/console /proc/self\n' >root/init
    chmod +x root/init
    pack root >root.cpio
    boot root.cpio single
    assert_output $'/init single\nkept\ncharacter special file\nsymbolic link'
}

test_missing_parents() {
    make_root
    (cd root && echo bin/busybox | cpio --create --format=newc --quiet) >root.cpio
    boot root.cpio 'init=/bin/busybox -- stat -c %a /bin /tmp'
    assert_output $'755\n1777'
}

test_module_memory_comes_back() {
    local usable
    make_root
    pack root >root.cpio
    boot root.cpio "$SCRIPT_LINE" -m 128M
    usable=$(tail -n 1 output)
    truncate --size 40M root.cpio
    boot root.cpio "$SCRIPT_LINE" -m 128M
    assert_script_ran 1 128
    assert_equal "$(tail -n 1 output)" "$usable"
}

run_cases "$@"
