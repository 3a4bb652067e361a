"""`carry`, `resume` and `setup`."""

import contextlib

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import CopyError, SetUpError, UserError
from agentcore_tui.model import SessionKey
from agentcore_tui.server.requests import reaching
from agentcore_tui.server.requests.context import Context
from agentcore_tui.server.requests.sessions import with_callers_profile
from agentcore_tui.set_up_steps import SetUpSteps
from agentcore_tui.transfer.carry import choosing, extracting
from agentcore_tui.transfer.carry.carrier import Carrier
from agentcore_tui.transfer.carry.store import Folder
from agentcore_tui.transfer.new_vm.resuming import Resumption, has_newer_vm, why_it_needs_resuming


async def carry(context: Context, request: requests.Carry) -> None:
    workspace, carrying = context.workspace, context.holdings.jobs.carrying
    key = workspace.roster.slots(describing.session_key(request.session)).session.key
    if request.action == "on":
        workspace.gateway.propose(with_callers_profile(workspace, key))
        await choosing.begin(workspace, carrying, key, request.folder or "")
    elif request.action == "off":
        await choosing.end(workspace, carrying, key, request.folder)
    carrier, now = carrying.find(key), workspace.clock.now()
    folders = carrier.store.folders.items() if carrier else ()
    described = [_described(carrier, name, folder, now) for name, folder in folders if carrier]
    context.call.send(replies.Carried(described))


def _described(carrier: Carrier, name: str, folder: Folder, now: float) -> replies.CarriedFolder:
    copies = [
        replies.CarriedCopy(describing.moment(each.made_at), each.files, each.size)
        for each in folder.copies
    ]
    age = int(now - folder.current_at) if folder.current_at and copies else None
    problem = carrier.problems.get(name) if folder.is_on else None
    return replies.CarriedFolder(name, folder.is_on, age, copies, folder.skipped, problem)


async def extract(context: Context, request: requests.Extract) -> None:
    workspace, key = context.workspace, describing.session_key(request.session)
    environment, carrying = workspace.caller.environment, context.holdings.jobs.carrying
    carrier, names = choosing.chosen(workspace, carrying, key, request.folder)
    if not request.destination:
        raise UserError("Give a folder to write the files into.")
    done = await extracting.extract(carrier, names, request.older, request.destination, environment)
    context.call.send(replies.Copied(done.files, done.size, done.places))


async def resume(context: Context, request: requests.Resume) -> None:
    workspace, jobs, call = context.workspace, context.holdings.jobs, context.call
    key = describing.session_key(request.session)
    workspace.gateway.propose(with_callers_profile(workspace, key))
    if not (why := why_it_needs_resuming(workspace, key)):
        try:
            call.send(await _put_back_if_due(context, key))
            return
        except UserError:
            if not (why := why_it_needs_resuming(workspace, key)):  # That may have shown it.
                raise
    resumption = Resumption(workspace, jobs.preparations, key)
    was_running = has_newer_vm(workspace, key)  # Then it starts no bill, and need not ask.
    with contextlib.ExitStack() as stack:
        ended_since = stack.enter_context(jobs.preparations.followed(key, call.notify))
        await call.carry_out(resumption.question(why), yes=request.yes or was_running)
        for shell in resumption.shells:
            stack.enter_context(workspace.shells.using(shell.key))
        missing = await resumption.finished()
    if not any(shell.phase is Phase.ATTACHED for shell in resumption.shells):
        error = reaching.not_connected(resumption.shells[0], workspace.roster)
        for shell in resumption.shells:  # Or they would go on trying, and start a VM later.
            workspace.shells.close(shell.key, keeps_place=True)
        raise error
    done = ended_since()
    if done and done.problem:
        raise SetUpError(f"{done.failure_in_full}Its shells are open. {' '.join(missing)}")
    labels = [workspace.roster.require_shell(shell.key).label for shell in resumption.shells]
    call.send(replies.Resumed(was_running, labels, done.put_back if done else [], missing))


async def _put_back_if_due(context: Context, key: SessionKey) -> replies.Resumed:
    """Put carried folders back in a VM that was started some other way."""
    jobs = context.holdings.jobs
    carrier = jobs.carrying.find(key)
    await jobs.until_put_back(key, context.call.notify)
    # An update finds out whether the VM is new.
    if carrier and carrier.has_copies and (error := await carrier.update_now(context.workspace)):
        raise error
    if not (carrier and carrier.to_put_back):
        return replies.Resumed(True, [], [], [])
    done = jobs.preparations.begin(key, context.workspace.gateway, SetUpSteps(), is_fresh=False)
    await done.is_over.wait()
    if done.unreachable or done.problem:
        raise done.unreachable or CopyError(done.problem)
    return replies.Resumed(True, [], done.put_back, done.missing)


def describe_set_up(context: Context, request: requests.AskSetUp) -> None:
    preparations, key = context.holdings.jobs.preparations, describing.session_key(request.session)
    if request.skips:
        if not (running := preparations.under_way(key)):
            raise UserError("No set-up is running in that session.")
        running.skip.set()
    if found := preparations.latest.get(key):
        context.call.send(replies.SetUpInfo(found.state, found.text, found.problem))
    else:
        context.call.send(replies.SetUpInfo("none", "", None))
