"""Telling which of `cp`'s paths are in a VM."""

from agentcore_tui.control import describing, requests
from agentcore_tui.errors import NotFoundError, UserError
from agentcore_tui.model import SessionKey
from agentcore_tui.roster import Roster
from agentcore_tui.roster.names import find_sessions
from agentcore_tui.server.requests import lookup
from agentcore_tui.text import printable
from agentcore_tui.transfer.copying import CopyRequest


def read(roster: Roster, request: requests.Copy) -> tuple[SessionKey, CopyRequest]:
    if not request.sources:
        raise UserError("Give at least one source.")
    paths = [*request.sources, request.destination]
    *sources, (to_session, destination) = (_split(roster, path) for path in paths)
    from_sessions = {session for session, _ in sources}
    if len(from_sessions) > 1:
        raise UserError("The sources must all be on this computer, or all in one session.")
    (from_session,) = from_sessions
    if from_session and to_session:
        raise UserError("Both sides are in a session. Copy to this computer first, and then on.")
    if not (session := from_session or to_session):
        raise UserError(
            "Neither side is in a session. Write one as SESSION:PATH, or as SESSION: for its home."
        )
    texts = [text for _, text in sources]
    return session, CopyRequest(texts, destination, to_session is not None, request.recursive)


def _split(roster: Roster, path: requests.CopyPath) -> tuple[SessionKey | None, str]:
    """Return the session that a path is in, and the path there. A name may itself hold a colon."""
    text = path.text
    if path.session:
        return describing.session_key(path.session), text
    if not text:
        raise UserError("One of the paths is empty. Use . for the present folder.")
    if path.is_local or text.startswith(("/", "./", "../")):
        return None, text
    for at in (at for at, character in enumerate(text) if character == ":"):
        if matches := find_sessions(roster, text[:at]):
            return lookup.the_only(roster, matches, "session", text[:at]), text[at + 1 :]
    name, colon, _ = text.partition(":")
    if name and colon and "/" not in name:
        raise NotFoundError(
            f"The roster has no session called '{printable(name)}'. `agentcore-tui sessions` "
            f"lists them. For a file on this computer, write ./{printable(text)}."
        )
    return None, text
