"""The roster as `ls` and `sessions` print it for people."""

import shlex
from collections.abc import Iterator

from agentcore_tui.api.caller import Caller
from agentcore_tui.api.offline import current_roster
from agentcore_tui.api.waiting import run_blocking
from agentcore_tui.cli.printing.lines import print_table, say
from agentcore_tui.control.agent_replies import RecentSession
from agentcore_tui.control.describing import describe_shell
from agentcore_tui.model import ShellRecord
from agentcore_tui.roster import Roster, Slots, kept
from agentcore_tui.roster.names import session_argument
from agentcore_tui.roster.news import News
from agentcore_tui.roster.overview import HEADINGS, overviews
from agentcore_tui.roster.slots import MAY_BE_RUNNING
from agentcore_tui.roster.storage import what_outlives
from agentcore_tui.text import age, duration


def print_shells(caller: Caller) -> None:
    roster = run_blocking(current_roster(caller))
    sessions = roster.all_slots()
    if rows := [_row(slots, shell) for slots in sessions for shell in slots.living + slots.history]:
        print_table(("NAME", "STATE", "FOR", "SESSION", "TARGET", "SHELL ID"), rows)
    else:
        say("This machine knows no shells. Run `agentcore-tui` to open one.")
    for notice in News(caller.files.folder).read():
        say(notice.text)
    for slots in sessions:
        for remark in _remarks(roster, slots):
            say(remark)


def print_sessions(caller: Caller) -> None:
    if rows := overviews(run_blocking(current_roster(caller))):
        print_table(HEADINGS, [row.cells for row in rows])
    else:
        say("This machine knows no sessions. Run `agentcore-tui` to start one.")


def print_recent(found: list[RecentSession], target: str, seconds: float) -> None:
    if not found:
        say(
            f"The logs of the last {duration(seconds)} name no session that is new to this machine."
        )
        return
    rows = [(each.session_id, f"{age(each.idle_seconds)} ago") for each in found]
    print_table(("SESSION ID", "LAST ACTIVE"), rows)
    endpoint = f" --qualifier {found[0].qualifier}" if found[0].qualifier else ""
    say(f"To join one: agentcore-tui open {shlex.quote(target)}{endpoint} --session-id ID")
    say("The logs cannot tell whether its VM still runs. If not, joining starts a new billed VM.")


def _row(slots: Slots, shell: ShellRecord) -> tuple[str, ...]:
    info = describe_shell(slots, shell)
    state = info.state
    if info.probably_gone:
        state += ", probably gone"
    elif info.kept:
        state += ", kept"
    since = age(slots.now - shell.changed_at)
    return info.name, state, since, info.session_name, shell.key.session.arn.name, info.shell_id


def _remarks(roster: Roster, slots: Slots) -> Iterator[str]:
    session = slots.session
    if session.pulsed_at and slots.living and not slots.why_stopped:
        command = f"agentcore-tui keep {session_argument(roster, session.key)}"
        if session.is_kept:
            yield f"{kept.in_full(slots)} `{command} --off` lets it go."
        else:
            yield f"The server that kept session {session.label} has ended. `{command}` keeps it."
    name = f"Session {session.label} of {session.key.arn.name}"
    if not slots.living and slots.vm_state == MAY_BE_RUNNING:
        yield f"{name} has no shell here, and {MAY_BE_RUNNING}."
    if slots.why_stopped and session.storage and session.storage.has_volumes:
        yield " ".join([f"{name} is {slots.vm_state}.", *what_outlives(session)])
