"""The pieces of a side pane's text. Each is laid out only once it scrolls into view."""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime

from textual.content import Content

from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import tool_summary
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import NOTHING, assembled, plain, spread
from agentcore_tui.ui.widgets.side import markdown
from agentcore_tui.ui.widgets.side.markdown import hanging, verbatim, wrapped

# Laying out more at once would hold up every window.
_LONGEST_SHOWN = 40_000
_CUT_NOTE = "… The rest is left out here. Copying gives all of it."


@dataclass(frozen=True, eq=False)
class Block:
    key: Hashable
    """It stays the same while the block grows."""
    text: str
    """What a search looks through."""
    has_gap: bool = False
    goes_on: bool = False
    """It is the rest of the block before, and is copied with that."""

    can_open = False

    @property
    def copied(self) -> str:
        return self.text

    def rows(self, width: int, *, is_open: bool) -> list[Content]:
        rows = self._rows(self.text[:_LONGEST_SHOWN], width, is_open)
        if len(self.text) > _LONGEST_SHOWN and (is_open or not self.can_open):
            rows += wrapped(_CUT_NOTE, width, "$warning")
        return [NOTHING, *rows] if self.has_gap else rows

    def _rows(self, text: str, width: int, is_open: bool) -> list[Content]:
        return verbatim(text, width)


class Prose(Block):
    @property
    def copied(self) -> str:
        code = markdown.code_in(self.text)
        return self.text if code is None else code

    def _rows(self, text: str, width: int, is_open: bool) -> list[Content]:
        return markdown.rows_of(text, width)


class Prompt(Block):
    def _rows(self, text: str, width: int, is_open: bool) -> list[Content]:
        label = plain("you  ", "$accent bold")
        return hanging(label, wrapped(text, width - label.cell_length, "bold"))


@dataclass(frozen=True, eq=False)
class Remark(Block):
    """Words of ours, or about the answer."""

    glyph: str = ""
    style: str = "$muted"

    def _rows(self, text: str, width: int, is_open: bool) -> list[Content]:
        glyph = plain(f"{self.glyph} " if self.glyph else "", self.style)
        return hanging(glyph, wrapped(text, width - glyph.cell_length, self.style))


@dataclass(frozen=True, eq=False)
class Fold(Block):
    """One line that opens to its text."""

    name: str = ""
    summary: str = ""
    mark: tuple[str, str] = ("", "")

    can_open = True

    def _rows(self, text: str, width: int, is_open: bool) -> list[Content]:
        parts = [("▾ " if is_open else "▸ ", "$accent"), (self.name, "bold")]
        line = assembled([*parts, (f"  {self.summary}", "$muted")])
        heading = spread(line, plain(f" {self.mark[0]}", self.mark[1]), width)
        return [heading, *hanging(plain("  "), verbatim(text, width - 2))] if is_open else [heading]


def tool_block(key: Hashable, call: AgentEvent, result: AgentEvent | None) -> Fold:
    text, mark = f"input\n{_indented(call.text)}", (badges.QUIET, "$muted")
    if result:
        text += f"\n{'error' if result.failed else 'result'}\n{result.text.rstrip() or '(empty)'}"
        mark = (badges.FAILED, "$error") if result.failed else (badges.FINISHED, "$success")
    return Fold(key, text, name=call.name or "tool", summary=tool_summary(call), mark=mark)


def _indented(text: str) -> str:
    try:
        return json.dumps(json.loads(text), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return text


@dataclass(frozen=True, eq=False)
class Logged(Block):
    time: str = ""
    is_shared: bool = False

    def _rows(self, text: str, width: int, is_open: bool) -> list[Content]:
        at = datetime.fromisoformat(self.time).astimezone().strftime("%H:%M:%S ")
        label = assembled([(at, "$muted"), ("shared " if self.is_shared else "", "$warning")])
        return hanging(label, verbatim(text, width - label.cell_length))
