"""Steps that the server's tests share."""

import asyncio
import threading

from agentcore_tui.workspace import underway
from tests.support.terminal import PREFIX
from tests.support.waiting import PATIENCE, until, until_blocking


async def quit_app(app):
    app.type(PREFIX + "q")
    assert await app.exit_status() == 0


async def eventually(ask, is_right):
    """Await `ask()` until its answer is right, and return that answer."""
    async with asyncio.timeout(PATIENCE):
        while not is_right(answer := await ask()):
            await asyncio.sleep(0.02)
    return answer


def after(flag):
    """The start of a line of bash that goes on once a file exists."""
    return f"until [ -e {flag} ]; do sleep .02; done"


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


async def pulses(service, count=1):
    """Wait until the service has answered more commands, as it does while a session is kept."""
    wanted = service.count("command_ended") + count
    await until(lambda: service.count("command_ended") >= wanted)


async def pass_pulse(core):
    """Move the clock to the only session's next pulse, and wait until that has been dealt with."""
    (key,) = core.roster.sessions
    before = core.roster.sessions[key].pulsed_at
    core.clock.advance(301)
    await until(lambda: core.roster.sessions[key].pulsed_at != before or not core.keeping.sessions)
    await until(lambda: all(shell.link.is_in_touch for shell in core.shells.all_open))


def hold_up(monkeypatch, service, owner, name):
    """Hold up each request that sets out by this method, until a stop awaits it or overtakes it.

    The event that it returns is set when one has set out.
    """
    has_set_out, is_awaited = threading.Event(), threading.Event()
    set_out, landed = getattr(owner, name), underway.Underway.landed

    def held_up(sender):
        set_out(sender)
        has_set_out.set()
        until_blocking(lambda: is_awaited.is_set() or service.count("vm_stopped"))

    async def awaited(calls, key):
        waiting = asyncio.create_task(landed(calls, key))
        await asyncio.sleep(0)
        if not waiting.done():
            is_awaited.set()
        await waiting

    monkeypatch.setattr(owner, name, held_up)
    monkeypatch.setattr(underway.Underway, "landed", awaited)
    monkeypatch.setattr(underway, "_LANDING_SECONDS", PATIENCE)
    return has_set_out
