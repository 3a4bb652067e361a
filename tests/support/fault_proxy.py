"""A loopback TCP proxy that can delay, reset and stall connections."""

import asyncio
import contextlib
import socket
import struct

HEAD_BYTES = 8192
READ_BYTES = 64 * 1024
# Bounds what a delay holds in flight, far above what a shell can produce in that time.
MOST_DELAYED_BYTES = 32 * 1024 * 1024


class FaultProxy:
    """Forwards to `upstream_port`.

    `delay` is in seconds, each way. While `offline`, new connections are reset; while `frozen`,
    they are accepted and never answered. `connections` counts every one so far.
    """

    def __init__(self, upstream_port):
        self.upstream_port = upstream_port
        self.delay = 0.0
        self.offline = False
        self.frozen = False
        self.flowing = asyncio.Event()
        """While it is clear, everything waits, and nothing is lost."""
        self.flowing.set()
        self.held = b""
        """What was last due while nothing flowed."""
        self.connections = 0
        self.port = None
        self._tunnels = set()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self.offline = True
        self._server.close()
        tasks = [tunnel.task for tunnel in self._tunnels]
        self.reset()
        await asyncio.gather(*tasks, return_exceptions=True)

    def reset(self, matching=""):
        """Send RST both ways on the connections whose first request contains `matching`."""
        for tunnel in self._select(matching):
            tunnel.reset()

    def stall(self, matching=""):
        """Pass nothing more on those connections, not even a FIN."""
        for tunnel in self._select(matching):
            tunnel.stalled = True

    def reset_stalled(self):
        """Free the sockets of stalled and frozen connections, which a long run would pile up."""
        for tunnel in self._tunnels:
            if tunnel.stalled:
                tunnel.reset()

    def _select(self, matching):
        return [tunnel for tunnel in self._tunnels if matching.encode() in tunnel.head]

    def _accept(self, reader, writer):
        self.connections += 1
        if self.offline:
            send_reset(writer)
            return
        tunnel = Tunnel(self, reader, writer)
        self._tunnels.add(tunnel)
        tunnel.task.add_done_callback(lambda _: self._tunnels.discard(tunnel))


class Tunnel:
    def __init__(self, proxy, reader, writer):
        self.head = b""
        self._proxy = proxy
        self._client = reader
        self._writers = [writer]
        self.stalled = proxy.frozen
        self.task = asyncio.create_task(self._run())

    def reset(self):
        for writer in self._writers:
            send_reset(writer)
        self.task.cancel()

    async def _run(self):
        try:
            if self.stalled:
                while await self._read(self._client):
                    pass
            else:
                await self._connect_and_forward()
        except* OSError:
            for writer in self._writers:
                send_reset(writer)
        finally:
            for writer in self._writers:
                writer.close()

    async def _connect_and_forward(self):
        upstream, writer = await asyncio.open_connection("127.0.0.1", self._proxy.upstream_port)
        self._writers.append(writer)
        async with asyncio.TaskGroup() as group:
            for source, sink in ((self._client, writer), (upstream, self._writers[0])):
                in_flight = InFlight()
                group.create_task(self._collect(source, in_flight))
                group.create_task(self._deliver(in_flight, sink))

    async def _read(self, source):
        data = await source.read(READ_BYTES)
        if source is self._client and len(self.head) < HEAD_BYTES and b"\r\n\r\n" not in self.head:
            self.head += data[:HEAD_BYTES]
        return data

    async def _collect(self, source, in_flight):
        """Queue what arrives, and last of all how it ended: b"" or an error."""
        while not self.stalled:
            try:
                item = await self._read(source)
            except OSError as error:
                item = error
            await in_flight.put(item, self._proxy.delay)
            if not item or isinstance(item, OSError):
                return

    async def _deliver(self, in_flight, sink):
        while True:
            item = await in_flight.get()
            if size_of(item) and not self._proxy.flowing.is_set():
                self._proxy.held = item
            await self._proxy.flowing.wait()
            if self.stalled:
                await asyncio.Future()
            if isinstance(item, OSError):
                raise item
            # A dead sink is reported by its own reading side, after what it had already sent.
            with contextlib.suppress(OSError):
                if sink.is_closing():
                    pass
                elif item:
                    sink.write(item)
                    await sink.drain()
                else:
                    sink.write_eof()
            if not item:
                return


class InFlight:
    """One direction's bytes, each held until it is due."""

    def __init__(self):
        self._queue = asyncio.Queue()
        self._bytes = 0
        self._taken = asyncio.Event()

    async def put(self, item, delay):
        self._queue.put_nowait((asyncio.get_running_loop().time() + delay, item))
        self._bytes += size_of(item)
        # With no delay to cover, back-pressure passes straight through.
        while self._bytes > (MOST_DELAYED_BYTES if delay else READ_BYTES):
            self._taken.clear()
            await self._taken.wait()

    async def get(self):
        due, item = await self._queue.get()
        if (left := due - asyncio.get_running_loop().time()) > 0:
            await asyncio.sleep(left)
        self._bytes -= size_of(item)
        self._taken.set()
        return item


def size_of(item):
    return len(item) if isinstance(item, bytes) else 0


def send_reset(writer):
    with contextlib.suppress(OSError):
        no_linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
    writer.transport.abort()
