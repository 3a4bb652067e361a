"""What `ls --json` learns from a running server."""

from agentcore_tui.control import places
from agentcore_tui.control.places import ServerFiles


async def test_the_folder_comes_from_the_server_and_is_null_without_one(dev, cli, listed):
    await cli("run", "dev", "--", "cd /usr; false")
    assert [(shell["cwd"], shell["last_status"]) for shell in await listed()] == [("/usr", 1)]
    await cli("server", "stop")
    (shell,) = await listed()
    assert (shell["command"], shell["cwd"], shell["last_status"]) == (None, None, None)
    assert ServerFiles(places.state_folder()).server_pid() is None
