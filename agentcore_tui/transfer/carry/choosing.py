"""Beginning and ending the carrying of a folder, as the user names it."""

from pathlib import PurePosixPath

from agentcore_tui.errors import GoneError, NotFoundError, UserError
from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.text import printable, trimmed
from agentcore_tui.transfer.carry.carrier import Carrier
from agentcore_tui.transfer.carry.carrying import Carrying
from agentcore_tui.transfer.vm_names import from_home
from agentcore_tui.workspace.helpers.helpers import why_stopped
from agentcore_tui.workspace.workspace import Workspace


async def begin(workspace: Workspace, carrying: Carrying, session: SessionKey, text: str) -> str:
    """Make a first copy, keep it up to date from now on, and return the folder's name."""
    if not (text := trimmed(text)):
        raise UserError("Give a folder in the VM to carry, such as '~/app'.")
    if why := why_stopped(workspace.roster.slots(session)):
        raise GoneError(f"{why} Carrying starts no VM: use `agentcore-tui resume` first.")
    carrier = carrying.of(session)
    async with carrier.visit(workspace, HelperPurpose.COPY) as visit:
        vm = visit.vm
        path = await vm.locate(text)
        if not await vm.statuses([path]):
            path = await vm.locate(_as_meant(workspace, text))
        if ".." in path.parts:
            path = await vm.resolve(path)
        name = str(vm.from_home(path))
        if ".." in path.parts or path == PurePosixPath("/"):
            raise UserError(f"{printable(name)} cannot be carried. Choose a project's folder.")
        await carrier.begin(visit, name)
    workspace.roster.carry_was_offered(session)
    workspace.shells.sessions_used.add(session)
    carrying.hurry(session)
    return name


async def end(
    workspace: Workspace, carrying: Carrying, session: SessionKey, text: str | None
) -> None:
    """Stop carrying one folder, or all. The copies stay."""
    carrier, names = chosen(workspace, carrying, session, text)
    for name in names:
        carrier.store.folders[name].is_on = False
        carrier.problems.pop(name, None)
    await carrier.save()
    carrier.is_wanted_soon.set()
    workspace.changed.send()


def chosen(
    workspace: Workspace, carrying: Carrying, session: SessionKey, text: str | None
) -> tuple[Carrier, list[str]]:
    """Return the carried folder that the user means, or with no text all of them."""
    label, carrier = workspace.roster.slots(session).session.label, carrying.find(session)
    if not (carrier and carrier.store.folders):
        raise NotFoundError(f"Nothing of session {label} has been carried.")
    known = list(carrier.store.folders)
    if text is None:
        return carrier, known
    for name in (str(from_home(trimmed(text))), _as_meant(workspace, trimmed(text))):
        if name in known:
            return carrier, [name]
    raise NotFoundError(
        printable(f"{text} is not carried. Session {label} has {', '.join(known)}.")
    )


def _as_meant(workspace: Workspace, text: str) -> str:
    """Undo what the user's own shell does to a `~` that is not in quotes."""
    return str(from_home(text, workspace.caller.environment.variables.get("HOME")))
