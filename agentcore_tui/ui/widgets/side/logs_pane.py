"""A session's lines from CloudWatch Logs, as they come."""

import asyncio
import itertools
from collections import deque
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from agentcore_tui.agent.log_reader import LogReader
from agentcore_tui.background import Slices, spawn_in_window
from agentcore_tui.control.agent_words import LOG_SECONDS
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.text import duration
from agentcore_tui.ui.content import LEVEL_GLYPHS, LEVEL_STYLES, hint, plain
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.side.blocks import Block, Logged, Remark
from agentcore_tui.ui.widgets.side.side_pane import SidePane

_MOST_LINES = 10_000
_SPANS = LOG_SECONDS, 3600, 6 * 3600, 86_400, 7 * 86_400
_NO_LINES = Remark("none", "No line so far. New ones take some seconds to arrive.")


class LogsPane(SidePane):
    """Shows a session's logs. It asks for lines only while it is in view."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("e", "earlier"), Binding("r", "reload")]
    kind = "logs"

    def __init__(self, state: WindowState, session: SessionKey) -> None:
        super().__init__(state, session)
        self._seconds = LOG_SECONDS
        self._lines = deque[Block](maxlen=_MOST_LINES)
        self._numbers = itertools.count()
        self._source: LogReader | None = None
        self._following: asyncio.Task[None] | None = None
        self._has_caught_up = False

    def on_unmount(self) -> None:
        self._pause()

    def sync(self) -> None:
        if not self.display:
            self._pause()
        elif not self._following:
            self._following = spawn_in_window(self._follow())
        super().sync()

    def _pause(self) -> None:
        if self._following:
            self._following.cancel()
        self._following = None

    async def _follow(self) -> None:
        workspace, slices = self.state.workspace, Slices()
        try:
            if not self._source:
                session = workspace.roster.slots(self.session).session
                start_ms = int((workspace.clock.now() - self._seconds) * 1000)
                self._source = LogReader(workspace, session, start_ms, self._remark)
            async for line in self._source.follow(self._note_caught_up):
                self._add(Logged(line.event_id, line.text, time=line.time, is_shared=line.shared))
                await slices.pause_if_due()
        except UserError as error:
            self._remark(Notice(str(error), Level.ERROR))

    def _note_caught_up(self) -> None:
        if not self._has_caught_up:
            self._has_caught_up = True
            self.read_afresh_soon()

    def _remark(self, notice: Notice) -> None:
        glyph, style = LEVEL_GLYPHS[notice.level], LEVEL_STYLES[notice.level]
        self._add(Remark(next(self._numbers), notice.text, glyph=glyph, style=style))

    def _add(self, block: Block) -> None:
        self._lines.append(block)
        self.read_afresh_soon()

    def read_afresh(self) -> None:
        self.reader.show(list(self._lines) or ([_NO_LINES] if self._has_caught_up else []))

    @property
    def news(self) -> Content:
        if self._following and self._following.done():
            return plain("· stopped ", "$error")
        if not self._has_caught_up:
            return plain("· loading… ", "$muted")
        is_full = len(self._lines) == _MOST_LINES
        span = (
            f"the last {_MOST_LINES:,} lines" if is_full else f"from {duration(self._seconds)} back"
        )
        return plain(f"· {span} ", "$muted")

    @property
    def hints(self) -> list[Content]:
        more = [] if self.is_searching else [hint("e", "earlier"), hint("r", "reload")]
        return super().hints + more

    def action_earlier(self) -> None:
        self._seconds = next((span for span in _SPANS if span > self._seconds), self._seconds)
        self.action_reload()

    def action_reload(self) -> None:
        self._pause()
        self._lines.clear()
        self._source, self._has_caught_up = None, False
        self.reader.follow()
        self.read_afresh()
        self.sync()
