"""A shell's address as people paste it, and the command line that gives one."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from agentcore_tui.errors import UserError
from agentcore_tui.model import (
    Arn,
    Auth,
    Kind,
    SessionRecord,
    parse_arn,
    parse_qualifier,
    parse_region,
    parse_session_id,
    parse_shell_id,
)
from agentcore_tui.text import printable, trimmed
from agentcore_tui.workspace.request import Request

_OPTION = re.compile(r"(?:--|[–—]-?)(?P<name>[a-z][a-z-]*)(?:\s*=\s*|\s+)(?P<value>[^\s–—-]\S*)")
_TARGET_OPTION = re.compile(
    r"(?:--|[–—]-?)(?:(?P<kind>harness|runtime)(?:-id|-arn|-name)?|id|arn|name)(?![\w-])"
    r"(?:\s*=\s*|\s*)(?P<value>[^\s–—-]\S*)?"
)
_THEIR_COMMAND = re.compile(r"\b(?P<kind>harness|runtime)\s+shell\b")
_OUR_COMMAND = re.compile(r"\bagentcore-tui\s+(?:open|attach)\s+(?P<value>[^\s–—-]\S*)")


@dataclass(frozen=True)
class Unlisted:
    """A pasted command whose target only AWS can turn into an ARN."""

    name: str
    kind: Kind | None
    region: str | None
    profile: str | None
    request_for: Callable[[Arn], Request]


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


def read_pasted(text: str, known: list[Arn], default: Arn | None) -> Request | Unlisted:
    """Read a session id, an ARN, both, or a whole reattach command of ours or of AWS's CLI.

    `default` is only for text that names no target, and no other region or kind of target.
    """
    text = re.sub(r"[\\`^](?=\s|$)", " ", text)
    options = {match["name"]: trimmed(match["value"]) for match in _OPTION.finditer(text)}
    loose = [word for word in map(trimmed, _OPTION.sub(" ", text).split()) if word]
    if not loose and not options:
        raise UserError("Paste a session id, an ARN, or a reattach command.")
    name, kind = _named_target(text)
    name = name or next((word for word in loose if _names_a_target(word, known)), None)
    region = parse_region(options["region"]) if "region" in options else None
    if not options:
        others = [w.rstrip(",.;") for w in loose if w != name and not _names_a_target(w, known)]
        options = {"session-id": max(others, key=len)} if others else {}

    def fits(arn: Arn) -> bool:
        return kind in (None, arn.kind) and region in (None, arn.region)

    if name and name.startswith("arn:"):
        arn, qualifier = parse_arn(name.rstrip(",.;"))
        if region not in (None, arn.region):
            raise UserError(
                f"The ARN is in {arn.region} and --region says {region}. Give only one."
            )
        return _read_options(options, qualifier)(arn)
    request_for = _read_options(options, None)
    if name is None:
        if default is None or not fits(default):
            raise UserError(
                "Which target is it in? Paste its ARN too, or select it in the sidebar."
            )
        return request_for(default)
    matches = [arn for arn in known if name in (arn.name, arn.resource_id) and fits(arn)]
    if len(matches) > 1:
        raise UserError(f"'{printable(name)}' is not the name of one target. Paste its ARN.")
    # Under another profile the same name is another account's target.
    if matches and "profile" not in options:
        return request_for(matches[0])
    return Unlisted(name, kind, region, options.get("profile"), request_for)


def _named_target(text: str) -> tuple[str | None, Kind | None]:
    """The id, name or ARN that a command gives as its target, and the kind if it says."""
    option, ours = _TARGET_OPTION.search(text), _OUR_COMMAND.search(text)
    theirs = _THEIR_COMMAND.search(text)
    kind = (option and option["kind"]) or (theirs and theirs["kind"])
    name = trimmed(naming["value"] or "") if (naming := option or ours) else None
    if name == "":
        raise UserError("The command's target is missing. Paste the whole command.")
    return name, Kind(kind) if kind else None


def _read_options(options: dict[str, str], qualifier: str | None) -> Callable[[Arn], Request]:
    """Check the values now, so that a bad one is refused before any look-up."""
    session_id, shell_id, auth = map(options.get, ("session-id", "shell-id", "auth"))
    if auth and auth not in list(Auth):
        raise UserError(f"--auth must be one of {', '.join(Auth)}, not '{printable(auth)}'.")
    qualifier = options.get("qualifier", qualifier)
    return partial(
        Request,
        session_id=session_id and parse_session_id(session_id),
        shell_id=shell_id and parse_shell_id(shell_id),
        qualifier=qualifier and parse_qualifier(qualifier),
        auth=Auth(auth) if auth else None,
        profile=options.get("profile"),
    )


def _names_a_target(word: str, known: list[Arn]) -> bool:
    return word.startswith("arn:") or any(word in (arn.name, arn.resource_id) for arn in known)
