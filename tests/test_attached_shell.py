"""A shell by itself: no tab, no workspace, no roster."""

import uuid

import pytest

from agentcore_tui.aws.agentcore import AgentCore
from agentcore_tui.aws.auth.mfa_memory import MfaMemory
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import Auth, SessionKey, SessionRecord, ShellKey, parse_arn
from agentcore_tui.protocol.arrival import Expectation
from agentcore_tui.shell import AttachedShell, Subscriber, Typed
from agentcore_tui.shell.pump import Pump
from agentcore_tui.terminal import Emulator
from agentcore_tui.workspace.frontend import Frontend
from tests.support.isolation import present_environment
from tests.support.waiting import until


class PlainDialer:
    repeats = False

    def __init__(self, key, clock):
        frontend = Frontend()
        self._aws = AgentCore(
            present_environment(),
            clock,
            MfaMemory(clock),
            frontend.ask_secret,
            lambda _: None,
            frontend.notify,
        )
        self._key = key

    async def sign(self):
        session = SessionRecord(self._key.session, used_at=0, auth=Auth.SIGV4)
        return await self._aws.sign(session, self._key)

    async def check(self, activity):
        pass

    def explain(self, closing):
        return closing

    async def wait_turn(self):
        pass

    def claim_trial(self):
        return False


class Recorder(Subscriber):
    def __init__(self):
        self.bytes, self.events = b"", []

    def output(self, data, *, stale):
        self.bytes += data

    def gap(self, text, *, cuts_output):
        self.events.append("cut")

    def resized(self):
        self.events.append("resized")

    def arrived(self, arrival):
        self.events.append(arrival.continuity.name)


@pytest.fixture
async def shell(service, network, clock):
    session = SessionKey(parse_arn(service.arn("support_agent"))[0], str(uuid.uuid4()))
    key = ShellKey(session, "alone")
    dialer = PlainDialer(key, clock)
    parts = {"dialer": dialer, "replays": dialer, "pump": Pump(), "clock": clock}
    shell = AttachedShell(key, Expectation.NEW, Emulator(80, 24), **parts)
    yield shell
    shell.link.detach()
    await shell.link.settled()


async def test_every_subscriber_hears_the_same_until_it_leaves(shell, network):
    first, second = Recorder(), Recorder()
    shell.subscribe(first)
    unsubscribe = shell.subscribe(second)
    shell.link.open()
    shell.send(Typed(b"echo x$((6*7))\r"))
    await until(lambda: "x42" in shell.emulator.transcript())
    shell.resize(60, 10)
    network.reset()
    await until(lambda: shell.link.reconnects and shell.phase is Phase.ATTACHED)
    assert first.events == second.events == ["FRESH", "resized", "SAME", "cut"]
    assert b"x42" in first.bytes == second.bytes
    unsubscribe()
    shell.send(Typed(b"echo y$((6*7))\r"))
    await until(lambda: b"y42" in first.bytes)
    assert b"y42" not in second.bytes
