"""`new`, `send`, `capture`, `wait --prompt`, `detach` and `kill`."""

import asyncio
import contextlib
import re

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import off_loop
from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import IncompleteError, NotAtPromptError, SetUpError, UserError
from agentcore_tui.model import ENDINGS, SessionKey, ShellKey
from agentcore_tui.protocol.prompts import Surroundings
from agentcore_tui.roster import Standing
from agentcore_tui.server import listing
from agentcore_tui.server.requests import lookup, reaching
from agentcore_tui.server.requests.context import Context
from agentcore_tui.shell import AttachedShell, Typed
from agentcore_tui.shell.waiting import until
from agentcore_tui.terminal import Lines
from agentcore_tui.terminal.picture import as_lines
from agentcore_tui.text import printable
from agentcore_tui.tty.keys import encode_key, parse_key_name
from agentcore_tui.workspace.held.reconnect_guard import LET_GO
from agentcore_tui.workspace.outcomes import when_opened
from agentcore_tui.workspace.workspace import Workspace

_FIRST_PROMPT_SECONDS = 60.0
_VARIABLE_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_MOST_SURROUNDINGS = 64 * 1024
_ODD_PROMPT_SECONDS = 2.0
_DETACH_SECONDS = 5.0
_PIECE_BYTES = 256 * 1024


async def new_shell(context: Context, request: requests.NewShell) -> None:
    workspace, roster = context.workspace, context.workspace.roster
    surroundings, preparations = _surroundings(request), context.holdings.jobs.preparations
    wanted = await lookup.request_for(workspace, request.address)
    name = (request.name or "").strip()
    within = SessionKey(wanted.arn, wanted.session_id) if wanted.session_id else None

    def prepare(key: ShellKey) -> None:
        if opened := workspace.shells.find(key):
            opened.set_up.is_wanted, opened.set_up.surroundings = True, surroundings
        if not request.sets_up:
            preparations.leave_out_set_up(key.session)
        if name:
            roster.rename(key, name)
            if within is None:
                roster.rename(key.session, name)

    if within in roster.sessions and within:
        await workspace.shells.make_place(within)
    if name and (within is None or within in roster.sessions):
        roster.require_free_name(name, within)  # Nothing waits between this and taking it.
    outcome = when_opened(workspace.opening.open_request(wanted), prepare)
    key = await context.call.carry_out(outcome, yes=request.yes)
    shell = workspace.shells.find(key) if key else None
    assert key and shell
    try:
        with (
            workspace.shells.using(shell.key),
            preparations.followed(key.session, context.call.notify) as ended_since,
        ):
            await _make_ready(workspace, shell)
    except NotAtPromptError:
        raise
    except (UserError, asyncio.CancelledError):
        may_have_started = shell.link.may_have_started or preparations.may_have_started(key.session)
        await _take_back(workspace, shell, may_have_started, is_new_session=within is None)
        raise
    if (ended := ended_since()) and ended.problem:
        raise SetUpError(f"{ended.failure_in_full}Shell {key.shell_id} is open all the same.")
    context.call.send(listing.describe(workspace.core, shell.key))


def _surroundings(request: requests.NewShell) -> Surroundings:
    variables = tuple(each.partition("=")[::2] for each in request.variables or ())
    for name, _ in variables:
        if not _VARIABLE_NAME.fullmatch(name):
            raise UserError(f"'{printable(name)}' is not a name that bash allows for a variable.")
    texts = [request.cwd or "", *(request.variables or ())]
    if any("\0" in text for text in texts):
        raise UserError("The folder or a variable holds a NUL character, which bash cannot take.")
    if sum(map(len, texts)) > _MOST_SURROUNDINGS:
        raise UserError("The variables are over 64 KB. Copy them in as a file.")
    return Surroundings(request.cwd, variables)


async def _make_ready(workspace: Workspace, shell: AttachedShell) -> None:
    await reaching.until_connected(workspace, shell, may_retry=False)
    workspace.keeping.note_use(shell.key.session)
    workspace.roster.prompts_marked(shell.key)
    # A script needs the marks, so a prompt that does not look like one is tried as well.
    await until(shell, lambda: not shell.set_up.is_awaiting_prompt, _ODD_PROMPT_SECONDS)
    shell.set_up.insist()
    if not await reaching.at_prompt(shell, workspace.roster, _FIRST_PROMPT_SECONDS):
        raise NotAtPromptError(
            f"Shell {shell.key.shell_id} is open, but shows no bash prompt. {reaching.USE_SEND}."
        )
    if shell.set_up.was_refused:
        raise UserError(
            "bash could not enter that folder of the VM, or set one of those variables, so the "
            "shell was closed again."
        )
    workspace.shells.note_read(shell.key, clears_attention=True)
    await workspace.roster.require_saved()


async def _take_back(
    workspace: Workspace, shell: AttachedShell, may_have_started: bool, *, is_new_session: bool
) -> None:
    """Undo a `new` that did not succeed. Nobody has its id, so it must leave no bill."""
    key = shell.key
    session = workspace.roster.sessions.get(key.session)
    if is_new_session and session and (may_have_started or session.active_at):
        workspace.shells.close(key)
        await workspace.one_offs.dispose_of(session, in_flight=session.active_at is None)
    elif shell.last_arrival and shell.phase.is_active:
        with contextlib.suppress(UserError):
            await workspace.ending.kill(key)
    elif may_have_started:
        workspace.shells.close(key)
    else:
        workspace.shells.forget(key)


async def send(context: Context, request: requests.Send) -> None:
    names = list(map(parse_key_name, request.keys))
    key = describing.shell_key(request.shell)
    async with reaching.connected(context.workspace, key) as shell, shell.turn_to_type:
        is_application = shell.emulator.modes.application_cursor
        keys = [encode_key(name, application_cursor=is_application) for name in names]
        # Apart, since a program may take an Enter that comes with its text for part of a paste.
        pieces = list(filter(None, [request.text.encode(errors="surrogateescape"), *keys]))
        for number, data in enumerate(pieces, 1):
            shell.send(Typed(data))
            # The last key may end the shell, as after `exit`, before its receipt comes.
            if not (await shell.delivered() or (number == len(pieces) and shell.state.exit)):
                raise IncompleteError(
                    "The service did not confirm the keys, so they may not have arrived. They "
                    "were not sent again. Look with `agentcore-tui capture` before you repeat them."
                )


async def capture(context: Context, request: requests.Capture) -> None:
    workspace, key = context.workspace, describing.shell_key(request.shell)
    async with contextlib.AsyncExitStack() as stack:
        shell = final_screen(workspace, key)
        shell = shell or await stack.enter_async_context(reaching.connected(workspace, key))
        shell.catch_up()
        text = await off_loop(_as_text, shell.emulator.frozen(), request)
        for at in range(0, len(text), _PIECE_BYTES):
            context.call.send(replies.Output(text[at : at + _PIECE_BYTES]))
            await context.call.drained()
        if request.scrollback or shell.emulator.first_line == shell.emulator.top_line:
            workspace.shells.note_read(key)


def final_screen(workspace: Workspace, key: ShellKey) -> AttachedShell | None:
    """Return a held shell to which connecting could add nothing, and might start a VM."""
    shell, record = workspace.shells.find(key), workspace.roster.shell(key)
    if not (shell and record) or shell.phase.is_active or not shell.has_screen:
        return None
    slots, marks = workspace.roster.slots(key.session), workspace.shells.marks_of(shell)
    is_gone = slots.standing(record) in (Standing.FINISHED, Standing.PROBABLY_GONE) or record.doubt
    is_let_go = marks.attention in ENDINGS and not slots.session.is_kept
    # The roster learns that its VM has gone only a moment after the link does.
    was_cut_off = shell.phase is Phase.PAUSED and shell.state.failure is not LET_GO
    is_final = is_gone or is_let_go or (was_cut_off and marks.is_unread) or shell.phase.is_over
    return shell if is_final else None


def _as_text(lines: Lines, request: requests.Capture) -> bytes:
    if request.scrollback and not request.styled:
        return lines.transcript().encode(errors="replace")
    if request.scrollback:
        lines.finish_reflow()
    start = lines.first_line if request.scrollback else lines.top_line
    text = as_lines(lines, start, lines.top_line + lines.rows, styled=request.styled).rstrip("\n")
    return f"{text}\n".encode(errors="replace") if text else b""


async def await_prompt(context: Context, request: requests.AwaitPrompt) -> None:
    workspace, key = context.workspace, describing.shell_key(request.shell)
    reaching.require_marks(workspace, key)
    async with reaching.connected(workspace, key) as shell:
        context.call.resume = lambda: request
        try:
            await reaching.at_prompt(shell, workspace.roster, None)
        except UserError:
            await context.outlast_restart()
            raise


async def detach(context: Context, request: requests.Detach) -> None:
    workspace, key = context.workspace, describing.shell_key(request.shell)
    workspace.roster.require_shell(key)
    await context.call.carry_out(workspace.ending.detach(key), yes=False)
    if shell := workspace.shells.find(key):
        await shell.link.settled(_DETACH_SECONDS)


async def kill(context: Context, request: requests.Kill) -> None:
    workspace, key = context.workspace, describing.shell_key(request.shell)
    if not workspace.roster.require_shell(key).is_held:
        await workspace.shells.make_place(key.session)
    await context.call.carry_out(workspace.ending.end_shell(key), yes=request.yes)
