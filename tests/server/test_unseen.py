"""Output that a script has not seen is neither dropped nor taken for silence."""

import asyncio

import pytest

from agentcore_tui import errors
from tests.server.helping import after
from tests.support.waiting import until


async def test_capturing_the_screen_leaves_the_scrollback_unread(core, dev, home):
    await dev.send(f"{after(home / 'go')}; sleep 1; seq 200", enter=True)
    (home / "go").touch()
    (shell,) = core.shells.all_open
    await until(lambda: shell.emulator.top_line > 150 and shell.is_at_prompt)
    assert "\n1\n" not in await dev.capture()
    assert core.shells.unread == [shell]
    assert "\n1\n" in await dev.capture(scrollback=True)
    assert core.shells.unread == []


async def test_a_lost_connection_is_not_silence(core, dev, service):
    await dev.send("while sleep .05; do echo tick; done", enter=True)
    waiting = asyncio.create_task(dev.wait_quiet(2, timeout=5))
    await until(lambda: core.shells.is_in_use(core.shells.all_open[0].key))
    service.refuse_next(503, "ServiceUnavailableException", times=100)
    await service.close_connection(dev.session.id, dev.id, 1001)
    with pytest.raises(errors.TimedOutError):
        await waiting
