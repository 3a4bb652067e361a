"""A shell or a conversation as a message for the next server, and back."""

from agentcore_tui.attention.judge import Question
from agentcore_tui.aws.link.state import LinkState, Phase
from agentcore_tui.control import describing
from agentcore_tui.control.requests import RunProgress
from agentcore_tui.model import Attention, Level, Notice
from agentcore_tui.protocol.arrival import Expectation, Loss
from agentcore_tui.protocol.failures import Cause, Failure, Recovery
from agentcore_tui.protocol.frames import Exited
from agentcore_tui.protocol.run_reader import RunReader
from agentcore_tui.server.memory import (
    CarriedChat,
    CarriedInput,
    CarriedNotice,
    CarriedQuestion,
    CarriedShell,
)
from agentcore_tui.shell import AttachedShell
from agentcore_tui.shell.prompt_watch import PromptWatch
from agentcore_tui.terminal import Prompt
from agentcore_tui.workspace.chats import Chat
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.waiting.watch import QuestionWatch

_CAUSES = {Phase.PAUSED: Cause.GONE, Phase.TAKEN: Cause.TAKEN, Phase.FAILED: Cause.SERVICE}


def progress_of(reader: RunReader) -> RunProgress:
    return RunProgress(reader.tag, reader.held.hex(), reader.has_started, reader.had_gap)


def reader_at(progress: RunProgress) -> RunReader:
    reader = RunReader(progress.tag)
    reader.held = bytes.fromhex(progress.held)
    reader.has_started, reader.had_gap = progress.has_started, progress.had_gap
    return reader


def put_down(core: Core, shell: AttachedShell, before: LinkState) -> CarriedShell:
    """Describe a shell that is no longer connected. `before` is its state until the restart."""
    shell.catch_up()
    shells, asking = core.shells, core.questions.watch_of(shell)
    link, stream, marks = shell.link, shell.link.stream, shells.marks_of(shell)
    watch = shell.prompt_watch
    state = shell.state if shell.phase.is_over else before
    loss = stream.possible_loss or (Loss.IN_FLIGHT if stream.unanswered_attempts else None)
    unread = [posted.notice for posted in reversed(shell.notices.unread)]
    return CarriedShell(
        describing.shell_id(shell.key),
        is_open=shells.is_open(shell.key),
        phase=state.phase.name,
        tail_length=len(stream.tail),
        asked_at=link.asked_at,
        typed_at=link.input.typed_at,
        contact_at=stream.contact_at,
        data=shell.emulator.export_state() + stream.tail,
        why_not_connected=state.failure.lines if state.failure else None,
        exit_status=state.exit.status if state.exit else None,
        exit_signal=state.exit.signal if state.exit else None,
        possible_loss=loss.name if loss else None,
        has_all_output=stream.has_all_output,
        service_confirms=stream.service_confirms,
        service_echoes=stream.service_echoes,
        was_left_cleanly=before.phase is Phase.ATTACHED and not loss,
        has_screen=shell.has_screen,
        last_input=CarriedInput(watch.at, *watch.before[:2], watch.ends_line, watch.is_one_line),
        run=progress_of(shell.run) if shell.run else None,
        notices=[CarriedNotice(notice.text, notice.level) for notice in unread],
        attention=marks.attention,
        unread_since=marks.unread_since,
        saves_screen=shells.saves_screen(shell.key),
        marked_at=marks.since,
        question=_question_of(asking),
        entered_on=asking.entered_on,
        is_answered=asking.is_answered,
        marked_status=marks.ending[0],
        marked_seconds=marks.ending[1],
        awaits_keys=marks.awaits_keys,
        wants_set_up=shell.set_up.is_wanted,
    )


def _question_of(watch: QuestionWatch) -> CarriedQuestion | None:
    if not (it := watch.marks.question):
        return None
    return CarriedQuestion(it.text, it.line, it.takes_enter, it.is_secret, watch.is_untold)


def _restore_question(watch: QuestionWatch, carried: CarriedShell) -> None:
    watch.marks.since, watch.typed_at = carried.marked_at, carried.typed_at
    watch.entered_on, watch.is_answered = carried.entered_on, carried.is_answered
    if it := carried.question:
        watch.marks.question = Question(it.text, it.line, it.takes_enter, it.is_secret)
        watch.is_untold = it.is_untold


def take_up(core: Core, carried: CarriedShell) -> AttachedShell | None:
    """Hold the shell as the last server did, and connect it if that one had."""
    key = describing.shell_key(carried.shell)
    if not (record := core.roster.shell(key)):
        return None
    expected = Expectation.EXISTING if record.started else Expectation.EITHER
    shell = core.shells.hold_blank(key, expected, saves_screen=carried.saves_screen)
    _restore_text(shell, carried)
    shell.set_up.is_wanted = carried.wants_set_up
    marks = core.shells.marks_of(shell)
    marks.attention = Attention(carried.attention) if carried.attention else None
    marks.unread_since, marks.awaits_keys = carried.unread_since, carried.awaits_keys
    _restore_question(core.questions.watch_of(shell), carried)
    marks.ending = carried.marked_status, carried.marked_seconds
    for notice in carried.notices or ():
        shell.tell(Notice(notice.text, Level(notice.level)))
    if carried.is_open:
        core.shells.give_tab(key)
    _restore_link(core, shell, carried)
    return shell


def _restore_text(shell: AttachedShell, carried: CarriedShell) -> None:
    stream, tail_at = shell.link.stream, len(carried.data) - carried.tail_length
    run = reader_at(carried.run) if carried.run else None
    stream.carry_on(carried.data[tail_at:], has_all_output=carried.has_all_output)
    shell.carry_on(carried.data[:tail_at], run)
    if not carried.has_screen:
        shell.last_arrival = None
    if last := carried.last_input:
        before = Prompt(last.prompts, last.commands, is_waiting=False, is_untouched=False)
        shell.prompt_watch = PromptWatch(before, last.at, last.ends_line, last.is_one_line)
    stream.contact_at, stream.service_confirms = carried.contact_at, carried.service_confirms
    stream.service_echoes = carried.service_echoes
    stream.possible_loss = Loss[carried.possible_loss] if carried.possible_loss else None
    stream.was_left_cleanly = carried.was_left_cleanly


def _restore_link(core: Core, shell: AttachedShell, carried: CarriedShell) -> None:
    link, phase = shell.link, Phase[carried.phase]
    if phase.is_active:
        core.shells.resume(shell.key, asked_at=carried.asked_at, typed_at=carried.typed_at)
    elif phase.is_over:
        link.rest(phase, exit=Exited(carried.exit_status, carried.exit_signal))
    elif phase in _CAUSES:
        summary, *rest = carried.why_not_connected or ["It is not connected."]
        link.rest(phase, Failure(_CAUSES[phase], Recovery.NONE, summary, " ".join(rest)))


def put_down_chat(chat: Chat) -> CarriedChat:
    session, mark = describing.session_id(chat.key), (chat.attention, chat.since, chat.seconds)
    return CarriedChat(session, chat.events, chat.dropped, chat.draft, *mark)


def take_up_chat(core: Core, carried: CarriedChat) -> None:
    chat = core.chats.of(describing.session_key(carried.session))
    for event in carried.events:
        chat.add(event)
    chat.attention = Attention(carried.attention) if carried.attention else None
    chat.dropped, chat.draft = carried.dropped, carried.draft
    chat.since, chat.seconds = carried.since, carried.seconds
