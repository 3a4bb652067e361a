"""A session manager for Amazon Bedrock AgentCore's interactive shells, and its Python API.

    with Client() as client:
        shell = client.new_shell("support_agent", name="ci")
        print(shell.run("uname -a").stdout)
        shell.session.stop()

docs/python.md is the manual. The exceptions are in `agentcore_tui.errors`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from agentcore_tui import errors as errors
from agentcore_tui.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from agentcore_tui.api.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Load the API when it is first used. The server and the command start sooner without."""
        if name[0].isupper() or name == "__all__":
            return getattr(import_module("agentcore_tui.api.public"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
