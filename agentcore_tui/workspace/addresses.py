"""The ways that people name a shell, and the command line that names one back."""

import re
import shlex

from agentcore_tui.model import (
    Arn,
    Auth,
    SessionKey,
    SessionRecord,
    ShellKey,
    UserError,
    parse_arn,
    parse_qualifier,
    parse_session_id,
    parse_shell_id,
)
from agentcore_tui.text import printable, trimmed
from agentcore_tui.workspace.ledger import Ledger
from agentcore_tui.workspace.opening import Request

_OPTION = re.compile(r"(?:--|[–—]-?)(?P<name>[a-z][a-z-]*)(?:\s*=\s*|\s+)(?P<value>[^\s–—-]\S*)")
_TARGET_OPTIONS = ("runtime", "harness")


def open_command(session: SessionRecord, shell_id: str) -> str:
    """A command, free of secrets, that reaches this shell from any machine."""
    words = ["agentcore-tui", "open", str(session.key.arn)]
    words += ["--session-id", session.key.session_id, "--shell-id", shell_id]
    if session.qualifier:
        words += ["--qualifier", session.qualifier]
    if session.auth not in (None, Auth.SIGV4):
        words += ["--auth", str(session.auth)]
    if session.profile not in (None, "default"):
        words += ["--profile", str(session.profile)]
    return shlex.join(words)


def read_pasted(text: str, known: list[Arn], default: Arn | None) -> Request:
    """Read a session id, an ARN, both, or a whole reattach command of ours or of AWS's CLI."""
    text = re.sub(r"[\\`^](?=\s|$)", " ", text)
    options = {match["name"]: trimmed(match["value"]) for match in _OPTION.finditer(text)}
    loose = [word for word in map(trimmed, _OPTION.sub(" ", text).split()) if word]
    named = [options[name] for name in _TARGET_OPTIONS if name in options]
    arn, qualifier = _find_target(named + loose, known, must_find=bool(named)) or (default, None)

    session_id = options.get("session-id")
    if session_id is None and not options:
        others = [word.rstrip(",.;") for word in loose if not _names_a_target(word, known)]
        session_id = max(others, key=len, default=None)
    if not session_id and not loose and not options:
        raise UserError("Paste a session id, an ARN, or a reattach command.")
    session_id = session_id and parse_session_id(session_id)
    if arn is None:
        raise UserError("Which target is it in? Paste its ARN too, or select it in the sidebar.")
    qualifier = options.get("qualifier", qualifier)
    shell_id, auth = options.get("shell-id"), options.get("auth")
    if auth and auth not in list(Auth):
        raise UserError(f"--auth must be one of {', '.join(Auth)}, not '{printable(auth)}'.")
    return Request(
        arn,
        session_id,
        shell_id and parse_shell_id(shell_id),
        qualifier and parse_qualifier(qualifier),
        Auth(auth) if auth else None,
        options.get("profile"),
    )


def _names_a_target(word: str, known: list[Arn]) -> bool:
    return word.startswith("arn:") or any(word in (arn.name, arn.resource_id) for arn in known)


def _find_target(
    words: list[str], known: list[Arn], *, must_find: bool
) -> tuple[Arn, str | None] | None:
    for word in words:
        if word.startswith("arn:"):
            return parse_arn(word.rstrip(",.;"))
        matches = [arn for arn in known if word in (arn.name, arn.resource_id)]
        if len(matches) == 1:
            return matches[0], None
        if matches or must_find:
            raise UserError(f"'{printable(word)}' is not the name of one target. Paste its ARN.")
    return None


def find_shells(ledger: Ledger, text: str) -> list[ShellKey]:
    """By id, name or `SESSION/NAME`. Shells that have finished count only if no other matches."""
    wanted = trimmed(text)
    matches = []
    for shell in ledger.shells.values():
        session = ledger.sessions[shell.key.session]
        names = {shell.key.shell_id, shell.label}
        prefixes = (session.label, session.key.session_id)
        if wanted in names | {f"{prefix}/{name}" for prefix in prefixes for name in names}:
            matches.append(shell)
    return [shell.key for shell in [s for s in matches if s.state.holds_slot] or matches]


def find_sessions(ledger: Ledger, text: str) -> list[SessionKey]:
    wanted = trimmed(text)
    return [
        key for key, session in ledger.sessions.items() if wanted in (key.session_id, session.label)
    ]


def shortest_name(ledger: Ledger, key: ShellKey) -> str:
    """The handiest name that `find_shells` takes to mean only this shell."""
    shell, session = ledger.shells[key], ledger.sessions[key.session]
    exact = f"{key.session.session_id}/{key.shell_id}"
    # An automatic name soon belongs to a shell of another session as well.
    names = [shell.name, f"{session.label}/{shell.label}", key.shell_id]
    return next((name for name in names if name and find_shells(ledger, name) == [key]), exact)
