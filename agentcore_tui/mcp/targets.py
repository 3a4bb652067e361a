"""The targets whose VMs a coding agent may start."""

from collections.abc import Sequence

from agentcore_tui.api.client import AsyncClient, PartlyListedError
from agentcore_tui.control.replies import TargetInfo
from agentcore_tui.errors import AmbiguousNameError, NotFoundError
from agentcore_tui.text import printable


class Targets:
    def __init__(self, client: AsyncClient, allowed: Sequence[str]) -> None:
        self._client = client
        self._allowed = set(allowed)

    async def listed(self) -> list[TargetInfo]:
        try:
            targets = await self._client.targets()
        except PartlyListedError as error:
            targets = error.targets
        return [each for each in targets if self._allows(each.name, each.arn)]

    async def arn_of(self, text: str) -> str:
        """Return a target's ARN. The API would take a bare name for anybody's session too."""
        if text.startswith("arn:") and self._allows(text):
            return text
        arns = [each.arn for each in await self.listed() if text in (each.name, each.arn)]
        if len(arns) > 1:
            raise AmbiguousNameError(f"Several targets have that name. Give {' or '.join(arns)}.")
        if not arns:
            raise NotFoundError(
                f"No target or session within reach is called '{printable(text)}'. "
                "See list_targets and list_sessions."
            )
        return arns[0]

    def _allows(self, *names: str) -> bool:
        return not self._allowed or not self._allowed.isdisjoint(names)
