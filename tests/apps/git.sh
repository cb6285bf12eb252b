#!/bin/bash
# runs: qemu-2 hypercall
# needs: git busybox-static
source "$ROOT/tests/files/lib.sh"

test_commit_clone_and_repack() {
    mkdir -p share/work/directory
    seq 1000 >share/work/directory/numbers
    ln -s directory/numbers share/work/link
    in_share --dir 'cd work
        git init -q -b main
        git add .
        git -c user.name=name -c user.email=name@example.org commit -qm first
        git repack -adq
        git clone -q --no-local . /tmp/copy
        git clone -q /tmp/copy ../copy'
    git -C share/copy fsck --strict
    assert_equal "$(git -C share/copy log --format=%s)$(git -C share/copy status --short)" first
    cmp share/copy/link share/work/link
}

run_cases "$@"
