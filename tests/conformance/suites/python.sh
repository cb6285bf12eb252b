# shellcheck shell=bash disable=SC2034 # tests/conformance/run reads the variables.
# The modules of Python's test suite that exercise the kernel. A unit is a module.

packages=(python3 libpython3.11-testsuite)
parallel=$(nproc)
patience=120

suite_build() {
    : # Debian's package is ready to run.
}

suite_units() {
    printf 'test_%s\n' os posix socket subprocess signal mmap select epoll pty
}

suite_command() {
    local test
    command=(/usr/bin/python3 -u -m test -v "$1")
    for test in "${@:2}"; do
        command+=(-m "*.$test")
    done
}

# A test's name and its verdict may be lines apart.
suite_parse() {
    local line test='' heading='^test[[:alnum:]_]* \(test\.[[:alnum:]_]+\.([[:alnum:]_.]+)\)'
    while IFS= read -r line || [[ $line ]]; do
        if [[ $line =~ $heading ]]; then
            test=${BASH_REMATCH[1]}
            echo "started $test"
        fi
        [[ -z $test || ($line != ok && $line != *' ... ok') ]] || echo "passed $test"
    done
}
