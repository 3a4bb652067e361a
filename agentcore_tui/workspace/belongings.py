"""What stopping and forgetting a session need to know of its carried files."""

from agentcore_tui.errors import CopyError
from agentcore_tui.model import SessionKey
from agentcore_tui.workspace.gateway import Gateway


class UncopiedError(CopyError):
    def __init__(self, label: str, argument: str, losses: list[str]) -> None:
        super().__init__(
            f"Session {label} was not stopped, since its last copy failed. {' '.join(losses)} "
            f"`agentcore-tui stop {argument} --force` stops it anyway."
        )
        self.losses = losses


class Belongings:
    """Knows of none. The server puts transfer/carry/ in its place."""

    def carried_folders(self, session: SessionKey) -> list[str]:
        return []

    def uncopied_folders(self, session: SessionKey) -> list[str]:
        """Return the carried folders that have no copy, since they are missing or empty."""
        return []

    def describe_copies(self, session: SessionKey) -> str | None:
        """Name the copies that this computer holds, if it has any."""
        return None

    async def make_last_copy(self, session: SessionKey, gateway: Gateway) -> list[str]:
        """Bring the copies up to date, and say what would still be lost with the VM."""
        return []

    async def delete(self, session: SessionKey) -> None:
        """Delete all that is stored for a session that has been forgotten."""
