# shellcheck shell=bash disable=SC2154 # bench/sample sets the variables.
# The kinds of job that a row can name. Each runs in the work directory, takes one sample of the
# side whose command prefix is in `sandbox`, and prints what `measure` does.
# Only the lab runs the jobs with servers, so the ports are free.

udp_port=7001 netperf_port=7002 server_port=7003

measure() {
    timeout -k 5 300 bin/measure "$@"
}

job_repeat() {
    measure "${sandbox[@]}" "$PWD/bin/workload" "$milliseconds" "$@"
}

job_once() {
    milliseconds=0 job_repeat "$@"
}

# Runs in a directory of the writable share, after a first run in the same sandbox.
job_script_again() {
    rm -rf writable/job
    mkdir writable/job
    job_repeat run /bin/sh -c "cd writable/job && $1"
}

# With no first run.
job_script() {
    milliseconds=0 job_script_again "$1"
}

# KVM forgets the exits of a machine that has ended, so this gives none.
job_start() {
    measure bin/workload "$milliseconds" run "${sandbox[@]}" "$PWD/bin/nothing" | cut -d' ' -f1,2
}

# server_start PORT COMMAND...: returns once it listens. It ends with the job.
server_start() {
    local deadline=$((SECONDS + 60)) listening
    printf -v listening ':%04X 0+:0000 (0A|07)' "$1"
    # A signal would have to cross the sandbox, so the server ends when its input does.
    exec {server_input}> >(exec "${@:2}" >/dev/null)
    server=$!
    # shellcheck disable=SC2064 # The values are wanted now.
    trap "exec $server_input>&-; wait $server" EXIT
    until [[ $(</proc/net/tcp)$(</proc/net/udp) =~ $listening ]]; do
        ((SECONDS < deadline)) && kill -0 $server || return
        sleep 0.1
    done
}

# shellcheck disable=SC2016 # The inner shell expands it.
until_input_ends=(/bin/sh -c '"$@" & read -r _; kill $!; wait' server)

job_udp() {
    server_start $udp_port "${until_input_ends[@]}" bin/udp_echo $udp_port
    job_repeat udp $udp_port
}

job_netperf() {
    server_start $netperf_port "${until_input_ends[@]}" bin/netserver -D -4 -L 127.0.0.1 \
        -p $netperf_port
    measure "${sandbox[@]}" "$PWD/bin/client" netperf bin/netperf $netperf_port "$1"
}

job_redis() {
    server_start $server_port "${sandbox[@]}" "${until_input_ends[@]}" bin/redis-server \
        --bind 127.0.0.1 --port $server_port --save ''
    measure bin/client redis $server_port "$1"
}

job_nginx() {
    cat >writable/nginx.conf <<CONF
daemon off;
master_process off;
user root;
pid writable/nginx.pid;
events {}
http {
    access_log off;
    sendfile on;
    keepalive_requests 1000000;
    $(printf '%s_temp_path writable; ' client_body proxy fastcgi uwsgi scgi)
    server { listen 127.0.0.1:$server_port; root read-only; }
}
CONF
    server_start $server_port "${sandbox[@]}" "${until_input_ends[@]}" bin/nginx -p "$PWD" \
        -e stderr -c writable/nginx.conf
    measure bin/client wrk "http://127.0.0.1:$server_port/$1"
}

# Free pages, with those on the per-CPU lists. Unlike a resident size, this counts hardened RAM and
# what the host kernel spends.
free_kibibytes() {
    local pages
    pages=$(sed -nE 's/^ +(pages free|count:) +/+/p' /proc/zoneinfo)
    echo $((4 * (pages)))
}

# Prints thousandths of a MiB, once the free memory has settled.
job_idle_memory() {
    local before settled=0 change count=4 i sleepers=()
    "${sandbox[@]}" /bin/sleep 1
    sleep 1
    before=$(free_kibibytes)
    for ((i = 0; i < count; i++)); do
        "${sandbox[@]}" /bin/sleep 10 &
        sleepers+=($!)
    done
    until ((change = settled - $(free_kibibytes), settled -= change, change ** 2 < 256 ** 2)); do
        sleep 2
    done
    kill -0 "${sleepers[0]}"
    echo "$((1000 * (before - settled) / 1024 / count)) 0"
    wait
}
