"""Ports, with real servers and clients. The local service's VMs share this machine's loopback."""

import asyncio
import contextlib
import shutil
import socket
import struct
import sys
from pathlib import Path
from random import Random

import aiohttp
import pytest
from aiohttp import web

from agentcore_tui.errors import UserError
from agentcore_tui.transfer.forwarding import Forwarding
from agentcore_tui.transfer.ports import Ports, parse_ports, port_in_vm, reaching_here
from agentcore_tui.vm.streams import WINDOW
from agentcore_tui.workspace.helpers import launching
from tests.support.programs import needs
from tests.support.waiting import until


@pytest.fixture
async def forwarding(dev):
    with contextlib.closing(Forwarding(dev.workspace, dev.key)) as forwarding:
        running = asyncio.create_task(forwarding.run())
        yield forwarding
        assert not running.done()
        running.cancel()
        await asyncio.wait([running])
    await dev.left_idle()


@pytest.fixture
async def serve(forwarding):
    """Starts a server "in the VM", and gives a way to connect to it through a forward."""
    writers, servers = [], []

    async def start(handle):
        async def handle_and_close(reader, writer):
            writers.append(writer)
            with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
                await handle(reader, writer)

        servers.append(server := await asyncio.start_server(handle_and_close, "127.0.0.1"))
        ports = forwarding.add(Ports(0, server.sockets[0].getsockname()[1]))

        async def connect():
            reader, writer = await asyncio.open_connection("127.0.0.1", ports.listen)
            writers.append(writer)
            return reader, writer

        return connect

    yield start
    for each in (*servers, *writers):
        each.close()


async def echo(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
        await writer.drain()


async def test_http_and_websockets_work(forwarding):
    async def page(request):
        return web.Response(body=(await request.read())[::-1])

    async def shout(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        async for message in socket:
            await socket.send_str(message.data.upper())
        return socket

    application = web.Application()
    application.add_routes([web.post("/", page), web.get("/ws", shout)])
    await (runner := web.AppRunner(application)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{forwarding.add(Ports(0, runner.addresses[0][1])).listen}"
    async with aiohttp.ClientSession() as client, client.ws_connect(f"{url}/ws") as talk:

        async def post(body):
            async with client.post(url, data=body) as response:
                return await response.read() == body[::-1]

        assert all(await asyncio.gather(*(post(Random(n).randbytes(n * 999)) for n in range(30))))
        await talk.send_str("hello")
        assert await talk.receive_str() == "HELLO"
    await runner.cleanup()


@needs("redis-server", "redis-cli")
async def test_a_database_client_works(forwarding, tmp_path, free_port):
    port = free_port()
    options = ["--port", str(port), "--bind", "127.0.0.1", "--save", "", "--dir", tmp_path]
    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec("redis-server", *options, stdout=pipe)
    try:
        await server.stdout.readuntil(b"Ready to accept")
        local = str(forwarding.add(Ports(0, port)).listen)
        client = await asyncio.create_subprocess_exec(
            "redis-cli", "-p", local, stdin=pipe, stdout=pipe
        )
        assert (await client.communicate(b"set a 41\nincr a\n"))[0] == b"OK\n42\n"
    finally:
        server.terminate()
        await server.communicate()


async def test_either_side_can_close_its_half_and_still_hear_the_other(serve):
    heard = asyncio.Future()

    async def count(reader, writer):
        writer.write(b"%d" % len(await reader.read()))

    async def greet(reader, writer):
        writer.write(b"hello")
        writer.write_eof()
        heard.set_result(await reader.read())

    reader, writer = await (await serve(count))()
    writer.write(bytes(3_000_000))
    writer.write_eof()
    assert await reader.read() == b"3000000"
    reader, writer = await (await serve(greet))()
    assert await reader.read() == b"hello"
    writer.write(b"still here")
    writer.write_eof()
    assert await heard == b"still here"


async def test_a_connection_that_nobody_reads_stalls_no_other(serve):
    flooded = [0]

    async def flood(_, writer):
        while True:
            writer.write(bytes(65536))
            await writer.drain()
            flooded[0] += 65536

    _, unread = await (await serve(flood))()
    unread.write(bytes(4 * WINDOW))
    await until(lambda: flooded[0] > WINDOW)
    reader, writer = await (await serve(echo))()
    writer.write(data := Random(0).randbytes(WINDOW + 1))
    assert await reader.readexactly(len(data)) == data
    assert flooded[0] < 16 * WINDOW
    unread.transport.abort()


async def test_open_connections_survive_a_reconnect(serve, network, service):
    reader, writer = await (await serve(echo))()
    data = Random(1).randbytes(2_000_000)
    writer.write(data)
    start = await reader.readexactly(300_000)
    network.reset("helper-")
    assert start + await reader.readexactly(len(data) - len(start)) == data
    assert sum("helper" in it.shell_id for it in service.journal if it.kind == "attached") == 2


async def test_a_reset_is_passed_on_as_one(serve):
    async def crash(reader, writer):
        await reader.read(1)
        no_linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
        writer.transport.abort()

    reader, writer = await (await serve(crash))()
    writer.write(b"x")
    with pytest.raises(ConnectionResetError):
        await reader.read()


async def test_a_port_that_is_refused_or_in_use_is_named(dev, forwarding):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        ports = forwarding.add(Ports(0, unused.getsockname()[1]))
        reader, writer = await asyncio.open_connection("127.0.0.1", ports.listen)
        with pytest.raises(ConnectionResetError), contextlib.closing(writer):
            await reader.read()
    assert dev.said == [
        f"Port {ports.target} in the VM refused the connection. Start the server there first."
    ]
    with pytest.raises(UserError, match=f"Port {ports.listen} on this computer is in use"):
        forwarding.add(ports)


async def test_a_port_answers_on_both_loopback_addresses(forwarding, port, greeting_at):
    local = forwarding.add(Ports(0, port)).listen
    assert [await greeting_at(local, host) for host in ("127.0.0.1", "::1")] == [b"hello"] * 2


async def test_a_port_that_is_taken_on_ipv6_alone_is_in_use(dev):
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as other:
        taken = other.getsockname()[1]
        with pytest.raises(UserError, match=f"Port {taken} on this computer is in use"):
            Forwarding(dev.workspace, dev.key).add(Ports(taken, 80))


@pytest.mark.parametrize("on_path", [{}, {"python3": "echo No such version; exit 127"}])
async def test_the_harness_python_is_found_off_the_path(
    dev, vm_programs, monkeypatch, port, greeting_at, on_path
):
    moved = {"/opt/amazon/bin/python3": sys.executable}
    pythons = [moved.get(each, each) for each in launching.PYTHONS]
    monkeypatch.setattr(launching, "PYTHONS", pythons)
    names = "bash env stty cat dd tee base64 md5sum"
    vm_programs({name: Path(shutil.which(name)) for name in names.split()} | on_path, only=True)
    with contextlib.closing(Forwarding(dev.workspace, dev.key)) as forwarding:
        running = asyncio.create_task(forwarding.run())
        await until(lambda: forwarding.is_ready.is_set() or (running.done() and running.result()))
        assert await greeting_at(forwarding.add(Ports(0, port)).listen) == b"hello"
        running.cancel()
        await asyncio.wait([running])


async def test_a_vm_without_python_says_so(dev, vm_programs):
    names = "bash env stty cat dd tee base64 md5sum"
    vm_programs({name: Path(shutil.which(name)) for name in names.split()}, only=True)
    with pytest.raises(UserError, match="The VM has no python3"):
        await Forwarding(dev.workspace, dev.key).run()


async def test_another_host_that_the_vm_can_reach(dev, forwarding, greeting_at):
    def greet(_, writer):
        writer.write(b"from afar")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.3") as server:
        port = server.sockets[0].getsockname()[1]
        assert await greeting_at(forwarding.add(Ports(0, port, "127.0.0.3")).listen) == b"from afar"
        with pytest.raises(ConnectionResetError):
            await greeting_at(forwarding.add(Ports(0, port, "127.0.0.4")).listen)
    assert dev.said == [f"127.0.0.4:{port} could not be reached from the VM: Connection refused."]


async def test_a_reverse_forward_listens_on_loopback_alone_and_survives_a_cut(forwarding, network):
    async def echo_and_close(reader, writer):
        await echo(reader, writer)
        writer.close()

    async with await asyncio.start_server(echo_and_close, "127.0.0.1") as server:
        wanted = Ports(0, server.sockets[0].getsockname()[1], is_reverse=True)
        in_vm = (await forwarding.add_reverse(wanted)).listen
        with pytest.raises(ConnectionRefusedError):
            await asyncio.open_connection("127.0.0.2", in_vm)
        reader, writer = await asyncio.open_connection("::1", in_vm)
        writer.write(data := Random(3).randbytes(1_000_000))
        writer.write_eof()
        start = await reader.readexactly(100_000)
        network.reset("helper-")
        assert start + await reader.read() == data
        writer.close()


@pytest.mark.parametrize(
    ("text", "ports"),
    [
        *(
            (text, (3000, 3000))
            for text in ["3000", " :3000", "localhost:3000", "http://0.0.0.0:3000/a"]
        ),
        *((text, (80, 3000)) for text in ["80:3000", "'80 : 3000'", "80:localhost:3000"]),
        ("0:1", (0, 1)),
        ("5433:db.internal:5432", (5433, 5432, "db.internal")),
        ("db:5432", (5432, 5432, "db")),
        ("80:10.0.0.7:81", (80, 81, "10.0.0.7")),
        ("80:[fd00::1]:81", (80, 81, "fd00::1")),
        *((text, None) for text in ["", "0", "65536", "web", "1:2:3", "1:a b:3", "-1"]),
    ],
)
def test_ports_as_people_write_them(text, ports):
    if ports:
        assert parse_ports(text) == Ports(*ports)
    else:
        with pytest.raises(UserError, match="is not a port from 1 to 65535"):
            parse_ports(text)


@pytest.mark.parametrize(
    ("url", "port", "forwarded"),
    [
        ("http://127.0.0.1:3000", 3000, "http://127.0.0.1:9"),
        ("http://0.0.0.0:8888/lab?token=a:1", 8888, "http://127.0.0.1:9/lab?token=a:1"),
        ("https://app.LOCALHOST/#x", 443, "https://app.LOCALHOST:9/#x"),
        ("http://me:pw@[::1]:81/", 81, "http://me:pw@127.0.0.1:9/"),
        ("http://localhost.example.com:3000", None, None),
        ("http://127.0.0.1@example.com/", None, None),
    ],
)
def test_links_that_lead_into_the_vm(url, port, forwarded):
    assert port_in_vm(url) == port
    assert reaching_here(url, 9) == (forwarded or url)
