"""A client that connects before a restart, and speaks only when it is nearly over."""

import asyncio
import os

from agentcore_tui.control import requests, starting
from agentcore_tui.control.wire import PROTOCOL
from agentcore_tui.server.call import Call
from agentcore_tui.server.memory import CarriedServer
from agentcore_tui.version import VERSION
from tests.support.servers import server_files

HELLO = requests.Hello(PROTOCOL, VERSION, [], os.sep, 0o077)


async def connect():
    return Call(*await asyncio.open_unix_connection(sock=starting.try_to_connect(server_files())))


async def test_it_is_not_greeted_so_that_it_asks_the_next_server(new_desk):
    tab = await new_desk().open()
    # More than the socket holds, so the server is still passing it on when the caller speaks.
    tab.emulator.feed(os.urandom(500_000).hex().encode())
    late, successor = await connect(), await connect()
    try:
        successor.send(HELLO)
        successor.send(requests.GiveWay())
        while not isinstance(message := await successor.receive(), CarriedServer):
            assert message
        late.send(HELLO)
        late.send(requests.AskStatus())
        assert await late.receive() is None
    finally:
        late.writer.close()
        successor.writer.close()
