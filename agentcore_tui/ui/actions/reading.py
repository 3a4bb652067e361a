"""The actions on a tab's text: browsing, searching, links and saving."""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import Awaitable, Iterator
from functools import partial
from pathlib import Path

from agentcore_tui.errors import UserError
from agentcore_tui.model import Notice
from agentcore_tui.shell import Pasted
from agentcore_tui.terminal import Lines
from agentcore_tui.text import trimmed
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.actions.transfers import forward_link
from agentcore_tui.ui.new_file import NewFile
from agentcore_tui.ui.screens.dialog import Choice, Response
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.workspace.outcomes import Done, Outcome, Pending

_SAVE_PATIENCE_SECONDS = 0.4


def browse_scrollback(context: Context, tab: Tab) -> None:
    context.go_to(tab)
    context.screen.terminal.start_browsing()


def search(context: Context, tab: Tab) -> Response:
    from agentcore_tui.ui.screens.search_bar import SearchBar

    context.go_to(tab)
    return SearchBar(context.screen.terminal)


def copy_last_output(context: Context, tab: Tab) -> None:
    tab.shell.catch_up()
    lines, _ = tab.shell.emulator.main_screen()
    if not (span := lines.last_output()):
        if tab.shell.emulator.activity.home is None:
            raise UserError(
                "This shell does not report its commands, so select the output by hand."
            )
        raise UserError("No command's output is here to copy.")
    if not (text := lines.text_between(*span, keeps_tabs=True).rstrip("\n")):
        raise UserError("The last command printed nothing.")
    context.frontend.copy(text)


def paste_last_copy(context: Context, tab: Tab) -> None:
    if not (text := context.frontend.last_copy):
        raise UserError("Nothing has been copied here yet.")
    context.go_to(tab)
    context.screen.send(Pasted(text.encode(errors="replace").replace(b"\n", b"\r")))


def pick_link(context: Context, tab: Tab) -> Response:
    from agentcore_tui.transfer.ports import port_in_vm
    from agentcore_tui.ui.screens.picker import Picker
    from agentcore_tui.ui.screens.question import Question

    copy = partial(context.frontend.copy, what="the link")

    def offer(url: str) -> Response:
        if not (port := port_in_vm(url)):
            choices = [
                Choice("Open in the browser", partial(context.frontend.open_link, url), "o"),
                Choice("Copy", partial(copy, url), "c"),
            ]
            return Question("Link", [url], choices, harmless=True)
        forward = partial(forward_link, context, tab.key.session, url, port)
        choices = [
            Choice(
                "Forward the port, and open it", partial(forward, context.frontend.open_link), "o"
            ),
            Choice("Forward the port, and copy the link", partial(forward, copy), "f"),
            Choice("Copy it as it is", partial(copy, url), "c"),
        ]
        return Question("Link", [url, f"It leads to port {port} inside the VM."], choices)

    links = [Choice(url, partial(offer, url)) for url in tab.shell.emulator.links()]
    return Picker(
        "Links, newest first", links, empty="No http or https link here.", classes="-wide"
    )


def save_scrollback(context: Context, tab: Tab) -> Response:
    from agentcore_tui.ui.screens.prompt import Prompt

    # Not the tab's label, which a remote program may have chosen.
    record = context.workspace.roster.shell(tab.key)
    name = re.sub(r"[^\w-]+", "-", record.label if record else tab.key.shell_id)
    suggestion = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}.txt"

    def save(text: str) -> Response:
        path = context.workspace.caller.environment.path(trimmed(text) or suggestion)
        path = path / suggestion if os.path.isdir(path) else path  # noqa: PTH112
        with _failing_as(path):
            file = NewFile(path)
        return _briefly(_write(tab.shell.emulator.frozen(), file, path))

    return Prompt("Save scrollback", f"File name; empty for {suggestion}", save)


async def _write(lines: Lines, file: NewFile, path: Path) -> Done:
    with _failing_as(path):
        await file.write(lines.transcript_pieces())
    return Done(Notice(f"Saved to {path}"))


async def _briefly(saving: Awaitable[Done]) -> Outcome:
    """The keys behind a save wait for it, so that quitting does not cut it short; but not long."""
    task = asyncio.ensure_future(saving)
    await asyncio.wait([task], timeout=_SAVE_PATIENCE_SECONDS)
    return task.result() if task.done() else Pending(lambda: task, Notice("Saving…"))


@contextlib.contextmanager
def _failing_as(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot save to {path}: {error.strerror}. Give another name.") from None
