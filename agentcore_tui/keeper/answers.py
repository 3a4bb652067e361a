"""What this instance does for a script, or for another instance that wants a shell."""

import asyncio
import contextlib
from collections.abc import Callable

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.background import off_loop
from agentcore_tui.control import messages as said
from agentcore_tui.control.channel import Channel, HolderGoneError, MovedError
from agentcore_tui.keeper.following import Follower, has_moved, why_not_connected
from agentcore_tui.model import Doubt, SessionKey, ShellKey, UserError
from agentcore_tui.protocol import prompts
from agentcore_tui.protocol.failures import Recovery
from agentcore_tui.shell import AttachedShell, Typed
from agentcore_tui.terminal import Lines
from agentcore_tui.terminal.picture import as_lines
from agentcore_tui.tty.keys import encode_key
from agentcore_tui.workspace.held import handover
from agentcore_tui.workspace.outcomes import (
    Choose,
    Confirm,
    NoRoom,
    Opened,
    Option,
    Outcome,
)
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.workspace import Workspace

_LOOK_SECONDS = 0.01
_RECONNECT_SECONDS = 10.0
_FIRST_PROMPT_SECONDS = 60.0
_PROMPT_SECONDS = 2.0
_REPAINT_SECONDS = 0.5
_USE_SEND = "Type into it with `agentcore-tui send`"


class Answers:
    def __init__(self, workspace: Workspace, channel: Channel) -> None:
        self._workspace = workspace
        self._roster = workspace.roster
        self._shells = workspace.shells
        self._channel = channel

    async def answer(self, request: object) -> None:
        await self._roster.sync()
        match request:
            case said.NewShell():
                try:
                    self._channel.send(said.Ready(await self._new_shell(request)))
                except MovedError:  # Asking the next holder would open another.
                    raise UserError("A window took the new shell before it was ready.") from None
            case said.Keep(session):
                self._workspace.keeping.take_up(self._roster.slots(session).session.key)
                await self._finish()
            case said.Send(key, text, keys):
                await self._send(await self._connected(key), text, keys)
            case said.Capture(key, scrollback, styled):
                await self._capture(key, scrollback=scrollback, styled=styled)
            case said.AwaitPrompt(key):
                await self._at_prompt(await self._marked(key), None)
                await self._finish()
            case said.Follow():
                await self._follow(request)
            case said.Preview(key) | said.HandOver(key):
                await self._give(key, is_preview=isinstance(request, said.Preview))

    async def _finish(self) -> None:
        await self._roster.sync()
        self._channel.send(said.Done())

    async def _new_shell(self, wanted: said.NewShell) -> ShellKey:
        workspace, roster, name = self._workspace, self._roster, wanted.name
        if isinstance(wanted.target, SessionKey):
            request = Request(wanted.target.arn, wanted.target.session_id, None, wanted.qualifier)
        else:
            arn, qualifier = await workspace.directory.resolve(wanted.target)
            request = Request(arn, qualifier=qualifier or wanted.qualifier)
        if name:  # Before anything is started, and with no await until the name is taken.
            within = wanted.target if isinstance(wanted.target, SessionKey) else None
            roster.require_free_name(name, within)
        key = _opened(workspace.opening.open_request(request), yes=wanted.yes, has_yes=True)
        if name:
            roster.rename(key, name)
            if not request.session_id:
                roster.rename(key.session, name)
        try:
            shell = await self._connected(key)
        except UserError:
            self._shells.close(key)
            raise
        roster.prompts_marked(key)
        await _until(lambda: bool(shell.backlog.offset), _PROMPT_SECONDS)  # Or it is echoed twice.
        shell.send(Typed(prompts.SET_UP))
        if not await self._at_prompt(shell, _FIRST_PROMPT_SECONDS):
            raise UserError(f"Shell {key.shell_id} is open, but shows no bash prompt. {_USE_SEND}.")
        await roster.require_saved()
        return key

    async def _connected(self, key: ShellKey) -> AttachedShell:
        """Never by starting a VM, or by taking the shell from anybody."""
        record = self._roster.require_shell(key)
        if self._roster.is_held_elsewhere(record):
            raise MovedError
        if not record.state.holds_slot:
            raise UserError(f"{record.label} has finished ({record.note or record.state}).")
        was_open = self._shells.is_open(key)
        if record.doubt is Doubt.MAYBE_GONE and not was_open:
            raise UserError(
                f"{record.label} may be gone with its VM, and then connecting starts a new billed "
                "one. To find out, use `agentcore-tui attach`."
            )
        _opened(self._workspace.opening.reattach(key))
        shell = self._shells.find(key)
        assert shell
        await _until(lambda: shell.phase is not Phase.OPENING, None)
        failure = shell.state.failure
        if not (failure and failure.recovery is Recovery.NEW_CREDENTIALS and not was_open):
            shell.link.retry_now()
            await _until(lambda: not _is_on_its_way(shell), _RECONNECT_SECONDS)
        self._require_attached(shell)
        if not was_open and shell.last_arrival and shell.last_arrival.continuity.is_new:
            raise UserError(f"{record.label} was gone, and the service made a new shell for it.")
        self._workspace.keeping.note_use(key.session)
        if not was_open:
            await asyncio.sleep(_REPAINT_SECONDS * shell.is_repainting)
        return shell

    def _require_attached(self, shell: AttachedShell) -> None:
        if has_moved(shell, self._roster):
            raise MovedError
        if shell.phase is not Phase.ATTACHED:
            raise UserError(why_not_connected(shell, self._roster))

    async def _marked(self, key: ShellKey) -> AttachedShell:
        record = self._roster.require_shell(key)
        if not record.marks_prompts:
            raise UserError(
                f"The prompts of {record.label} cannot be told from other output, since "
                f"`agentcore-tui new` did not open it. {_USE_SEND}, and use `wait --for`."
            )
        return await self._connected(key)

    async def _at_prompt(self, shell: AttachedShell, seconds: float | None) -> bool:
        await _until(lambda: shell.is_at_prompt or not shell.phase.is_active, seconds)
        self._require_attached(shell)
        return shell.is_at_prompt

    async def _send(self, shell: AttachedShell, text: bytes, keys: tuple[str, ...]) -> None:
        application_cursor = shell.emulator.modes.application_cursor
        encoded = [encode_key(name, application_cursor=application_cursor) or b"" for name in keys]
        # Apart, since a program may take an Enter that comes with its text for part of a paste.
        for data in filter(None, [text, *encoded]):
            self._require_caller()
            shell.send(Typed(data))
            if not await shell.delivered():
                raise UserError(
                    "The connection was lost, so the keys may not have arrived. They were not "
                    "sent again. Look with `agentcore-tui capture` before you repeat them."
                )
        self._channel.send(said.Done())

    def _require_caller(self) -> None:
        if self._channel.is_closed:  # The script has given up, and may well try again.
            raise HolderGoneError

    async def _capture(self, key: ShellKey, *, scrollback: bool, styled: bool) -> None:
        shell = self._shells.find(key)
        if not (shell and shell.phase.is_over):
            shell = await self._connected(key)
        shell.catch_up()
        text = await off_loop(_as_text, shell.emulator.frozen(), scrollback, styled)
        self._channel.send(said.Output(text.encode(errors="replace")))

    async def _follow(self, wanted: said.Follow) -> None:
        shell = await (self._marked if wanted.run else self._connected)(wanted.key)
        if wanted.run and not await self._at_prompt(shell, _PROMPT_SECONDS):
            raise UserError(
                f"{self._shells.label_of(shell.key)} is not certainly at an empty prompt, so "
                f"nothing was typed. {_USE_SEND}, wait with `wait --prompt`, or get a fresh "
                "prompt with `send --key ctrl+c`."
            )
        follower = Follower(shell, self._roster, self._channel)
        with follower.following(wanted.offset, with_screen=not wanted.run):
            if wanted.run:
                self._require_caller()
                shell.begin_run(*wanted.run)
            try:
                await follower.finished()
            finally:
                if shell.phase is Phase.ATTACHED and self._roster.shell(shell.key):
                    self._workspace.keeping.note_use(shell.key.session)

    async def _give(self, key: ShellKey, *, is_preview: bool) -> None:
        shell = self._shells.find(key)
        if not (shell and shell.last_arrival):
            raise UserError("This instance does not have that shell's screen.")
        marks = self._shells.marks_of(shell)
        if not is_preview:
            await handover.hand_over(shell, marks, self._channel)
        elif shell.phase is Phase.ATTACHED:
            shell.catch_up()
            self._channel.send(said.Output(shell.emulator.export_state()))
        else:
            await handover.let_go(shell, marks, self._channel)


def _opened(outcome: Outcome, *, yes: bool = False, has_yes: bool = False) -> ShellKey:
    match outcome:
        case Opened(key):
            return key
        case Confirm(_, _, option) | NoRoom(_, _, Option() as option) if yes:
            return _opened(option.proceed(), yes=yes)
        case Confirm(title, body) | NoRoom(title, body, Option()):
            way_on = "pass --yes" if has_yes else "use `agentcore-tui attach`"
            raise UserError(
                f"{title}{'.' * (title[-1] != '?')} {' '.join(body)} To go on, {way_on}."
            )
        case NoRoom(title, body) | Choose(title, body):
            raise UserError(f"The session has no room. {' '.join(body)} Free a slot first.")
    raise TypeError(outcome)


def _is_on_its_way(shell: AttachedShell) -> bool:
    return shell.phase.is_active and shell.phase is not Phase.ATTACHED


def _as_text(lines: Lines, scrollback: bool, styled: bool) -> str:
    if scrollback and not styled:
        return lines.transcript()
    if scrollback:
        lines.finish_reflow()
    start, end = lines.first_line if scrollback else lines.top_line, lines.top_line + lines.rows
    text = as_lines(lines, start, end, styled=styled).rstrip("\n")
    return text and f"{text}\n"


async def _until(condition: Callable[[], bool], seconds: float | None) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                await asyncio.sleep(_LOOK_SECONDS)
