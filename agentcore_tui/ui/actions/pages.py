"""Pages to read: help, a shell's details, and recent messages."""

import time
from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.model import DEFAULT_ENDPOINT, Arn, ShellKey
from agentcore_tui.text import duration
from agentcore_tui.tty.keys import key_label
from agentcore_tui.ui import badges
from agentcore_tui.ui.actions import agent
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.keymap import TAB_KEYS
from agentcore_tui.ui.screens.dialog import Choice, Response
from agentcore_tui.ui.widgets.terminal.copy_keys import COPY_KEYS
from agentcore_tui.workspace.addresses import open_command

if TYPE_CHECKING:
    from agentcore_tui.ui.screens.sheet import SheetRow


def show_help(context: Context) -> Response:
    from agentcore_tui.ui.screens.sheet import Sheet

    keymap = context.state.keymap
    prefix = " or ".join(map(key_label, keymap.prefix))
    rows: list[SheetRow] = [
        f"Every key goes to the shell except {prefix}. After it:",
        ("1…9 0", "Tabs 1 to 10"),
        *(
            (
                " ".join(map(key_label, action.keys)),
                action.label + (" *" if action.sidebar_hint else ""),
            )
            for action in keymap
            if action.keys and action.keys[0] not in TAB_KEYS
        ),
        "In the sidebar, keys marked * need no prefix. Also:",
        ("Enter", "Open, switch to or reattach the row; a click does too"),
        ("↑ ↓ ← →", "Move, fold and unfold; Tab switches lists"),
        ("Esc", "Back to the shell"),
        ("Right click", "What can be done with a row or a tab"),
        "Scroll and copy:",
        *((" ".join(map(key_label, key.keys)), key.label.capitalize()) for key in COPY_KEYS),
        ("Mouse", "Drag, or click two or three times, to copy"),
        "The roster, which shows only shells known to this machine:",
        *badges.LEGEND,
    ]
    return Sheet("Help", rows)


def show_details(context: Context, subject: ShellKey | Arn) -> Response:
    if isinstance(subject, Arn):
        return agent.describe(context, subject)
    return _shell_details(context, subject)


def _shell_details(context: Context, key: ShellKey) -> Response:
    from agentcore_tui.ui.screens.sheet import Sheet

    roster, held = context.workspace.roster, context.workspace.shells.find(key)
    slots, shell, link = roster.slots(key.session), roster.require_shell(key), held and held.link
    session = slots.session
    command = open_command(session, key.shell_id)
    limits = f"idle {duration(session.idle_seconds)}, lifetime {duration(session.lifetime_seconds)}"
    if session.lifecycle_assumed:
        limits += " (defaults: the target's own could not be read)"
    state = [shell.state, shell.note, (shell.doubt or "").replace("_", " ")]
    rows: list[SheetRow] = [
        ("State", " · ".join(filter(None, state))),
        ("ARN", str(key.session.arn)),
        ("Session id", key.session.session_id),
        ("Shell id", key.shell_id),
        ("Qualifier", session.qualifier or DEFAULT_ENDPOINT),
        ("Endpoint", session.endpoint or "not connected yet"),
        (
            "Signs in by",
            f"{session.auth or 'not settled'}, {context.workspace.profiles.label(session.profile)}",
        ),
        ("Round trip", f"{link.round_trip * 1000:.0f} ms" if link and link.round_trip else "none"),
        ("Reconnects", str(link.reconnects if link else 0)),
        ("Request id", (link and link.request_id) or "none in this run"),
        ("Deadline", f"{slots.outlook or 'not started'}; {limits}"),
        ("Elsewhere", command),
    ]
    if held and held.emulator.working_directory:
        rows.append(("Folder", held.emulator.working_directory))
    if held and held.notices.history:
        rows.append("Notices")
        rows += [(_time(item.at), item.notice.text) for item in reversed(held.notices.history)]
    copy = Choice("Copy the command", partial(context.frontend.copy, command, "the command"), "c")
    return Sheet(context.workspace.shells.label_of(key), rows, [copy])


def show_messages(context: Context) -> Response:
    from agentcore_tui.ui.screens.sheet import Sheet

    history = reversed(context.state.messages.history)
    rows: list[SheetRow] = [(_time(item.at), item.notice.text) for item in history]
    return Sheet("Recent messages", rows or ["There are none."])


def _time(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(moment))
