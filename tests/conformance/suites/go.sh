# shellcheck shell=bash disable=SC2034 # tests/conformance/run reads the variables.
# The tests of Go's standard library, in short mode. A unit is a package.

packages=(golang-1.19-go golang-1.19-src gcc libc6-dev)
parallel=1
# Some tests of the runtime compile a program first.
patience=400
goroot=/usr/lib/go-1.19

suite_units() {
    printf '%s\n' sync time os/signal os/exec runtime os net net/http syscall
}

# Debian leaves out the zone file that the tests of time read, so it is linked in.
suite_build() {
    local package
    for package in $(suite_units); do
        GOCACHE=$1/cache $goroot/bin/go test -c -vet=off -tags timetzdata \
            -o "$1/$package.test" "$package"
    done
    rm -rf "$1/cache"
}

suite_command() {
    local IFS='|' tests=("${@:2}")
    directory=$(realpath "$goroot/src/$1")
    command=("/suite/$1.test" -test.short -test.v -test.run "^(${tests[*]:-.*})\$")
}

suite_parse() {
    sed -nE 's|^=== RUN +([^/ ]+)$|started \1|p; s|^--- PASS: ([^/ ]+) .*|passed \1|p'
}
