"""The whole app but its painting, in this process, so that a test can move its clock."""

import asyncio

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.config import Config
from agentcore_tui.model import parse_arn
from agentcore_tui.outer.keys import first_keystroke
from agentcore_tui.outer.reader import TokenReader
from agentcore_tui.outer.tokens import Keys
from agentcore_tui.terminal import Emulator
from agentcore_tui.ui import scene
from agentcore_tui.ui.router import Router
from agentcore_tui.ui.spans import fit
from agentcore_tui.ui.stage import Stage
from agentcore_tui.workspace import opening
from agentcore_tui.workspace.workspace import Workspace
from tests.support.terminal import PREFIX, Screen
from tests.support.waiting import until


class Desk(Screen):
    def __init__(self, service, folder, clock, *, size=(120, 40), config=None, **options):
        self.service = service
        self.clock = clock
        self.sent = ""
        self.has_quit = False
        self.workspace = Workspace(folder, config or Config(), clock=clock, **options)
        self.stage = self.workspace.frontend = Stage(
            self.workspace, _Display(self), size, demo=False
        )
        self._reader = TokenReader(self._take)
        self._router = Router(self.stage)
        self._is_burst = False
        self.workspace.start_browsing()

    @property
    def lines(self):
        stage = self.stage
        screen = Emulator(stage.layout.width, stage.layout.height)

        def put(x, y, text):
            screen.feed(f"\x1b[?7l\x1b[{y + 1};{x + 1}H{text}".encode())

        if viewport := stage.viewport:
            for y in range(viewport.emulator.rows):
                put(
                    stage.layout.pane.x,
                    stage.layout.pane.y + y,
                    viewport.emulator.line_text(viewport.top + y),
                )
        for layer in scene.compose(stage):
            for y, line in enumerate(layer.rows, layer.area.y):
                put(layer.area.x, y, "".join(span.text for span in fit(line, layer.area.width)))
        return [line.rstrip() for line in screen.display]

    def type(self, data):
        """As a user who sees the screen before each key, and pauses after the last."""
        self._reader.feed(data.encode() if isinstance(data, str) else data)
        self._reader.give_up()
        self._reader.give_up()  # For so long that nothing can be the late rest of a sequence.

    def burst(self, data):
        """In one write, with nothing painted until all of it has been taken."""
        self._paint()
        self._is_burst = True
        self.type(data)
        self._is_burst = False

    def _take(self, token):
        if self._is_burst:
            self._router.route(token)
            return
        self._paint()
        while isinstance(token, Keys) and not self.stage.typing_tab:
            keystroke, rest = first_keystroke(token.raw)
            if not rest:
                break
            self._router.route(Keys(keystroke))
            self._paint()
            token = Keys(rest)
        self._router.route(token)

    def _paint(self):
        if self.stage.dialogs:
            self.stage.shown(self.stage.dialogs[-1])

    def menu(self, keys):
        self.type(PREFIX + keys)

    async def escape(self):
        self.type("\x1b")

    @property
    def tab(self):
        return self.workspace.focused

    @property
    def ids(self):
        return self.tab.key.session.session_id, self.tab.key.shell_id

    @property
    def messages(self):
        return [toast.notice.text for toast in self.stage.messages]

    def request(self, target="support_agent", **fields):
        request = opening.Request(parse_arn(self.service.arn(target))[0], **fields)
        self.stage.attempt(lambda: opening.open_request(self.workspace, request))
        return self.tab

    async def open(self, target="support_agent", **fields):
        return await self.at_prompt(self.request(target, **fields))

    async def new_shell(self, name=None):
        self.menu("c")
        if name:
            self.menu(f"r{name}\r")
        return await self.at_prompt(self.tab)

    async def at_prompt(self, tab):
        await self.reaches(Phase.ATTACHED, tab)
        await until(lambda: "$" in transcript(tab), lambda: self.text)
        return tab

    async def detach(self):
        tab = self.tab
        self.menu("d")
        await tab.link.settled()
        return tab

    async def reaches(self, phase, *tabs):
        tabs = tabs or [self.tab]
        await until(
            lambda: all(tab.link.phase is phase for tab in tabs),
            lambda: f"{[tab.link.state for tab in tabs]}\n{self.text}",
        )

    async def reconnects(self, count=1, tab=None):
        link = (tab or self.tab).link
        await until(
            lambda: link.reconnects >= count and link.phase is Phase.ATTACHED,
            lambda: f"{link.state}\n{self.text}",
        )

    async def pass_time(self, seconds, step=300):
        """Move the clock in steps, letting every connection be heard from after each."""
        while seconds > 0:
            self.clock.advance(min(step, seconds))
            seconds -= step
            moment = self.clock.now() - 8
            await asyncio.sleep(0.01)
            await self.eventually(
                lambda moment=moment: all(
                    tab.link.phase is Phase.ATTACHED and (tab.link.contact_at or 0) >= moment
                    for tab in self.workspace.all_tabs
                    if tab.link.phase.is_active
                ),
                step=2,
            )

    async def eventually(self, condition, step=1.0, limit=120):
        """Run the clock forward until `condition()`, and give the seconds that it took."""
        started = self.clock.monotonic()
        while not condition():
            assert self.clock.monotonic() - started < limit, self.text
            await asyncio.sleep(0.1)
            if not condition():
                self.clock.advance(step)
        return self.clock.monotonic() - started

    async def quit(self):
        if not self.has_quit:
            self.has_quit = True
            await self.workspace.close()


class _Display:
    def __init__(self, desk):
        self._desk = desk

    def redraw(self, *, chrome):
        pass

    def send(self, sequence):
        self._desk.sent += sequence

    def quit(self):
        raise AssertionError("Quitting is tested on a real PTY.")


def transcript(tab):
    return tab.shell.emulator.transcript()


def notices(tab):
    return [posted.notice.text for posted in tab.shell.notices.history]


def shell_requests(service):
    return sum(
        entry.kind == "request" and entry.detail == "InvokeAgentRuntimeCommandShell"
        for entry in service.journal
    )
