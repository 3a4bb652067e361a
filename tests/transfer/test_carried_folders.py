"""What `resume` makes of odd carried folders."""

from tests.transfer.folders import home_of


async def test_resume_makes_an_empty_folder_again(dev, client, service):
    (dev.home / "work/app").mkdir(parents=True)
    session = await client.session("dev")
    await session.carry("work/app")
    await session.stop()
    resumed = await session.resume(yes=True)
    assert (home_of(service, session.id) / "work/app").is_dir()
    assert resumed.folders == ["~/work/app"]
