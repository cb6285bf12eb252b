#!/bin/bash
# runs: machine
# needs: busybox-static help2man
source "$ROOT/tests/oci/common.sh"

build() {
    MAKEFLAGS='' make -s -C "$ROOT" BUILD="$(realpath --relative-base="$ROOT" "$BUILD")" "$@"
}

# assert_installed PREFIX
assert_installed() {
    local package prefix=$PWD/$1
    assert_match "$("$1/bin/picket" doctor)" "kernel: $(realpath "$1")/bin/../lib/picket/picket.elf"
    mkdir -m 755 elsewhere && install /bin/busybox elsewhere/echo
    assert_equal "$(cd elsewhere && as_ordinary_user "$prefix/bin/picket" run ./echo hello)" hello
    assert_match "$(zcat "$1/share/man/man1/picket.1.gz")" 'SYNOPSIS.*publish.*features.*EXAMPLES'
    for package in newlib-source gnu-efi libjson-c-dev; do
        grep -q "Notices of $package" "$1/share/doc/picket/copyright"
    done
}

test_install_and_uninstall() {
    go_public
    build install DESTDIR="$PWD/staging area" PREFIX=/opt
    assert_installed 'staging area/opt'
    build uninstall DESTDIR="$PWD/staging area" PREFIX=/opt
    assert_equal "$(find 'staging area' -type f)" ''
}

test_debian_package() {
    go_public
    build deb
    dpkg-deb --extract "$BUILD/$(picket --version | tr ' ' _)_amd64.deb" unpacked
    assert_installed unpacked/usr
}

# completions WORD...: what is offered for the last word.
completions() {
    local COMP_WORDS=(picket "$@") COMP_CWORD=$# COMPREPLY=()
    compopt() { :; }
    _picket picket || true
    printf '%s\n' "${COMPREPLY[@]}" | sort -u | xargs
}

test_completion() {
    source "$ROOT/package/completion.sh"
    mkdir folder
    assert_equal "$(completions d)" 'delete doctor'
    assert_equal "$(completions run --tr)" '--trace --transport'
    assert_equal "$(completions run --stats --net '')" 'host none'
    assert_equal "$(completions run --ro a : /b --dir fo)" folder
    assert_equal "$(completions run --cpus 1 busybo)" busybox
    assert_equal "$(completions run ls --tr)" ''
}

run_cases "$@"
