"""One copy, in either direction."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from agentcore_tui.environment import Environment
from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.transfer.bash.download import Download
from agentcore_tui.transfer.bash.side import BashSide, bash_side
from agentcore_tui.transfer.bash.upload import Upload
from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.disk_side import HelperSide, LocalSide
from agentcore_tui.transfer.files.moving import Mover
from agentcore_tui.transfer.files.placing import Move, carry_out
from agentcore_tui.transfer.files.plan import Planner
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Side
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.workspace import Workspace

VmSide = HelperSide | BashSide


@dataclass(frozen=True)
class CopyRequest:
    sources: Sequence[str]
    destination: str
    is_upload: bool
    recursive: bool = True


@contextlib.asynccontextmanager
async def vm_side(
    workspace: Workspace, session: SessionKey, folder: str | None = None
) -> AsyncIterator[VmSide]:
    """Open the VM's side of a copy. Relative paths start from `folder`, or else from home."""
    label = workspace.roster.slots(session).session.label
    async with contextlib.AsyncExitStack() as stack:
        helper = await stack.enter_async_context(workspace.use_helper(session, HelperPurpose.COPY))
        side: VmSide
        if isinstance(helper, Helper):
            side = await stack.enter_async_context(bash_side(workspace, helper, label))
        else:
            side = HelperSide(helper, label)
            stack.enter_context(helper.distrusting())
        side.folder = side.home / (folder or "")
        yield side


async def copy(
    vm: VmSide, request: CopyRequest, report: CopyReport, environment: Environment
) -> None:
    """A file that cannot be copied is noted in `report`. What ends the whole copy raises."""
    local = LocalSide(environment)
    sides: tuple[Side, Side] = (local, vm) if request.is_upload else (vm, local)
    planner = Planner(*sides, report, request.recursive, request.is_upload)
    plan = await planner.plan(request.sources, request.destination)
    changes = Changes(*sides, report)
    move: Move
    if isinstance(vm, BashSide):
        move = (Upload if request.is_upload else Download)(local, vm, changes, report).run
    elif request.is_upload:
        move = Mover(local, vm, changes, report).run
    else:
        move = Mover(vm, local, changes, report).run
    await carry_out(plan, *sides, move, changes, report)
