"""Pages to read: help, a shell's details, and recent messages."""

from __future__ import annotations

import time
from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.model import ShellKey
from agentcore_tui.outer.keys import key_label
from agentcore_tui.text import duration
from agentcore_tui.ui.copy_mode import COPY_KEYS
from agentcore_tui.ui.dialogs.sheet import Sheet, SheetRow
from agentcore_tui.ui.views import states
from agentcore_tui.workspace.addresses import open_command
from agentcore_tui.workspace.directory import DEFAULT_ENDPOINT
from agentcore_tui.workspace.frontend import Choice
from agentcore_tui.workspace.gateway import profile_label

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage


def help_rows(stage: Stage, actions: list[tuple[str, str, bool]]) -> list[SheetRow]:
    """`actions` has the keys, the label, and whether it works in the sidebar without the prefix."""
    prefixes = " or ".join(map(key_label, stage.workspace.config.prefix))
    return [
        f"Every key goes to the shell except {prefixes}. After it:",
        ("1…9 0", "Tabs 1 to 10"),
        *((keys, f"{label} *" if in_sidebar else label) for keys, label, in_sidebar in actions),
        "In the sidebar, keys marked * need no prefix. Also:",
        ("Enter", "Open, switch to or reattach the row; a click does too"),
        ("↑ ↓ ← →", "Move, fold and unfold; Tab switches lists"),
        ("Esc", "Back to the shell"),
        ("Right click", "What can be done with a row or a tab"),
        "Scroll and copy:",
        *((" ".join(map(key_label, key.keys)), key.label.capitalize()) for key in COPY_KEYS),
        ("Mouse", "Drag, or click two or three times, to copy"),
        "The roster, which shows only shells known to this machine:",
        *states.LEGEND,
    ]


def show_details(stage: Stage, key: ShellKey) -> None:
    workspace = stage.workspace
    slots, tab = workspace.slots(key.session), workspace.known_tabs.get(key)
    session, shell, link = slots.session, workspace.ledger.shells[key], tab and tab.link
    command = open_command(session, key.shell_id)
    limits = f"idle {duration(session.idle_seconds)}, lifetime {duration(session.lifetime_seconds)}"
    if session.lifecycle_assumed:
        limits += " (defaults: the target's own could not be read)"
    rows: list[SheetRow] = [
        (
            "State",
            " · ".join(
                filter(None, [shell.state, shell.note, (shell.doubt or "").replace("_", " ")])
            ),
        ),
        ("ARN", str(key.session.arn)),
        ("Session id", key.session.session_id),
        ("Shell id", key.shell_id),
        ("Qualifier", session.qualifier or DEFAULT_ENDPOINT),
        ("Endpoint", session.endpoint or "not connected yet"),
        ("Signs in by", f"{session.auth or 'not settled'}, {profile_label(session.profile)}"),
        ("Round trip", f"{link.round_trip * 1000:.0f} ms" if link and link.round_trip else "none"),
        ("Reconnects", str(link.reconnects if link else 0)),
        ("Request id", (link and link.request_id) or "none in this run"),
        ("Deadline", f"{slots.outlook or 'not started'}; {limits}"),
        ("Elsewhere", command),
    ]
    if tab and tab.shell.emulator.working_directory:
        rows.append(("Folder", tab.shell.emulator.working_directory))
    if tab and tab.shell.notices.history:
        rows.append("Notices")
        rows += [(_time(item.at), item.notice.text) for item in reversed(tab.shell.notices.history)]
    copy = Choice("c", "copy the command", partial(stage.copy_for_user, command, "the command"))
    stage.open(Sheet(workspace.label_of(key), rows, [copy]))


def show_messages(stage: Stage) -> None:
    rows: list[SheetRow] = [(_time(item.at), item.notice.text) for item in reversed(stage.messages)]
    stage.open(Sheet("Recent messages", rows or ["There are none."]))


def _time(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(moment))
