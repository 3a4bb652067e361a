"""A TLS terminator and an HTTP CONNECT proxy, both of which reach loopback only."""

import asyncio
import base64
import contextlib
import ssl


class LoopbackServer:
    """An async context manager that runs `handle` for each connection."""

    scheme = "http"
    ssl_context = None
    port = None

    @property
    def url(self):
        return f"{self.scheme}://127.0.0.1:{self.port}"

    async def __aenter__(self):
        self._tasks = set()
        self._server = await asyncio.start_server(
            self._accept, "127.0.0.1", 0, ssl=self.ssl_context
        )
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, reader, writer):
        task = asyncio.create_task(self._serve(reader, writer))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            await self.handle(reader, writer)


class TlsFront(LoopbackServer):
    """Serves `upstream_port` over TLS as localhost, 127.0.0.1 and `host`. `ca` is trustme's."""

    scheme = "https"

    def __init__(self, upstream_port, ca, host=None):
        self._upstream_port = upstream_port
        self.ssl_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        names = ["localhost", "127.0.0.1", *([host] if host else [])]
        ca.issue_cert(*names).configure_cert(self.ssl_context)

    async def handle(self, reader, writer):
        await splice(reader, writer, self._upstream_port)


class ConnectProxy(LoopbackServer):
    """Tunnels each host in `routes` to its loopback port, and refuses everything else.

    `auth` is a (user, password) pair to insist on. `seen` lists the hosts asked for, in order.
    """

    def __init__(self, routes, auth=None):
        self.routes = routes
        self.seen = []
        self._authorization = auth and f"Basic {base64.b64encode(':'.join(auth).encode()).decode()}"

    async def handle(self, reader, writer):
        request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").splitlines()
        method, authority, _ = request.split(" ")
        fields = (line.partition(":") for line in lines)
        headers = {name.lower(): value.strip() for name, _, value in fields}
        host = authority.rpartition(":")[0]
        if method != "CONNECT":
            writer.write(refusal("405 Method Not Allowed"))
            return
        self.seen.append(host)
        if self._authorization and headers.get("proxy-authorization") != self._authorization:
            challenge = 'Proxy-Authenticate: Basic realm="test"\r\n'
            writer.write(refusal("407 Proxy Authentication Required", challenge))
        elif host not in self.routes:
            writer.write(refusal("403 Forbidden"))
        else:
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            await splice(reader, writer, self.routes[host])


def refusal(status, headers=""):
    return f"HTTP/1.1 {status}\r\n{headers}Content-Length: 0\r\nConnection: close\r\n\r\n".encode()


async def splice(reader, writer, port):
    upstream_reader, upstream_writer = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(copy(reader, upstream_writer), copy(upstream_reader, writer))


async def copy(source, sink):
    with contextlib.closing(sink), contextlib.suppress(OSError):
        while data := await source.read(64 * 1024):
            sink.write(data)
            await sink.drain()
