#!/bin/bash
# runs: machine
# needs: sqlite3
# timeout: 1800
# KILLS=100 gives the long version.
source "$ROOT/tests/cli/common.sh"

# Each row is a commit, and its number is printed once the commit has returned.
write_load() {
    echo "pragma journal_mode = $1;"
    seq 100000 | sed 's/.*/insert into rows values (&, randomblob(3000)); select &;/'
}

kill_once() {
    local mode=$1 children acknowledged
    rm -rf data
    mkdir data
    sqlite3 data/db 'create table rows (number integer primary key, body blob)'
    TMPDIR=$PWD/data picket run --dir data stdbuf -oL sqlite3 "$PWD/data/db" <"$mode.sql" >output &
    picket_pid=$!
    # Most kills fall among the commits, and the rest anywhere from the start on.
    ((RANDOM % 5 == 0)) || wait_until grep -qsx 1 output
    sleep "0.$(printf %03d $((RANDOM % 200)))"
    children=$(<"/proc/$picket_pid/task/$picket_pid/children")
    kill -KILL $picket_pid
    assert_exits 137
    [[ -z $children ]] || wait_until has_ended "${children% }"

    assert_equal "$(find data -type f ! -name db ! -name 'db-journal' ! -name 'db-wal' ! -name db-shm)" ''
    acknowledged=$(grep -c '^[0-9]' output) || true
    assert_equal "$(sqlite3 data/db 'pragma integrity_check')" ok
    assert_equal "$(sqlite3 data/db "select count(*) from rows where number <= $acknowledged")" \
        "$acknowledged"
    rm output
}

test_sqlite_survives_sigkill() {
    local modes=(delete wal) i
    write_load delete >delete.sql
    write_load wal >wal.sql
    for ((i = 0; i < ${KILLS:-6}; i++)); do
        kill_once "${modes[i % 2]}"
    done
}

run_cases "$@"
