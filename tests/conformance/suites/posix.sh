# shellcheck shell=bash disable=SC2034 # tests/conformance/run reads the variables.
# The Open POSIX Test Suite. A unit is one program, and is its own single test.

packages=(gcc libc6-dev)
# Most of these programs sleep, so many can share a core.
parallel=$((4 * $(nproc)))
patience=150

build_program() {
    local program=$1/${2#./}
    mkdir -p "${program%/*}"
    # Some files only check that they compile, and a few no longer do. Without the frame
    # index, a thread that ends while its static program exits aborts it.
    gcc -std=gnu99 -O1 -w -D_GNU_SOURCE -I../../include -static -s -o "${program%.c}" "$2" \
        -Wl,--eh-frame-hdr -pthread -lrt -lm 2>/dev/null || true
}

suite_build() (
    cd "$("$ROOT/scripts/fetch" source posixtestsuite)/conformance/interfaces" || exit
    export -f build_program
    find . -regex '.*/[0-9]+-[0-9]+\.c' -print0 |
        xargs -0 -P "$(nproc)" -n 1 bash -c 'build_program "$@"' - "$1"
)

suite_units() {
    find "$1" -type f -printf '%P\n'
}

suite_command() {
    command=("/suite/$1")
}

suite_parse() {
    echo "started main"
    (($1 != 0)) || echo "passed main"
}
