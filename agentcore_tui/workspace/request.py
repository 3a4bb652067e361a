"""A shell as the user names it."""

from dataclasses import dataclass

from agentcore_tui.model import Arn, Auth


@dataclass(frozen=True)
class Request:
    """Which shell to open. Ids left out are generated."""

    arn: Arn
    session_id: str | None = None
    shell_id: str | None = None
    qualifier: str | None = None
    auth: Auth | None = None
    profile: str | None = None
    """Only one that the user named for this request."""
