"""Following the keeping of a desk's one session."""

from tests.support.waiting import until


def session_of(desk):
    (session,) = desk.roster.sessions.values()
    return session


async def open_kept(desk, *arguments, **fields):
    tab = await desk.open(*arguments, **fields)
    await until(lambda: session_of(desk).vm_id or session_of(desk).refuses_commands)
    return tab


async def detach(desk):
    """Detach, and wait for the pulse that follows."""
    before = session_of(desk).pulsed_at
    await desk.detach()
    await until(lambda: session_of(desk).pulsed_at != before)


async def next_pulse(desk):
    before = session_of(desk).pulsed_at
    desk.clock.advance(session_of(desk).idle_seconds / 3 + 1)
    await until(lambda: session_of(desk).pulsed_at != before)


async def why_keeping_ended(desk):
    ended = await until(lambda: [text for text in desk.messages if "no longer kept" in text])
    assert session_of(desk).is_kept is False
    return ended[0]
