"""The actions on a tab's text: browsing, copying, links and saving."""

from __future__ import annotations

import os
import re
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agentcore_tui.model import Notice, UserError
from agentcore_tui.text import trimmed
from agentcore_tui.ui import desktop
from agentcore_tui.ui.dialogs.picker import Item, Picker
from agentcore_tui.ui.dialogs.prompt import Prompt
from agentcore_tui.ui.viewport import Viewport
from agentcore_tui.workspace.frontend import Choice, Question
from agentcore_tui.workspace.tab import Tab

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage


def focused_viewport(stage: Stage) -> Viewport:
    stage.tab_chosen()
    assert stage.viewport
    return stage.viewport


def browse_scrollback(stage: Stage) -> None:
    focused_viewport(stage).start_browsing()


def pick_link(stage: Stage, tab: Tab) -> None:
    def offer(url: str) -> None:
        choices = [
            Choice("o", "Open in the browser", partial(desktop.open_in_browser, url)),
            Choice("c", "Copy", partial(stage.copy_for_user, url, "the link")),
        ]
        stage.ask(Question("Link", [url], choices, harmless=True))

    items = [Item(url, "", partial(offer, url)) for url in tab.shell.emulator.links()]
    picker = Picker("Links, newest first", items, empty="No http or https link here.")
    picker.width = 100
    stage.open(picker)


def save_scrollback(stage: Stage, tab: Tab) -> None:
    # Not the tab's label, which a remote program may have chosen.
    name = re.sub(r"[^\w-]+", "-", tab.record.label)
    suggestion = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}.txt"

    def save(text: str) -> None:
        path = Path(os.path.expanduser(trimmed(text) or suggestion))  # noqa: PTH111
        path = (path / suggestion if os.path.isdir(path) else path).absolute()  # noqa: PTH112
        try:
            # It may hold secrets, and must not replace another file.
            with open(path, "x", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
                file.write(tab.shell.emulator.transcript())
        except OSError as error:
            raise UserError(
                f"Cannot save to {path}: {error.strerror}. Give another name."
            ) from None
        stage.notify(Notice(f"Saved to {path}"))

    stage.open(Prompt("Save scrollback", f"File name; empty for {suggestion}", save))
