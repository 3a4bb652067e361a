"""`new`: opening a shell for a script, and undoing that if it fails."""

import asyncio
import contextlib
import re
from functools import partial

from agentcore_tui.control import requests
from agentcore_tui.errors import NotAtPromptError, SetUpError, UserError
from agentcore_tui.model import Level, Notice, SessionKey, SessionRecord, ShellKey
from agentcore_tui.protocol.prompts import Surroundings
from agentcore_tui.roster.names import stop_command
from agentcore_tui.server import listing
from agentcore_tui.server.requests import lookup, reaching
from agentcore_tui.server.requests.context import Context
from agentcore_tui.shell import AttachedShell
from agentcore_tui.shell.waiting import until
from agentcore_tui.text import printable
from agentcore_tui.workspace.outcomes import when_opened
from agentcore_tui.workspace.workspace import Workspace

_FIRST_PROMPT_SECONDS = 60.0
_VARIABLE_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*")
_MOST_SURROUNDINGS = 64 * 1024
_ODD_PROMPT_SECONDS = 2.0


async def answer(context: Context, request: requests.NewShell) -> None:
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
    before = roster.sessions[key.session] if within else None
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
        await _take_back(context, shell, may_have_started, before)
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
    context: Context, shell: AttachedShell, may_have_started: bool, before: SessionRecord | None
) -> None:
    """Undo a `new` that did not succeed. Nobody has its id, so it must leave no bill.

    `before` is its session as `new` found it, or None if `new` made the session.
    """
    workspace, key = context.workspace, shell.key
    session = workspace.roster.sessions.get(key.session)
    is_unused = partial(_is_alone, workspace, key)
    # One that was joined, or had only probably stopped, may hold somebody's work.
    if session and (before is None or (before.stopped and before.is_ours)) and is_unused():
        has_answered = session.active_at != (before and before.active_at)
        if may_have_started or has_answered:
            workspace.shells.close(key)
            stop = workspace.one_offs.stop_again if before else workspace.one_offs.dispose_of
            await stop(session, in_flight=not has_answered, is_unused=is_unused)
            return
    if may_have_started or shell.last_arrival:
        await _end_or_list(context, shell)
        if before and before.stopped:
            workspace.roster.stop_doubted(key.session)
    else:
        workspace.shells.forget(key)
    _warn_of_vm(context, key.session, may_have_started)


def _is_alone(workspace: Workspace, key: ShellKey) -> bool:
    """Whether nothing but this shell has used the session's VM."""
    roster = workspace.roster
    living = roster.slots(key.session).living if key.session in roster.sessions else []
    has_company = any(each.key != key for each in living)
    return not (has_company or key.session in workspace.core.underway.worked_in)


async def _end_or_list(context: Context, shell: AttachedShell) -> None:
    """End the shell. If it cannot be reached, list it, and free its name for the next try."""
    workspace, key = context.workspace, shell.key
    if shell.last_arrival and shell.phase.is_active:
        with contextlib.suppress(UserError):
            await workspace.ending.kill(key)
    workspace.shells.close(key)
    if (record := workspace.roster.shell(key)) and record.state.holds_slot:
        with contextlib.suppress(UserError):  # Another shell may have taken its automatic name.
            workspace.roster.rename(key, "")
        text = f"The service may have opened the shell, so it is listed as {key.shell_id}."
        context.call.notify(Notice(text, Level.WARNING))


def _warn_of_vm(context: Context, key: SessionKey, may_have_started: bool) -> None:
    roster = context.workspace.roster
    if key not in roster.sessions:
        return
    slots = roster.slots(key)
    is_ending = slots.session.stopped or slots.is_being_stopped
    if (may_have_started or slots.may_be_running) and not (is_ending or slots.held):
        text = f"The session's VM may be running, and billed. {stop_command(roster, key)} stops it."
        context.call.notify(Notice(text, Level.WARNING))
