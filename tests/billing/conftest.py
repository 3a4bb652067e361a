import pytest

from agentcore_tui.config import Config


@pytest.fixture
async def desk(new_desk):
    """The app with the default config, which keeps sessions awake."""
    desk = new_desk(config=Config())
    await desk.ready()
    return desk
