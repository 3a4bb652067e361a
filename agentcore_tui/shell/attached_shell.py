"""The shell itself: output from the link to the emulator, and input the other way."""

import asyncio
from collections.abc import Callable
from functools import partial
from mmap import mmap

from agentcore_tui.aws.link.state import Dialer, LinkState, Phase, ReplayKnowledge
from agentcore_tui.background import report_fault, spawn
from agentcore_tui.clock import Clock
from agentcore_tui.model import Level, Notice, ShellKey
from agentcore_tui.protocol import hiding, prompts
from agentcore_tui.protocol.arrival import Arrival, Continuity, Expectation
from agentcore_tui.protocol.failures import Failure
from agentcore_tui.protocol.outbox import PasteProgress, Undelivered
from agentcore_tui.protocol.run_reader import RunReader
from agentcore_tui.shell import notices
from agentcore_tui.shell.focus import FocusReports
from agentcore_tui.shell.inputs import FocusChange, Input, Pasted, Reported, Typed
from agentcore_tui.shell.prompt_watch import PromptWatch
from agentcore_tui.shell.pump import OutputQueue, Pump
from agentcore_tui.shell.reflowing import GradualReflow
from agentcore_tui.shell.run_tracker import RunTracker
from agentcore_tui.shell.set_up import SetUp, Stage, becomes_bash
from agentcore_tui.shell.subscriber import Subscriber
from agentcore_tui.shell.whole_frames import WholeFrames
from agentcore_tui.terminal import Activity, Emulator, Event, Reply
from agentcore_tui.text import printable

NEW_SHELL_MARKER = "the old shell is gone; a new shell starts here"
_UNREADABLE = Notice("Some output could not be shown", Level.ERROR)
_PASTE_PROGRESS_SECONDS = 0.1
_REPAINT_SECONDS = 2.0
_LONGEST_DIAGNOSTIC = 400
_SAVED_PART_BYTES = 32 * 1024


class AttachedShell:
    """A remote shell's link and emulator. Input goes in by `send`; all else is for subscribers."""

    def __init__(
        self,
        key: ShellKey,
        expected: Expectation,
        emulator: Emulator,
        *,
        dialer: Dialer,
        replays: ReplayKnowledge,
        pump: Pump,
        clock: Clock,
    ) -> None:
        from agentcore_tui.aws.link.link import Link  # Not needed for the first paint.

        self.key = key
        self.emulator = emulator
        size = emulator.columns, emulator.rows
        self.link = Link(key, expected, dialer, self, replays, clock, size)
        self.notices = notices.NoticeBoard()
        self.last_arrival: Arrival | None = None
        self.arrived_at = 0.0
        self.keys_are_waiting = False
        self.sized_by: Subscriber | None = None
        self.prompt_watch = PromptWatch(emulator.prompt)
        self._input = self.link.input
        self._queue = OutputQueue(pump, self._feed)
        self._runs = RunTracker(self._pass_on, self._queue)
        self.set_up = SetUp(
            type_ahead=self._input.ahead,
            hold_keys=self._hold_keys,
            show=self._take_output,
            screen=self._current_screen,
        )
        self.clock = clock
        self._subscribers: tuple[Subscriber, ...] = ()
        self._reflow = GradualReflow(emulator, self._publish)
        self._repaints_until = 0.0
        self._last_gap: Notice | None = None
        self._arrival_notice: Notice | None = None
        self._focus = FocusReports(emulator)
        self._frames = WholeFrames(emulator, self._screen_changed)
        self.turn_to_type = asyncio.Lock()
        """For a script whose keys go in several pieces, so that no other's come between them."""
        self._awaits_echo = False
        self._following_paste: asyncio.Task[None] | None = None

    @property
    def state(self) -> LinkState:
        return self.link.state

    @property
    def phase(self) -> Phase:
        return self.link.state.phase

    @property
    def has_screen(self) -> bool:
        """Whether it has ever been connected, here or in the last server."""
        return self.last_arrival is not None

    @property
    def is_repainting(self) -> bool:
        """Whether output now is probably just the repaint that we provoked."""
        return self.clock.monotonic() < self._repaints_until

    @property
    def long_paste(self) -> PasteProgress | None:
        return self._input.long_paste

    @property
    def paste_may_be_open(self) -> bool:
        return self._input.outbox.paste_may_be_open

    @property
    def run(self) -> RunReader | None:
        """What reads the output of the `run` that is under way."""
        return self._runs.reader

    @property
    def is_at_prompt(self) -> bool:
        """Whether its marks show for certain that it is at a prompt."""
        is_current = self.phase is Phase.ATTACHED and not self._queue and not self.run
        return is_current and self.prompt_watch.is_certain(self.emulator.prompt, self.clock.now())

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """Add a subscriber, and return the function that removes it."""
        self._subscribers += (subscriber,)
        return partial(self.unsubscribe, subscriber)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        self._subscribers = tuple(each for each in self._subscribers if each is not subscriber)
        if self.sized_by is subscriber:
            self.sized_by = None
            self._status_changed()  # So that another view gives it its size.

    def send(self, sent: Input) -> None:
        match sent:
            case Typed(data):
                self._note_input(ends_line=data.endswith(b"\r"))
                self._runs.forget()
                self.set_up.note_keys(data)
                self._awaits_echo = True
                if self.notices.dismiss_read(self.clock.now()):
                    self._status_changed()
                self._input.keys(data)
            case Pasted(data, bracketed):
                self._note_input()
                self._runs.forget()
                self.set_up.note_keys(b"")
                self._input.paste(data, bracketed=bracketed or self.emulator.modes.bracketed_paste)
                if self.long_paste and not self._following_paste:
                    self._following_paste = spawn(self._follow_paste())
            case Reported(data):
                self._input.report(data)
            case FocusChange(has_focus):
                self._focus.has_focus = has_focus
                self._correct_focus()
        self._publish(lambda each: each.input_sent(sent))

    def begin_run(self, command: bytes, tag: str) -> None:
        """Type a command while `is_at_prompt`. A `RunReader(tag)` finds its output and status.

        Its queries get no answer until someone types, and so uses it as a terminal.
        """
        self.send(Typed(prompts.run_line(command, tag)))
        self._note_input(ends_line=True, is_one_line=True)
        self._runs.begin(command, tag)
        if becomes_bash(text := command.decode(errors="replace")):
            self.set_up.await_exec(text, b"", has_keys=False)

    async def delivered(self) -> bool:
        """Wait until the service has all that was sent so far, and say whether it does."""
        return await self._input.delivered()

    def queue_saved_screen(self, saved: mmap) -> None:
        """Show an earlier run's screen ahead of any output, and close it. The pump feeds it."""

        def feed_part() -> None:
            # The modes of that run are taken up meanwhile, and may include the alternate screen.
            self.emulator.feed_main_screen(saved.read(_SAVED_PART_BYTES))
            self.emulator.take_events()

        for _ in range(0, len(saved), _SAVED_PART_BYTES):
            self._queue.then(feed_part)
        self._queue.then(saved.close)
        self._queue.then(self._frames.show_now)

    def carry_on(self, emulator_state: bytes, run: RunReader | None) -> None:
        """Take up the last server's screen, and the run that it was following."""
        self.emulator.import_state(emulator_state)
        self.link.resize(self.emulator.columns, self.emulator.rows)
        self.last_arrival = Arrival(Continuity.SAME, Expectation.EXISTING, asked_for=False)
        self._runs.follow(run)
        self._focus.forget_what_was_told()
        self._publish(lambda each: each.carried_on())

    def cancel_paste(self) -> None:
        self._input.cancel_paste()

    def end_earlier_paste(self) -> None:
        """Before any other input, close a paste that an earlier run left open."""
        self._input.outbox.close_open_paste()

    def fit(self, view: Subscriber, size: tuple[int, int], *, takes_over: bool = False) -> None:
        """Take a view's size, unless another view has set it. One that is typed into takes over."""
        if takes_over or self.sized_by in (None, view):
            if self.sized_by is not view:
                self.catch_up()  # Who answers a query was settled when it arrived.
            self.sized_by = view
            self.resize(*size)

    def resize(self, columns: int, rows: int) -> None:
        if (columns, rows) != (self.emulator.columns, self.emulator.rows):
            self._reflow.resize(columns, rows)
            self.link.resize(columns, rows)
            self._publish(lambda each: each.resized())

    def catch_up(self) -> None:
        """Parse whatever output still waits."""
        self._queue.drain()

    def tell(self, notice: Notice, *, about_arrival: bool = False) -> None:
        self.notices.post(notice, self.clock.now(), about_arrival=about_arrival)
        self._status_changed()

    # What the link calls.

    def output(self, data: bytes, *, stale: bool = False) -> None:
        was_waiting = self.set_up.is_awaiting_prompt
        data = self.set_up.filter(self._runs.echo.filter(data))
        has_prompted = was_waiting and hiding.READING in data and not self.set_up.is_in_doubt
        if was_waiting and (self.set_up.is_under_way or has_prompted):
            data = self._runs.ended_before_prompt(data)
        self._take_output(data, stale=stale)

    def _take_output(self, data: bytes, *, stale: bool = False) -> None:
        self._runs.take_output(data, stale=stale)
        if data and self._awaits_echo:  # It need not wait for the other shells' turns.
            self._awaits_echo = False
            self._queue.feed_chunk()

    async def room(self) -> None:
        await self._queue.room()
        for subscriber in self._subscribers:
            await subscriber.drained()

    def arrived(self, arrival: Arrival, replay: bytes = b"", *, stale: bool = False) -> None:
        gap, is_first = notices.about_gap(arrival), self.last_arrival is None
        self.last_arrival, self.arrived_at = arrival, self.clock.now()
        self._publish(lambda each: each.arrived(arrival))
        if arrival.continuity is Continuity.REPLACED:
            self._runs.forget()
            self._queue.then(partial(self.emulator.start_over, NEW_SHELL_MARKER))
        if gap and not (arrival.revised and gap == self._last_gap):
            self._mark_gap(gap.text, cuts_output=not arrival.is_late)
        self._last_gap = gap
        if arrival.revised:
            self.notices.withdraw(self._arrival_notice)
        self._arrival_notice = notices.about_arrival(arrival)
        if self._arrival_notice:
            self.tell(self._arrival_notice, about_arrival=True)
        if gap or arrival.continuity.is_new:
            self._runs.echo.give_up()
        if not arrival.revised:
            self.set_up.arrived(is_new=arrival.continuity.is_new)
        if self.phase is not Phase.ATTACHED:  # The link is leaving again, and takes no input.
            self.set_up.disconnected()
        self.output(replay if self.run else hiding.without_our_typing(replay), stale=stale)
        if not arrival.continuity.is_new:
            repaints = bool(gap) or is_first
            self._queue.then(partial(self._after_replay, arrival, repaints=repaints))
            if repaints:
                self.link.force_repaint()
                self._publish(lambda each: each.repaint_requested())

    def diagnostic(self, text: str) -> None:
        if text := printable(text[:_LONGEST_DIAGNOSTIC]).strip():
            self.tell(Notice(f"Platform: {text}", Level.WARNING))

    def input_lost(self, undelivered: Undelivered) -> None:
        if undelivered.own_in_flight:  # As when a slow renewal takes over, with no change of phase.
            self.set_up.disconnected()
        for notice in [] if self.phase.is_over else notices.about_input(undelivered):
            if self.phase is Phase.DETACHED:
                self._abandon(notice)
            else:
                self.tell(notice)

    def input_delayed(self, is_delayed: bool) -> None:
        self.keys_are_waiting = is_delayed
        if is_delayed:
            self.tell(notices.KEYS_WAITING)
        else:
            self.notices.withdraw(notices.KEYS_WAITING)
            self._status_changed()

    def renewal_failed(self, failure: Failure) -> None:
        self._publish(lambda each: each.renewal_failed(failure))

    def state_changed(self) -> None:
        if self.phase not in (Phase.OPENING, Phase.ATTACHED):
            if self.set_up.stage is Stage.PROBING:
                self._input.drop()  # bash would take the keys for the program that it waits for.
            self.set_up.disconnected()
            self._runs.echo.give_up()
        self.notices.dismiss_reassurance()
        self._publish(lambda each: each.link_changed())
        self._status_changed()

    # Inside.

    def _publish(self, call: Callable[[Subscriber], None]) -> None:
        for subscriber in self._subscribers:
            try:
                call(subscriber)
            except Exception as error:
                report_fault(error)

    def _pass_on(self, data: bytes, *, stale: bool) -> None:
        if not data:
            return
        self._queue.put(data, stale=stale)
        in_run = bool(self.run)
        self._publish(
            lambda each: each.output(data, stale=stale or (in_run and each.is_real_terminal))
        )

    def _current_screen(self) -> Emulator:
        self.catch_up()
        return self.emulator

    def _hold_keys(self, holds: bool) -> None:
        outbox, watch = self._input.outbox, self.prompt_watch
        if not holds and (outbox.has_keys_waiting or outbox.paste):
            self.catch_up()
            self._note_input(ends_line=watch.ends_line)  # They reach the prompt only now.
            self._input.typed_at = self.clock.now()
        self._input.hold_keys(holds)

    def _note_activity(self, before: Activity) -> None:
        command = self.emulator.activity.command
        if command and self.set_up.stage is Stage.OFF and becomes_bash(command):
            since = self.link.stream.tail.rpartition(prompts.COMMAND_MARK[:-1])[2]
            self.set_up.await_exec(command, since, has_keys=True)
        self._publish(lambda each: each.activity_changed(before))

    def _status_changed(self) -> None:
        self._publish(lambda each: each.status_changed())

    def _screen_changed(self) -> None:
        self._publish(lambda each: each.screen_changed())

    def _note_input(self, *, ends_line: bool = False, is_one_line: bool = False) -> None:
        prompt, now = self.emulator.prompt, self.clock.now()
        self.prompt_watch = PromptWatch(prompt, now, ends_line, is_one_line)

    def _abandon(self, notice: Notice) -> None:
        self._publish(lambda each: each.input_abandoned(notice))

    async def _follow_paste(self) -> None:
        while self.long_paste:
            self._status_changed()
            await asyncio.sleep(_PASTE_PROGRESS_SECONDS)
        self._following_paste = None
        self._status_changed()

    def _correct_focus(self) -> None:
        if report := self._focus.take_due(can_send=self.phase is Phase.ATTACHED):
            self._answer(report)

    def _answer(self, report: bytes) -> None:
        if self._runs.answers_queries:
            self._input.report(report)

    def _mark_gap(self, text: str, *, cuts_output: bool) -> None:
        if cuts_output:
            self._queue.then(self.emulator.resynchronise)
        self._runs.note_gap()
        self._publish(lambda each: each.gap(text, cuts_output=cuts_output))
        self._queue.then(partial(self.emulator.mark_gap, text))
        self._queue.then(self._frames.show_now)

    def _after_replay(self, arrival: Arrival, *, repaints: bool) -> None:
        if not (arrival.renewed and arrival.is_seamless):
            self._focus.forget_what_was_told()
        self._correct_focus()
        if repaints:
            self._note_input()  # Anything may have been typed, or started, unseen.
            self._repaints_until = self.clock.monotonic() + _REPAINT_SECONDS
            self.emulator.begin_repaint()

    def _feed(self, data: bytes, stale: bool) -> None:
        emulator = self.emulator
        labels, activity = (emulator.title, emulator.working_directory), emulator.activity
        prompts_before = emulator.prompts_shown
        if not self.is_repainting:
            emulator.end_repaint()
        try:
            emulator.feed(data)
        except Exception as error:
            report_fault(error)
            emulator.resynchronise()
            self.tell(_UNREADABLE)
        if emulator.prompts_shown > prompts_before:
            self.prompt_watch = self.prompt_watch.prompted(self.clock.now())
        events = emulator.take_events()
        if not stale:
            self._correct_focus()
            if events and not any(each.is_real_terminal for each in self._subscribers):
                for event in events:
                    self._act_on(event)
        has_moved_on = emulator.activity != activity
        if has_moved_on:
            self._note_activity(activity)
        if has_moved_on or (emulator.title, emulator.working_directory) != labels:
            self._status_changed()
        self._frames.show_when_whole()

    def _act_on(self, event: Event) -> None:
        if isinstance(event, Reply):
            self._answer(event.data)
        else:
            self._publish(lambda each: each.requested(event))
