# shellcheck shell=bash disable=SC2034 # tests/conformance/run reads the variables.
# BusyBox's test suite, on Debian's static build. A unit is an applet.

packages=(busybox-static bzip2 zip)
parallel=$(nproc)
# Two tests of bc compute for minutes under emulation.
patience=900

suite_build() {
    local source
    source=$("$ROOT/scripts/fetch" source busybox)
    cp -r "$source/testsuite" /bin/busybox "$1"
    cp "$source/debian/config/pkg/static" "$1/.config"
}

suite_units() {
    local applet
    for applet in $("$1/busybox" --list); do
        [[ ! -d $1/testsuite/$applet && ! -f $1/testsuite/$applet.tests ]] || echo "$applet"
    done
}

# The suite writes beside itself, and cannot run less than an applet.
suite_command() {
    # shellcheck disable=SC2016 # The inner shell expands it.
    command=(env SKIP_KNOWN_BUGS=y SKIP_INTERNET_TESTS=y ECHO=/bin/echo SHELL=/bin/sh sh -c
        'cp -r /suite work && cd work/testsuite && ./runtest -v "$0"' "$1")
}

# Names repeat, so a test passes only if all of that name do.
suite_parse() {
    local verdicts
    verdicts=$(sed -nE '/^(PASS|FAIL): /p' | tr -c '[:graph:]\n' _ | sort -u)
    sed -n 's/^....:_/started /p' <<<"$verdicts"
    comm -23 <(sed -n 's/^PASS:_/passed /p' <<<"$verdicts") \
        <(sed -n 's/^FAIL:_/passed /p' <<<"$verdicts")
}
