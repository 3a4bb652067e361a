"""The proxies that other tests put in front of the service."""

import asyncio
import ssl

import pytest
import trustme
from websockets.exceptions import InvalidMessage, InvalidProxyStatus

from tests.local.clients import SESSION
from tests.support.fault_proxy import FaultProxy
from tests.support.tls_proxy import ConnectProxy, TlsFront
from tests.support.waiting import until

HOST = "agentcore.test"


@pytest.fixture
async def proxy(service):
    async with FaultProxy(service.port) as running:
        yield running


async def test_a_changing_delay_keeps_order(proxy, dial):
    client = await dial.ready(base=proxy.url)
    await client.type("seq 200000\n")
    for step, delay in enumerate([0.05, 0, 0.02, 0], start=1):
        proxy.delay = delay
        await client.read_until(lambda step=step: len(client.output) > step * 200_000)
    await client.read_until(lambda: client.output.endswith(b"$ "))
    assert b"".join(b"%d\r\n" % number for number in range(1, 200_001)) in client.output


async def test_a_reset_reaches_both_ends_of_the_matching_connection(service, proxy, dial):
    victim, spared = [await dial.ready(name, base=proxy.url) for name in ("victim", "spared")]
    proxy.reset(matching="victim")
    assert await victim.close_code() == 1006
    await until(lambda: not service.shell(SESSION, "victim").attached)
    assert await spared.run("echo fine") == "fine"
    assert proxy.connections == 2


async def test_a_stall_passes_on_neither_data_nor_the_end(service, proxy, dial):
    victim = await dial.ready("victim", base=proxy.url)
    proxy.stall(matching="victim")
    await victim.type("lost")
    victim.socket.transport.close()
    assert await (await dial("later", base=proxy.url)).run("echo fine") == "fine"
    shell = service.shell(SESSION, "victim")
    assert (shell.attached, shell.bytes_received) == (True, 0)
    proxy.reset_stalled()
    await until(lambda: not shell.attached)
    assert service.shell(SESSION, "later").attached


async def test_offline_and_frozen_affect_new_connections_only(service, proxy, dial):
    client = await dial(base=proxy.url)
    proxy.offline = True
    with pytest.raises((OSError, InvalidMessage)):
        await dial("two", base=proxy.url)
    proxy.offline, proxy.frozen = False, True
    connecting = asyncio.create_task(dial("two", base=proxy.url))
    await until(lambda: proxy.connections == 3)
    assert await client.run("echo fine") == "fine"
    assert not connecting.done()
    assert service.count("request") == 1
    connecting.cancel()


async def test_tls_through_a_connect_proxy(service, dial):
    ca, trusting = trustme.CA(), ssl.create_default_context()
    ca.configure_trust(trusting)
    async with (
        TlsFront(service.port, ca, HOST) as front,
        ConnectProxy({HOST: front.port}, auth=("user", "password")) as proxy,
    ):
        with pytest.raises(ssl.SSLCertVerificationError):
            await dial(base=front.url)
        assert await (await dial(base=front.url, options={"ssl": trusting})).confirmation()

        options = {"ssl": trusting, "proxy": proxy.url}
        with pytest.raises(InvalidProxyStatus, match="407"):
            await dial(base=f"https://{HOST}", options=options)
        options["proxy"] = proxy.url.replace("//", "//user:password@")
        with pytest.raises(InvalidProxyStatus, match="403"):
            await dial(base="https://other.test", options=options)
        client = await dial("two", base=f"https://{HOST}", options=options)
        assert await client.run("echo fine") == "fine"
        assert proxy.seen == [HOST, "other.test", HOST]
