#!/bin/bash
# runs: qemu-2 hypercall
# needs: python3
source "$ROOT/tests/lib.sh"

# assert_program EXPECTED: runs the program on stdin.
assert_program() {
    cat >program.py
    assert_status 0 guest --ro . /usr/bin/python3 program.py
    assert_equal "$(<stdout)$(<stderr)" "$1"
}

test_multiprocessing() {
    assert_program '328350 200 49995000' <<'END'
import multiprocessing as mp

def square(n):
    return n * n

def count(total, results):
    for _ in range(100):
        with total.get_lock():
            total.value += 1
    results.put(list(range(10000)))

with mp.Pool(2) as pool:
    squares = sum(pool.map(square, range(100)))
total, results = mp.Value('i'), mp.Queue()
workers = [mp.Process(target=count, args=(total, results)) for _ in range(2)]
for worker in workers:
    worker.start()
lists = [results.get() for _ in workers]
for worker in workers:
    worker.join()
print(squares, total.value, sum(lists[1]))
END
}

test_asyncio() {
    assert_program "20 b'LOUD' timeout signal" <<'END'
import asyncio, os, signal
from subprocess import PIPE

async def echo(reader, writer):
    writer.write(await reader.readline())
    writer.close()

async def ask(address, number):
    reader, writer = await asyncio.open_connection(*address)
    writer.write(b'%d\n' % number)
    return int(await reader.read()) == number

async def main():
    server = await asyncio.start_server(echo, '127.0.0.1', 0)
    answers = await asyncio.gather(*(ask(server.sockets[0].getsockname(), n) for n in range(20)))
    child = await asyncio.create_subprocess_exec('tr', 'a-z', 'A-Z', stdin=PIPE, stdout=PIPE)
    print(sum(answers), (await child.communicate(b'loud'))[0], end=' ')
    signalled = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, signalled.set)
    try:
        await asyncio.wait_for(signalled.wait(), 0.01)
    except TimeoutError:
        print('timeout', end=' ')
    os.kill(os.getpid(), signal.SIGUSR1)
    await signalled.wait()
    print('signal')

asyncio.run(main())
END
}

test_subprocess() {
    assert_program "True -9 b'/dev/pts/0\r\n'" <<'END'
import os, pty, subprocess

data = os.urandom(1 << 20)
copied = subprocess.run(['cat'], input=data, capture_output=True).stdout
sleeper = subprocess.Popen(['sleep', '1000'], start_new_session=True)
try:
    sleeper.wait(0.01)
except subprocess.TimeoutExpired:
    sleeper.kill()
master, terminal = pty.openpty()
subprocess.run(['tty'], stdin=terminal, stdout=terminal, check=True)
print(copied == data, sleeper.wait(), os.read(master, 100))
END
}

run_cases "$@"
