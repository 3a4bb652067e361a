"""The real app in this process, on a terminal in memory, so that a test can move its clock."""

import asyncio
import contextlib
import os

from agentcore_tui.api import clipboard_image, desktop
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from agentcore_tui.environment import Environment
from agentcore_tui.model import parse_arn
from agentcore_tui.server.server import Server
from agentcore_tui.terminal import Emulator, Reply
from agentcore_tui.tty.keys import first_keystroke
from agentcore_tui.tty.tokens import Keys, Tokenizer
from agentcore_tui.ui.app import AgentCoreApp
from agentcore_tui.ui.input.gate import laid_out, settle
from agentcore_tui.workspace.caller import Caller
from agentcore_tui.workspace.frontend import FrontendStack
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.viewers import Viewer
from agentcore_tui.workspace.workspace import Workspace
from tests.support.terminal import PREFIX, Screen
from tests.support.waiting import PATIENCE, until


class MemoryTty:
    """What the app writes goes to an emulator, whose answers come back as input."""

    def __init__(self, size):
        self.emulator = Emulator(*size)
        self.received = bytearray()
        self.events = []
        self.drained = asyncio.Event()
        self.drained.set()
        self.handlers = None
        self.undo = b""
        self.links = []

    def start(self, handlers):
        self.handlers = handlers

    @property
    def size(self):
        return self.emulator.columns, self.emulator.rows

    def write(self, data, on_seen=None):
        self.received += data
        self.emulator.feed(data)
        for event in self.emulator.take_events():
            if isinstance(event, Reply):
                asyncio.get_running_loop().call_soon(self.handlers.on_input, event.data)
            else:
                self.events.append(event)
        if on_seen:
            on_seen()

    def set_undo(self, sequence):
        self.undo = sequence

    def stop_reading(self):
        pass

    def restore(self):
        self.write(self.undo)

    async def copy(self, text):
        return await asyncio.to_thread(desktop.copy, text)

    async def read_image(self):
        return await asyncio.to_thread(clipboard_image.read)

    def open_link(self, url):
        self.links.append(url)
        desktop.open_in_browser(url)


class LocalServer:
    """The real server in this process. It starts with the first window, and ends with the last."""

    def __init__(self, folder, clock):
        self.folder = folder
        self.clock = clock
        self.server = None
        self.windows = 0
        self._turn = asyncio.Lock()

    async def start(self):
        async with self._turn:
            if not self.server:
                server = Server(self.folder, self.clock)
                server.exits_when_idle = False
                self.server = await server.__aenter__()
                self._ending = asyncio.create_task(self._end_when_told(server))
        return self.server

    async def _end_when_told(self, server):
        await server.ended.wait()
        async with self._turn:
            self.server = None
            await server.__aexit__()

    async def end(self):
        if self.server:
            self.server.ended.set()
            await self._ending

    async def exit_when_idle(self):
        self.server.exits_when_idle = True
        await asyncio.shield(self._ending)


class Desk(Screen):
    """Input is taken in order. Await it to wait until the app has dealt with it, and painted."""

    def __init__(self, service, server, *, size=(120, 40), config=None, **options):
        self.service = service
        self.server = server
        self.clock = server.clock
        self.has_quit = False
        self.tty = MemoryTty(size)
        self.keeping = None
        self._turn = asyncio.Lock()
        self._has_begun = asyncio.Event()
        environment = Environment(dict(os.environ), os.getcwd(), 0o022)  # noqa: PTH109
        server.windows += 1
        self._running = asyncio.create_task(
            self._serve(environment, config or Config(keep=False), options)
        )

    async def _serve(self, environment, config, options):
        holdings = (await self.server.start()).holdings
        core = self.core = holdings.core
        caller = Caller(environment, config, FrontendStack(core.audience), **options)
        self.workspace, self.roster = Workspace(core, caller), core.roster
        self.workspace.offer_login()
        caller.viewer = Viewer(caller.frontend, is_window=True)
        first_steps = [self.workspace.opening.take_back_tabs]
        self.app = AgentCoreApp(self.workspace, holdings.jobs, self.tty, first_steps)
        self._has_begun.set()
        with core.viewers.present(caller.viewer):
            await self.app.serve()
        caller.viewer = None
        core.keeping.review()
        core.unattended.review()

    @property
    def lines(self):
        return [line.rstrip() for line in self.tty.emulator.display]

    @property
    def sent(self):
        return self.tty.received.decode(errors="replace")

    @property
    def dialogs(self):
        return self.app.screen_stack[1:]

    def type(self, data):
        """As a user who sees the screen before each key, and pauses after the last."""
        return self._in_turn(self._type_by_keys, data.encode() if isinstance(data, str) else data)

    def burst(self, data):
        """In one write."""
        return self._in_turn(self._feed, data.encode() if isinstance(data, str) else data)

    async def click(self, text, button=0):
        """Where the text is once the layout has settled: a list is painted before it has grown."""
        await self.shows(text)
        await self.ready()
        await super().click(text, button)

    def menu(self, keys):
        return self.type(PREFIX + keys)

    def escape(self):
        return self.type("\x1b")

    def attempt(self, step):
        """Run an operation as if the user had asked for it."""
        return self._in_turn(lambda: self.app.context.attempt(step))

    def perform(self, name):
        """Run an action as its key would, but without the menu, which is costly to draw."""

        async def perform():
            await self.app.frontend.close_dialogs()
            self.app.main.sync_if_stale()
            await self.app.action_perform(name)

        return self._in_turn(perform)

    def rename(self, shell=None, *, session=None):
        """Name the focused shell, its session or both, with no dialog."""

        async def rename():
            if shell:
                self.roster.rename(self.tab.key, shell)
            if session:
                self.roster.rename(self.tab.key.session, session)

        return self._in_turn(rename)

    @contextlib.asynccontextmanager
    async def painting_once(self):
        """Lay out and paint only at the end, for steps that neither read nor need the screen."""
        await self.made()
        with self.app.batch_update():
            yield
        await self.ready()

    def resize(self, columns, rows):
        async def resize():
            self.tty.emulator.resize(columns, rows)
            self.tty.handlers.on_resize()
            await until(lambda: self.app.screen.outer_size == (columns, rows))

        return self._in_turn(resize)

    async def made(self):
        """Wait until `app` and `workspace` exist, which is before the first paint."""
        await self._until(self._has_begun)

    def ready(self):
        return self._in_turn(asyncio.sleep, 0)

    def _in_turn(self, step, *arguments):
        async def run():
            async with self._turn, asyncio.timeout(PATIENCE):
                await self.made()
                await self._idle()
                with self.app.active():
                    await step(*arguments)
                    await self._painted()

        return asyncio.create_task(run())

    async def _idle(self):
        await self._until(self.app.router.gate.idle)

    async def _until(self, event):
        waiting = asyncio.create_task(event.wait())
        await asyncio.wait([waiting, self._running], return_when=asyncio.FIRST_COMPLETED)
        waiting.cancel()
        if self._running.done():
            self._running.result()

    async def _painted(self):
        await self._idle()
        await settle(self.app)
        if self.app.is_running:
            self.app.main.sync_if_stale()
            while busy := self._busy_widgets():
                await settle(self.app, *busy)
            await laid_out(self.app)

    def _busy_widgets(self):
        widgets = self.app.screen.walk_children() if self.app.is_running else []
        return [each for each in widgets if each.message_queue_size or not each.is_mounted]

    async def _feed(self, data):
        self.tty.handlers.on_input(data)
        self.app.raw_driver.reader.give_up()
        self.app.raw_driver.reader.give_up()  # Nothing can now be the late rest of a sequence.

    async def _type_by_keys(self, data):
        tokenizer = Tokenizer()
        for token in tokenizer.feed(data) + tokenizer.give_up() + tokenizer.give_up():
            while isinstance(token, Keys) and not self.app.main.typing_view:
                keystroke, rest = first_keystroke(token.raw)
                if not rest:
                    break
                await self._take(Keys(keystroke))
                token = Keys(rest)
            await self._take(token)

    async def _take(self, token):
        if self.dialogs and self.dialogs[-1].must_be_seen:
            await self._painted()
        self.app.take_token(token)
        await self._idle()

    @property
    def tabs(self):
        return self.app.state.tabs

    @property
    def tab(self):
        """The shell in the focused tab."""
        return self.tabs.focused and self.tabs.focused.shell

    @property
    def ids(self):
        return self.tab.key.session.session_id, self.tab.key.shell_id

    @property
    def bytes_received(self):
        """By the focused shell, as the service counts them."""
        return self.service.shell(*self.ids).bytes_received

    @property
    def messages(self):
        return [message.notice.text for message in self.app.state.messages.history]

    def label(self, shell):
        return self.workspace.shells.label_of(shell.key)

    async def says(self, *texts):
        """A message that is longer than the status line shows there a page at a time."""

        def is_said(text):
            message = self.app.state.messages.current
            is_paged = message and text in message.notice.text
            return text in self.prose or (is_paged and message.notice.text[:20] in self.lines[-1])

        await until(lambda: all(map(is_said, texts)), lambda: self._lacking(texts))

    async def request(self, target="support_agent", **fields):
        request = Request(parse_arn(self.service.arn(target))[0], **fields)
        await self.attempt(lambda: self.workspace.opening.open_request(request))
        return self.tab

    async def open(self, target="support_agent", **fields):
        return await self.at_prompt(await self.request(target, **fields))

    async def new_shell(self, name=None):
        await self.perform("new_shell")
        if name:
            await self.rename(name)
        return await self.at_prompt(self.tab)

    async def at_prompt(self, tab):
        await self.reaches(Phase.ATTACHED, tab)
        await until(lambda: "$" in transcript(tab) and not tab.set_up.is_pending, lambda: self.text)
        tab.catch_up()
        await self.roster.sync()
        return tab

    async def detach(self):
        tab = self.tab
        await self.perform("detach")
        await tab.link.settled()
        await self.roster.sync()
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
                    for tab in self.workspace.shells.all_open
                    if tab.link.phase.is_active
                ),
                step=2,
            )

    async def eventually(self, condition, step=1.0, limit=120):
        """Run the clock forward until `condition()`, and give the seconds that it took.

        After `limit` of them it only waits, since on a slow machine the work may lag behind.
        """
        started = self.clock.monotonic()
        while not condition():
            if self.clock.monotonic() - started >= limit:
                await until(condition, lambda: self.text)
                break
            await asyncio.sleep(0.1)
            if not condition():
                self.clock.advance(step)
        return self.clock.monotonic() - started

    async def leave(self):
        """Quit the app, and leave the server on its own. `keeping` is done when that has exited."""
        await self._close_app()
        self.keeping = asyncio.create_task(self.server.exit_when_idle())
        await self.roster.sync()

    async def quit(self):
        """The last window takes the server with it, as if the computer had been restarted."""
        if not self.has_quit:
            await self._close_app()
        if not self.server.windows:
            await self.server.end()

    async def _close_app(self):
        self.has_quit = True
        self.server.windows -= 1
        await self.ready()
        self.app.exit()
        await asyncio.wait_for(self._running, PATIENCE)


def transcript(tab):
    return tab.emulator.transcript()


def notices(tab):
    return [posted.notice.text for posted in tab.notices.history]


def shell_requests(service):
    return sum(
        entry.kind == "request" and entry.detail == "InvokeAgentRuntimeCommandShell"
        for entry in service.journal
    )
