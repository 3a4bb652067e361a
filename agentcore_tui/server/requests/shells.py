"""`send`, `capture`, `wait --prompt`, `detach` and `kill`."""

import contextlib

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import off_loop
from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import IncompleteError, UserError
from agentcore_tui.model import ENDINGS, ShellKey
from agentcore_tui.roster import Standing
from agentcore_tui.server.requests import reaching
from agentcore_tui.server.requests.context import Context
from agentcore_tui.shell import AttachedShell, Typed
from agentcore_tui.terminal import Lines
from agentcore_tui.terminal.picture import as_lines
from agentcore_tui.tty.keys import encode_key, parse_key_name
from agentcore_tui.workspace.held.reconnect_guard import LET_GO
from agentcore_tui.workspace.workspace import Workspace

_DETACH_SECONDS = 5.0
_PIECE_BYTES = 256 * 1024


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
