#!/bin/bash
# runs: qemu-2 hypercall
# needs: curl libbrotli1 libc-ares2 libicu72 libnghttp2-14 libssl3 libstdc++6 libuv1 zlib1g
source "$ROOT/tests/apps/server.sh"

# The child answers through a Unix socket, and gets its client's socket through it too.
test_server_with_child() {
    port=$(free_port)
    make_site
    cat >site/server.js <<'END'
const web = require('http').createServer((request, response) => {
    if (request.url == '/quit')
        process.exit(0);
    require('fs').createReadStream('/site' + request.url).pipe(response);
});
if (process.send) {
    process.on('message', (text, socket) => { web.emit('connection', socket); socket.resume(); });
} else {
    const child = require('child_process').fork(__filename).on('exit', process.exit);
    require('net').createServer({pauseOnConnect: true}, socket => child.send('client', socket))
        .listen(process.argv[2], 'localhost');
}
END
    start_server publish --ro "$APPS/node/usr:/node" --ro "$PWD/site:/site" \
        --ro "$APPS/node/usr/share/nodejs:/usr/share/nodejs" --env TZ=UTC \
        --env LD_LIBRARY_PATH=/node/lib/x86_64-linux-gnu /node/bin/node /site/server.js "$port"
    await_server fetch small
    fetch large | cmp - site/large
    assert_status 52 fetch quit
    wait "$server"
}

run_cases "$@"
