"""`sync`."""

import os

from agentcore_tui.control import describing, replies, requests
from agentcore_tui.errors import NotFoundError, UserError
from agentcore_tui.model import HelperPurpose, Notice
from agentcore_tui.server.requests import copy_paths
from agentcore_tui.server.requests.context import Context
from agentcore_tui.server.requests.sessions import reach_for_helper
from agentcore_tui.server.requests.transfers import reporting
from agentcore_tui.text import counted
from agentcore_tui.transfer.trees.ignoring import Ignored
from agentcore_tui.transfer.trees.matching import Matched
from agentcore_tui.transfer.trees.request import SyncRequest
from agentcore_tui.transfer.trees.syncing import pair_of


async def sync(context: Context, request: requests.Sync) -> None:
    workspace, call, matched = context.workspace, context.call, Matched()
    if request.watch and request.dry_run:
        raise UserError("--dry-run changes nothing, so it cannot keep going with --watch.")
    wanted = _read(context, request.source, request.destination, request.excludes, request.delete)
    Ignored(wanted.excludes)  # To refuse a bad pattern before anything connects.
    await reach_for_helper(context, wanted.session, yes=request.yes)
    async with (
        context.working_in(wanted.session),
        pair_of(workspace, wanted, HelperPurpose.COPY) as pair,
        pair.turn(),
    ):
        with reporting(call, matched.report):
            found = await pair.compare(matched, is_forced=request.force)
            if request.dry_run:
                pair.pretend(found, matched)
            else:
                await pair.apply(found, matched)
    for line in matched.report.remarks:
        call.notify(Notice(line))
    if request.watch:
        context.holdings.jobs.watches.begin(workspace, wanted).troubles = pair.troubles(matched)
    conflicts = [replies.Conflict(*each) for each in sorted(matched.conflicts.items())]
    paths, report = (sorted(matched.copied), sorted(matched.deleted)), matched.report
    call.send(replies.Synced(*paths, conflicts, report.problems, report.done_bytes))


def end_watch(context: Context, request: requests.EndWatch) -> None:
    watches = context.holdings.jobs.watches
    if request.folders:
        source, destination = request.folders
        ending = watches.of(_read(context, source, destination, [], False))
    else:
        session = request.session and describing.session_key(request.session)
        ending = [each for each in watches.all if session in (None, each.wanted.session)]
    if request.folders and not ending:
        raise NotFoundError("Those folders are not being watched. Give them as you did to begin.")
    for watch in ending:
        watches.end(watch)
    context.call.notify(Notice(f"Stopped watching {counted(len(ending), 'folder')}."))


def _read(
    context: Context,
    source: requests.CopyPath,
    destination: requests.CopyPath,
    excludes: list[str],
    deletes: bool,
) -> SyncRequest:
    workspace = context.workspace
    session, copy = copy_paths.read(workspace.roster, requests.Copy([source], destination))
    here, there = (copy.sources[0], copy.destination)[:: 1 if copy.is_upload else -1]
    here = os.path.realpath(workspace.caller.environment.path(here))
    return SyncRequest(session, here, there, copy.is_upload, tuple(excludes), deletes)
