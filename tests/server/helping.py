"""Steps that the server's tests share."""

import asyncio

from tests.support.terminal import PREFIX
from tests.support.waiting import PATIENCE, until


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
