"""Carrying a plan out: folders first, then files, and links last."""

from collections.abc import Awaitable, Callable, Sequence

from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.plan import Plan
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.files.side import Item, Side

Move = Callable[[Sequence[Item]], Awaitable[None]]

_MOST_READINGS = 3


async def carry_out(
    plan: Plan, source: Side, destination: Side, move: Move, changes: Changes, report: CopyReport
) -> list[Item]:
    """Return the folders and links that were made. What cannot be done is noted in `report`."""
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
    await move(files)
    for _ in range(_MOST_READINGS - 1):
        if changes.changed:
            await move(await changes.settled())
    for file in changes.changed:
        changes.give_up(file)
    # Last, so that nothing is ever written through one.
    made = await _make_links(links, source, destination, report)
    await destination.set_times([each for each in plan.folders if each.target not in not_made])
    return [*(each for each in plan.new_folders if each.target not in not_made), *made]


async def _make_links(
    links: list[Item], source: Side, destination: Side, report: CopyReport
) -> list[Item]:
    texts = await source.read_links([link.source for link in links])
    readable = [(link, text) for link, text in zip(links, texts, strict=True) if text]
    for link, text in zip(links, texts, strict=True):
        if not text:
            report.cannot("read", source.name(link.source), "It is no longer a link")
    failed = await destination.make_links(readable)
    for path, why in failed.items():
        report.cannot("write", destination.name(path), why)
    report.done_files += len(readable) - len(failed)
    return [link for link, _ in readable if link.target not in failed]
