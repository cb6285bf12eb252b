# shellcheck shell=bash
# What `make bench` measures, and the targets.
#
# row ID LABEL SIDES JOB [ARG]...   in the table that the last `table` names; jobs.sh has the jobs.
# target IDS LABEL METRIC SIDE LIMIT REFERENCE [LIMIT REFERENCE]
#   Met when SIDE's cost is at most LIMIT times REFERENCE's, by either pair. A reference is a side,
#   ROW/SIDE, or - for none. `gvisor` is the better of its platforms.

peers='native gvisor-kvm gvisor-systrap'
usual="$peers picket"
forwarded="$usual hypercall exit ring qemu"

table lab
row null 'Null call' "$forwarded linux-vm" repeat null
row clock 'clock_gettime' "$usual linux-vm" repeat clock
row pread '1-byte pread' "$forwarded linux-vm" repeat pread writable/large
row pwrite '1-byte write' "$forwarded linux-vm" repeat pwrite writable/large
row open 'Warm open, stat and read' "$usual linux-vm" repeat open read-only/small
row pipe 'Pipe ping-pong' "$usual linux-vm" repeat pipe
row futex 'Futex ping-pong' "$usual linux-vm" repeat futex
row fork 'fork and wait' "$usual linux-vm" repeat fork
row exec 'fork and exec' "$usual linux-vm" repeat run bin/nothing
rounds=1 row touch 'First touch of 1 GiB' "$usual" once touch
row read '1 MiB read' "$forwarded linux-vm" repeat read writable/large
row write '1 MiB write' "$forwarded linux-vm" repeat write writable/large
row udp 'UDP round trip' "$forwarded" udp
row udp-rr 'netperf UDP_RR' "$forwarded" netperf UDP_RR
row tcp-rr 'netperf TCP_RR' "$forwarded" netperf TCP_RR
row tcp-stream 'netperf TCP_STREAM, a MiB' "$usual" netperf TCP_STREAM
row redis-get 'Redis GET' "$usual" redis get
row redis-set 'Redis SET' "$usual" redis set
row nginx-small 'nginx, 1 KiB file' "$usual" nginx small
row nginx-large 'nginx, 1 MiB file' "$usual" nginx medium
row sqlite 'SQLite, 50 committed inserts' "$usual linux-vm" \
    script 'sqlite3 db <../../read-only/inserts.sql'
row sqlite-again 'SQLite, a second run' "$usual linux-vm" \
    script_again 'rm -f db; sqlite3 db <../../read-only/inserts.sql'
rounds=1 row files 'untar, find and delete 10,000 files' "$usual" \
    script 'tar -xf ../../read-only/tree.tar && find tree -type f && rm -r tree'
rounds=1 row make 'make -j2' "$usual" script 'make -j2 -f ../../read-only/project/Makefile'
rounds=1 row make-again 'make -j2, a second run' "$usual" \
    script_again 'make -B -j2 -f ../../read-only/project/Makefile'
row python 'Python start-up' "$usual linux-vm" repeat run /usr/bin/python3 -c pass
row start "Start to exit of \`true\`" "$forwarded" start
row compile 'Compile job' 'picket unhardened' script 'make -f ../../read-only/project/Makefile part1.o'

target 'udp-rr tcp-rr' '80% of native' time picket 1.25 native
target 'udp-rr tcp-rr' '3x gVisor' time picket 0.333 gvisor
target 'udp-rr tcp-rr' 'hypercall: 66% of native' time hypercall 1.515 native
target 'udp-rr tcp-rr' 'hypercall: at most 2 exits' exits hypercall 2 -
target 'null clock' 'at most 1.25x native time' time picket 1.25 native
target 'pread' "hypercall: 1/4 of gVisor KVM's time" time hypercall 0.25 gvisor-kvm
target 'pread pwrite' '2x gVisor' time picket 0.5 gvisor
target 'pread pwrite' 'under 0.05 exits' exits picket 0.05 -
target 'open pipe futex' 'at most native time' time picket 1 native
target 'fork exec touch' 'at most 1.5x native time' time picket 1.5 native
target 'fork exec touch' '2x gVisor' time picket 0.5 gvisor
target 'read write tcp-stream' '80% of native' time picket 1.25 native
target 'redis-get redis-set nginx-small nginx-large' '80% of native' time picket 1.25 native
target 'redis-get redis-set nginx-small nginx-large' '2x gVisor' time picket 0.5 gvisor
target 'sqlite sqlite-again files make make-again python' '2x gVisor, or 90% of native' time picket 0.5 gvisor 1.111 native
target 'start' '10x gVisor' time picket 0.1 gvisor
target 'compile' 'hardening adds at most 1%' time picket 1.01 unhardened

table memory
rounds=1 row idle "An idle \`sleep\`" "$usual" idle_memory
target idle 'at most 8 MiB' time picket 8 -

table icount
counted="$usual hypercall exit ring"
row null 'Null call' "$counted" repeat null
row pread '1-byte pread' "$counted" repeat pread writable/large
row pwrite '1-byte write' "$counted" repeat pwrite writable/large
row udp 'UDP round trip' "$counted" udp
row start "Start to exit of \`true\`" "$counted" start
rounds=5 row compile 'Compile job' 'picket unhardened' script 'make -f ../../read-only/project/Makefile part1.o'

target 'pread pwrite' "hypercall: 1/8 of gVisor KVM's" time hypercall 0.125 gvisor-kvm
target 'pread pwrite' 'hypercall: fewer than by exit' time hypercall 0.999 exit
target 'compile' 'hardening adds at most 1%' time picket 1.01 unhardened

table machine
emulated='native gvisor-systrap picket'
row start "Start to exit of \`true\`" "$emulated" start
row null 'Null call' "$emulated" repeat null
row pread '1-byte pread' "$emulated" repeat pread writable/large
row fork 'fork and wait' "$emulated" repeat fork
row compute 'A step of a compute loop' "$emulated" repeat compute
row threads-small 'A thread, of 1,000' 'native picket' repeat threads 1000
row threads 'A thread, of 10,000' 'native picket' repeat threads 10000
row processes-small 'A process, of 100' 'native picket' repeat processes 100
row processes 'A process, of 1,000' 'native picket' repeat processes 1000
row mappings-small 'A mapping, of 10,000' 'native picket' repeat mappings 10000
# Linux's default limit is 65,530 mappings.
row mappings 'A mapping, of 100,000' picket repeat mappings 100000

target start '3x gVisor' time picket 0.333 gvisor
target 'null pread fork' '2x gVisor' time picket 0.5 gvisor
target threads 'within 2x of a tenth as many' time picket 2 threads-small/picket
target processes 'within 2x of a tenth as many' time picket 2 processes-small/picket
target mappings 'within 2x of a tenth as many' time picket 2 mappings-small/picket
