"""One copy, in either direction."""

from collections.abc import Sequence
from dataclasses import dataclass

from agentcore_tui.environment import Environment
from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.download import Download
from agentcore_tui.transfer.files.local_side import LocalSide
from agentcore_tui.transfer.files.plan import Planner
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Item, Side
from agentcore_tui.transfer.files.upload import Upload
from agentcore_tui.transfer.files.vm_side import VmSide

_MOST_READINGS = 3


@dataclass(frozen=True)
class CopyRequest:
    sources: Sequence[str]
    destination: str
    is_upload: bool
    recursive: bool = True


async def copy(
    vm: VmSide, request: CopyRequest, report: CopyReport, environment: Environment
) -> None:
    """A file that cannot be copied is noted in `report`. What ends the whole copy raises."""
    local = LocalSide(environment)
    sides: tuple[Side, Side] = (local, vm) if request.is_upload else (vm, local)
    source, destination = sides
    planner = Planner(source, destination, report, request.recursive, request.is_upload)
    plan = await planner.plan(request.sources, request.destination)

    not_made = await destination.make_folders(plan.new_folders)
    for folder, why in not_made.items():
        if folder.parent not in not_made:
            report.cannot("make", destination.name(folder), why)

    def with_a_folder(items: list[Item]) -> list[Item]:
        # Also below one that was not made: the name may be a link's, where case does not count.
        return [each for each in items if not_made.keys().isdisjoint(each.target.parents)]

    files, links = (with_a_folder(it) if not_made else it for it in (plan.files, plan.links))
    report.total_files = len(files) + len(links)
    report.total_bytes = sum(file.status.size for file in files)
    changes = Changes(source, destination, report)
    carrier = (Upload if request.is_upload else Download)(local, vm, changes, report)
    await carrier.run(files)
    for _ in range(_MOST_READINGS - 1):
        if changes.changed:
            await carrier.run(await changes.settled())
    for file in changes.changed:
        changes.give_up(file)

    # Last, so that nothing is ever written through one.
    texts = await source.read_links([link.source for link in links])
    readable = [(link, text) for link, text in zip(links, texts, strict=True) if text]
    for link, text in zip(links, texts, strict=True):
        if not text:
            report.cannot("read", source.name(link.source), "It is no longer a link")
    failed = await destination.make_links(readable)
    for path, why in failed.items():
        report.cannot("write", destination.name(path), why)
    report.done_files += len(readable) - len(failed)
    await destination.set_times([each for each in plan.folders if each.target not in not_made])
