"""What stands in the terminal's place while no shell is open there."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.model import SessionKey
from agentcore_tui.text import counted
from agentcore_tui.ui import actions
from agentcore_tui.ui.spans import Line, Span, clickable, wrap
from agentcore_tui.workspace import opening

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

_WIDEST = 64


def lines(stage: Stage, width: int, height: int) -> list[Line]:
    workspace, inner = stage.workspace, min(width - 4, _WIDEST)
    if workspace.selected and workspace.selected in workspace.ledger.sessions:
        body = _session(stage, workspace.selected, inner)
    else:
        body = _first_steps(stage, inner)
    margin = Span(" " * max((width - inner) // 2, 0))
    quit_key = Span(f"{stage.prefix_label} q  ", "accent bold")
    body += [[], clickable([quit_key, Span("Quit", "muted")], stage.display.quit)]
    return [[]] * ((height - len(body)) // 3) + [[margin, *line] for line in body]


def _offer(stage: Stage, name: str, label: str = "", subject: object = None) -> Line:
    action = actions.BY_NAME[name]
    line = [Span(f"{action.key_label}  ", "accent bold"), Span(label or action.label)]
    return clickable(line, partial(action.handler, stage, subject))


def _session(stage: Stage, key: SessionKey, width: int) -> list[Line]:
    slots = stage.workspace.slots(key)
    body = [[Span(slots.session.label, "bold"), Span(f"  {key.arn.name}", "muted")]]
    body += wrap(
        f"No shell is attached here. {slots.outlook and slots.outlook + '.'}", width, "muted"
    )
    body.append([])
    if waiting := opening.reattachable(stage.workspace, key):
        label = f"Reattach {counted(len(waiting), 'shell')}"
        body.append(_offer(stage, "reattach_session", label, key))
    body.append(_offer(stage, "new_shell", subject=key))
    if not slots.why_stopped:
        body.append(_offer(stage, "stop", subject=key))
    return [*body, _offer(stage, "help")]


def _first_steps(stage: Stage, width: int) -> list[Line]:
    directory = stage.workspace.directory
    listings = directory.listings.values()
    failure = next((listing.failure for listing in listings if listing.failure), None)
    if directory.targets:
        title = "Pick a harness"
        texts = ["Open one in the sidebar and start a new session. Nothing connects until you do."]
    elif failure:
        title, *texts = failure.lines
        texts.append("A shell needs no right to list: join with its target's ARN.")
    elif any(listing.loading for listing in listings):
        title, texts = "Loading harnesses and runtimes…", []
    else:
        title = f"No harnesses or runtimes in {directory.region}"
        texts = ["Try another region or profile, or deploy an agent first."]
    body = wrap(title, width, "bold") + [
        row for text in texts for row in wrap(text, width, "muted")
    ]
    return [*body, [], *(_offer(stage, name) for name in ("join", "profile", "region", "help"))]
