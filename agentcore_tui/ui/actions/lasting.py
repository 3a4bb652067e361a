"""Carrying a folder, resuming a session, and reading its set-up's output."""

from functools import partial

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import spawn
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice, SessionKey, ShellKey
from agentcore_tui.text import byte_size, counted, printable
from agentcore_tui.transfer.vm_names import folder_of_shell
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.actions.navigation import show_session
from agentcore_tui.ui.keymap import number_key
from agentcore_tui.ui.screens.dialog import Choice, Response
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.workspace.outcomes import Done, Pending, when_opened

_LAST_LINES = 500


def change_carrying(context: Context, session: SessionKey) -> Response:
    from agentcore_tui.ui.screens.question import Question

    carrier = context.state.jobs.carrying.find(session)
    if not (carrier and carrier.carried):
        return _ask_for_folder(context, session)
    choices = [Choice("Carry another folder", partial(_ask_for_folder, context, session), "a")]
    for number, name in enumerate(carrier.carried, 1):
        end = partial(Pending, partial(_end_carrying, context, session, name))
        choices.append(Choice(f"Stop carrying {printable(name)}", end, number_key(number)))
    problems = [f"{name}: {problem}" for name, problem in carrier.problems.items()]
    return Question("Carried folders", problems, choices)


def _ask_for_folder(context: Context, session: SessionKey) -> Response:
    from agentcore_tui.transfer.carry import choosing
    from agentcore_tui.ui.screens.prompt import Prompt

    carrying, tab = context.state.jobs.carrying, context.tabs.focused

    async def begin(text: str) -> Done:
        name = await choosing.begin(context.workspace, carrying, session, text)
        folder = carrying.of(session).store.folders[name]
        held = (f"{counted(it.files, 'file')}, {byte_size(it.size)}" for it in folder.copies)
        skipped = f" Caches are left out: {', '.join(folder.skipped)}." if folder.skipped else ""
        return Done(Notice(f"Carrying {name} ({next(held, 'empty so far')}).{skipped}"))

    def accept(text: str) -> Pending:
        return Pending(partial(begin, text), Notice("Making the first copy…"))

    explanation = "A copy of this folder of the VM is kept on this computer, to resume from."
    folder = folder_of_shell(tab.shell) if tab and tab.key.session == session else None
    return Prompt("Carry a folder", explanation, accept, value=printable(folder or ""))


async def _end_carrying(context: Context, session: SessionKey, name: str) -> Done:
    from agentcore_tui.transfer.carry import choosing

    await choosing.end(context.workspace, context.state.jobs.carrying, session, name)
    return Done(
        Notice(f"No longer carrying {name}. Its copy stays until the session is forgotten.")
    )


def show_or_resume(context: Context, session: SessionKey) -> Response:
    show_session(context, session)
    return resume(context, session) if context.workspace.roster.slots(session).why_stopped else None


def has_more_to_resume(context: Context, tab: Tab) -> bool:
    """Whether a tab has lost its VM, and reconnecting alone would leave carried work behind."""
    from agentcore_tui.transfer.new_vm.resuming import why_it_needs_resuming

    session = tab.key.session
    if tab.shell.phase is not Phase.PAUSED or not context.state.jobs.carrying.carried_folders(
        session
    ):
        return False
    return bool(why_it_needs_resuming(context.workspace, session))


def resume(context: Context, session: SessionKey) -> Response:
    from agentcore_tui.transfer.new_vm.resuming import Resumption, why_it_needs_resuming

    label = context.workspace.roster.slots(session).session.label
    if not (why := why_it_needs_resuming(context.workspace, session)):
        return Done(Notice(f"Session {label} is still running."))
    resumption = Resumption(context.workspace, context.state.jobs.preparations, session)

    async def report() -> None:
        missing = await resumption.finished()
        if any(shell.phase is Phase.ATTACHED for shell in resumption.shells):
            # The last line is always said. Any other is news, which no later message may hide.
            level = Level.WARNING if missing[1:] else Level.INFO
            context.notify(Notice(" ".join([f"Resumed {label}.", *missing]), level))

    def follow(_: ShellKey) -> None:
        context.workspace.core.see_through(spawn(report()))

    return when_opened(resumption.question(why), follow)


def show_set_up(context: Context, session: SessionKey) -> Response:
    from agentcore_tui.ui.screens.sheet import Sheet

    preparation = context.state.jobs.preparations.latest.get(session)
    if not preparation or preparation.state == "none":
        raise UserError("No set-up has run in this session since the server started.")
    lines = [("", line.expandtabs()) for line in preparation.text.splitlines()[-_LAST_LINES:]]
    heading = preparation.problem or ("" if lines else "It printed nothing.")
    return Sheet(f"Set-up: {preparation.state}", [heading, *lines] if heading else lines)
