# shellcheck shell=bash disable=SC2154 # tests/conformance/run sets the variables.
# Runs a suite's command on one side: linux, picket or gvisor.
#
# The suites set clocks, signal every process and try outside hosts. So each side runs as an
# unprivileged user, in namespaces of its own, with loopback as its only network.

nobody=65534
become_nobody=(setpriv --reuid "$nobody" --regid "$nobody" --clear-groups)
# A background job has SIGINT ignored, which the tests would inherit.
environment=(env --default-signal -i PATH=/usr/bin:/bin HOME=/tmp LANG=C.UTF-8)

exec_isolated() {
    local unprivileged=() tmpfs_bytes=$((8 << 30))
    ((EUID != 0)) || unprivileged=("${become_nobody[@]}")
    exec bwrap --die-with-parent --new-session --unshare-{pid,net,ipc,uts} --ro-bind /usr /usr \
        --symlink usr/bin /bin --symlink usr/sbin /sbin --symlink usr/lib /lib \
        --symlink usr/lib64 /lib64 --ro-bind /etc /etc --ro-bind /sys /sys --proc /proc \
        --dev /dev --perms 1777 --tmpfs /dev/shm --perms 1777 --size $tmpfs_bytes --tmpfs /tmp \
        --ro-bind "$programs" /suite --ro-bind "$1" /side --chdir /tmp \
        "${unprivileged[@]}" "${@:2}"
}

exec_on_linux() {
    exec_isolated "$programs" prlimit --data=$((8 << 30)) --core=0 --rtprio=0 \
        "${environment[@]}" env -C "$directory" "$@"
}

exec_on_picket() {
    local options
    read -ra options <<<"${PICKET_OPTIONS:-}"
    exec_isolated "$BUILD" "${environment[@]}" /side/picket run "${options[@]}" --ro /suite \
        --cwd "$directory" --env HOME --env PATH -- "$@"
}

# Rootless gVisor starts its program as root, so the identity is set once more inside.
exec_on_gvisor() {
    exec_isolated "$gvisor/usr/bin" "${environment[@]}" /side/runsc --platform=systrap \
        --network=none --rootless --ignore-cgroups --root /tmp/runsc 'do' --cwd "$directory" \
        "${become_nobody[@]}" "$@"
}

# run_on SIDE UNIT [TEST]...: prints the output, and gives up after $patience silent seconds.
run_on() {
    local directory=/tmp command line output pid status
    suite_command "${@:2}"
    exec {output}< <("exec_on_$1" "${command[@]}" </dev/null 2>&1)
    pid=$!
    while true; do
        status=0
        IFS= read -r -t "$patience" -u "$output" line || status=$?
        printf '%s\n' "$line"
        ((status == 0)) || break
    done
    if ((status > 128)); then
        echo "stopped after $patience seconds of silence"
        kill -KILL $pid
    fi
    exec {output}<&-
    wait $pid
}
