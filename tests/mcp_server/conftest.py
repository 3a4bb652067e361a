import pytest

from agentcore_tui import AsyncClient
from tests.api.conftest import server  # noqa: F401


@pytest.fixture
def owner(server):  # noqa: F811
    """The client of the person whose computer it is."""
    return AsyncClient(on_notice=lambda _: None)
