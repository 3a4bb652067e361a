"""What `resume` makes of odd carried folders, and which copies outlast a removal."""

import contextlib

import pytest

from agentcore_tui.errors import UserError
from agentcore_tui.transfer.carry.store import Entry, Folder, Store
from tests.transfer.folders import home_of


async def test_resume_makes_an_empty_folder_again(dev, client, service):
    (dev.home / "work/app").mkdir(parents=True)
    session = await client.session("dev")
    await session.carry("work/app")
    await session.stop()
    resumed = await session.resume(yes=True)
    assert (home_of(service, session.id) / "work/app").is_dir()
    assert resumed.folders == ["~/work/app"]


async def test_a_folder_whose_files_were_never_copied_is_not_said_to_be_back(
    dev, client, monkeypatch
):
    def full_disk(*_):
        raise UserError("No space left on device.")

    monkeypatch.setattr(Store, "add_copy", full_disk)
    (dev.home / "app").mkdir()
    (dev.home / "app/work").write_text("work")
    session = await client.session("dev")
    with contextlib.suppress(UserError):
        await session.carry("app")
    await session.stop(force=True)
    assert (await session.resume(yes=True)).folders == []


def copies_after(path, sizes):
    """Copy a folder that has so many files each minute, and return the sizes of those kept."""
    before = 0
    for minute, size in enumerate(sizes):
        store = Store(path)
        store.held()
        entries = {str(number): Entry(0o100644, 1, 0, "digest") for number in range(size)}
        folder = store.folders.setdefault("app", Folder())
        store.add_copy(folder, entries, max(before - size, 0), minute * 60)
        before = size
    return [copy.files for copy in Store(path).folders["app"].copies]


@pytest.mark.parametrize(
    ("sizes", "kept"),
    [
        ([100, 97, 1, 2, 3], [3, 2, 97, 100]),
        ([100, 96, 92, 88, 89, 90], [90, 89, 100]),
        ([100, 88, 76, 64, 52, 40, 28, 16, 17], [17, 16, 28, 64, 76, 88, 100]),
        ([60, 52, 52, 44, 44, 36, 36, 37], [37, 36, 60]),
        ([100, 99, 98, 101, 102], [102, 101]),
        ([100, *[99] * 13], [99, 99]),
    ],
    ids=["caught as it begins", "slow", "long", "among edits", "only a few files", "over"],
)
def test_the_whole_copy_from_before_a_removal_is_kept(tmp_path, sizes, kept):
    assert copies_after(tmp_path, sizes) == kept
