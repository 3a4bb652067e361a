"""Telling which of `cp`'s paths are in a VM."""

from collections.abc import Sequence

from agentcore_tui.cli import lookup
from agentcore_tui.model import SessionKey, UserError
from agentcore_tui.roster import Roster
from agentcore_tui.roster.names import find_sessions
from agentcore_tui.text import printable
from agentcore_tui.transfer.files.copying import CopyRequest


def read(
    roster: Roster, paths: Sequence[str], *, recursive: bool
) -> tuple[SessionKey, CopyRequest]:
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
    return session, CopyRequest(texts, destination, to_session is not None, recursive)


def _split(roster: Roster, text: str) -> tuple[SessionKey | None, str]:
    """A session's name or id may itself hold a colon."""
    if not text:
        raise UserError("One of the paths is empty. Use . for the present folder.")
    if text.startswith(("/", "./", "../")):
        return None, text
    for at in (at for at, character in enumerate(text) if character == ":"):
        if matches := find_sessions(roster, text[:at]):
            return lookup.the_only(roster, matches, "session", text[:at]), text[at + 1 :]
    name, colon, _ = text.partition(":")
    if name and colon and "/" not in name:
        raise UserError(
            f"The roster has no session called '{printable(name)}'. `agentcore-tui sessions` "
            f"lists them. For a file on this computer, write ./{printable(text)}."
        )
    return None, text
