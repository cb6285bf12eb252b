#!/bin/bash
# runs: qemu-2 hypercall
# needs: sqlite3 busybox-static
source "$ROOT/tests/files/lib.sh"

inserts() {
    echo '.timeout 100000'
    for row in $(seq 40); do
        echo "INSERT INTO rows VALUES ('$1', $row);"
    done
}

test_wal_from_two_processes() {
    mkdir share
    sqlite3 share/db 'PRAGMA journal_mode=WAL; CREATE TABLE rows (writer, number);'
    inserts first >share/first.sql
    inserts second >share/second.sql
    # shellcheck disable=SC2016 # For the guest's shell.
    in_share --dir 'sqlite3 -bail db <first.sql & sqlite3 -bail db <second.sql; wait $!'
    assert_equal "$(sqlite3 share/db 'PRAGMA integrity_check; SELECT count(*), sum(number) FROM rows;')" \
        $'ok\n80|1640'
}

test_host_is_kept_out_while_the_guest_has_it_open() {
    mkdir share
    sqlite3 share/db 'PRAGMA journal_mode=WAL; CREATE TABLE rows (number);'
    start in_share --dir 'sqlite3 -bail db'
    assert_equal "$(ask 'INSERT INTO rows VALUES (1); SELECT count(*) FROM rows;')" 1
    # It retries for ten seconds before it gives up.
    ! timeout 2 sqlite3 share/db 'INSERT INTO rows VALUES (2);' || fail "the host wrote meanwhile"
    finish
    assert_equal "$(sqlite3 share/db 'PRAGMA integrity_check; SELECT * FROM rows;')" $'ok\n1'
}

run_cases "$@"
