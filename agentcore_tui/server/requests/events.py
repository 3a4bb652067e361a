"""Telling a subscriber of each change to the shells and sessions."""

import asyncio
from collections.abc import Iterator

from agentcore_tui.control import describing, requests
from agentcore_tui.control.replies import Event
from agentcore_tui.errors import IncompleteError
from agentcore_tui.model import Notice, SessionKey, ShellKey
from agentcore_tui.roster import Roster
from agentcore_tui.server.requests.context import Context

_MOST_UNREAD_BYTES = 2**20

_Subject = tuple[str, SessionKey | ShellKey]


async def subscribe(context: Context, request: requests.Subscribe) -> None:
    call, core = context.call, context.holdings.core
    roster, changed, told = core.roster, asyncio.Event(), dict[_Subject, Event]()

    def pass_on(notice: Notice, key: SessionKey) -> None:
        session = roster.sessions.get(key)
        call.send(Event("notice", notice.text, session.label if session else None, key.session_id))

    call.resume = lambda: request
    with (
        core.changed.connected(changed.set),
        core.monitor.ticked.connected(changed.set),
        core.audience.alerted.connected(pass_on),
    ):
        while call.unread_bytes < _MOST_UNREAD_BYTES:
            if not context.holdings.is_giving_way:
                sessions = core.census.running | {_session_of(key) for _, key in told}
                for event in _changes(told, dict(_standing(roster, sessions))):
                    call.send(event)
            await changed.wait()
            changed.clear()
    raise IncompleteError("The events were not being read, so the subscription was ended.")


def _changes(told: dict[_Subject, Event], latest: dict[_Subject, Event]) -> Iterator[Event]:
    """Yield what differs, and bring `told` up to date."""
    for subject in [subject for subject in told if subject not in latest]:
        if (gone := told.pop(subject)).kind != "attention":
            names = gone.session, gone.session_id, gone.shell, gone.shell_id
            yield Event(gone.kind, "forgotten", *names)
    for subject, event in latest.items():
        before, told[subject] = told.get(subject), event
        if event.text != (before.text if before else None):
            yield event


def _standing(roster: Roster, sessions: set[SessionKey]) -> Iterator[tuple[_Subject, Event]]:
    for slots in map(roster.slots, sessions & roster.sessions.keys()):
        session = slots.session
        where = session.label, session.key.session_id
        yield ("session", session.key), Event("session", slots.vm_state, *where)
        for shell in slots.living + slots.history:
            state, which = describing.describe_shell(slots, shell).state, shell.key.shell_id
            yield ("shell", shell.key), Event("shell", state, *where, shell.label, which)
            mark = Event("attention", shell.attention, *where, shell.label, which)
            yield ("attention", shell.key), mark


def _session_of(key: SessionKey | ShellKey) -> SessionKey:
    return key.session if isinstance(key, ShellKey) else key
