"""Reading the roster from its file, which needs no server."""

from functools import partial
from typing import TYPE_CHECKING

from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation, carry_out
from agentcore_tui.control import replies, requests
from agentcore_tui.control.places import ServerFiles
from agentcore_tui.errors import ServerError, UserError

if TYPE_CHECKING:
    from agentcore_tui.roster import Roster


def read_roster(files: ServerFiles) -> "Roster":
    """Return the roster as it is now. Nothing is written. It blocks."""
    from agentcore_tui.roster import Roster

    return Roster.copy_of(files.folder, is_served=files.server_pid() is not None)


async def current_roster(caller: Caller) -> "Roster":
    """Read the roster. If a server was killed while it kept sessions, another takes them up."""
    read = partial(read_roster, caller.files)
    roster = await caller.waiter.call(read)
    if any(slots.is_orphan for slots in roster.all_slots()):
        await _take_up_keeping(caller)
        roster = await caller.waiter.call(read)
    return roster


async def _take_up_keeping(caller: Caller) -> None:
    """Offer the caller's login for the sessions that an ended server was keeping."""
    try:
        await carry_out(caller, requests.TakeUpKeeping())
    except ServerError as error:
        caller.tell(replies.Note(str(error), level=1))
    except UserError:
        pass  # A bad config file or region is no reason to hide the roster.


async def shells(caller: Caller) -> list[replies.ShellInfo]:
    from agentcore_tui.control.describing import describe_shell

    roster = await current_roster(caller)
    held = {_ids(info): info for info in await _held_shells(caller)}
    stored = (
        describe_shell(slots, shell)
        for slots in roster.all_slots()
        for shell in slots.living + slots.history
    )
    return [held.get(_ids(info), info) for info in stored]


async def _held_shells(caller: Caller) -> list[replies.ShellInfo]:
    """Ask a running server. It starts none, and does without one that hangs."""
    if caller.files.server_pid() is None:
        return []
    conversation = Conversation(caller, requests.ListHeldShells(), may_start=False)
    try:
        reply = await conversation.next()
    except UserError:
        return []
    finally:
        conversation.hang_up()
    return reply.shells if isinstance(reply, replies.HeldShellList) else []


def _ids(info: replies.ShellInfo) -> tuple[str, str, str]:
    return info.target, info.session_id, info.shell_id


async def sessions(caller: Caller) -> list[replies.SessionInfo]:
    from agentcore_tui.control.describing import describe_session
    from agentcore_tui.roster.overview import overviews

    roster = await current_roster(caller)
    return list(map(describe_session, overviews(roster)))
