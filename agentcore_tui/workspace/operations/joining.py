"""Joining a session from pasted text, whose target may have to be looked up first."""

from functools import partial

from agentcore_tui.model import Arn, Notice, SessionKey
from agentcore_tui.roster import Roster
from agentcore_tui.text import printable
from agentcore_tui.workspace.addresses import Unlisted, read_pasted
from agentcore_tui.workspace.directory import Directory
from agentcore_tui.workspace.operations.opening import Opening
from agentcore_tui.workspace.outcomes import Confirm, Option, Outcome, Pending
from agentcore_tui.workspace.request import Request


class Joining:
    def __init__(self, roster: Roster, directory: Directory, opening: Opening) -> None:
        self._roster = roster
        self._directory = directory
        self._opening = opening

    def join_pasted(self, text: str, default: Arn | None) -> Outcome:
        """Open the shell that `text` names. Unreadable text raises UserError at once."""
        known = {target.arn for target in self._directory.targets}
        known |= {arn for arn in self._roster.targets if arn.resource_id in text}
        pasted = read_pasted(text, list(known), default)
        if not isinstance(pasted, Unlisted):
            return self.join(pasted)
        notice = Notice(f"Looking up {printable(pasted.name)}…")
        return Pending(partial(self._look_up_and_join, pasted), notice)

    async def _look_up_and_join(self, pasted: Unlisted) -> Outcome:
        arn = await self._directory.look_up(pasted.name, pasted.kind, pasted.region, pasted.profile)
        return self.join(pasted.request_for(arn))

    def join(self, request: Request) -> Outcome:
        join = partial(self._opening.open_request, request)
        if SessionKey(request.arn, request.session_id or "") in self._roster.sessions:
            return join()
        body = [f"With no session id, this starts a new billed VM of {request.arn.name}."]
        if request.session_id:
            body = [
                f"This machine does not know session {request.session_id} of {request.arn.name}.",
                "If the service does not know it either, joining starts a new billed VM.",
            ]
        if request.session_id and request.shell_id:
            body.append(f"Whoever holds shell {request.shell_id} will be disconnected.")
        return Confirm("Join this session?", body, Option("Join", join))
