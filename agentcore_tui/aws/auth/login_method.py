"""How the user logs in to a profile, which the last of its source profiles decides."""

import hashlib
import os
import shlex
from dataclasses import dataclass
from typing import Any

from botocore.session import Session

_SOURCE_VARIABLES = "HOME", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"


@dataclass(frozen=True)
class LoginMethod:
    advice: str
    """How to get new credentials."""
    asks_for_mfa: bool = False


def login_method(session: Session, *, reads_environment: bool) -> LoginMethod:
    if reads_environment and os.environ.get("AWS_ACCESS_KEY_ID"):
        return LoginMethod(
            "They are exported keys: export new ones, and run any agentcore-tui command there."
        )
    lineage = _lineage(session)
    source, settings = [*lineage.items()][-1]
    option = f"--profile {shlex.quote(source)}"
    token_file = settings.get("web_identity_token_file")
    if reads_environment and len(lineage) == 1:
        token_file = os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE", token_file)
    has_keys = "aws_access_key_id" in settings
    asks_for_mfa = any({"role_arn", "mfa_serial"} <= role.keys() for role in lineage.values())
    # In the order in which botocore tries them.
    if token_file:
        advice = f"Check that {token_file} holds a current token that the role trusts."
    elif "sso_role_name" in settings:
        advice = f"Run `aws sso login {option}`."
    elif "login_session" in settings and not has_keys:
        advice = f"Run `aws login {option}`."
    elif "credential_process" in settings and not has_keys:
        advice = f"Run the credential_process of profile {source} in a terminal, and log in there."
    elif asks_for_mfa:
        return LoginMethod("Enter a new MFA code when asked.", asks_for_mfa)
    elif has_keys:
        advice = f"Run `aws sso login {option}`, or put new keys in the credentials file."
    else:
        advice = "Check the role that this machine or container runs as."
    if asks_for_mfa:
        advice += " Then enter an MFA code when asked."
    return LoginMethod(advice, asks_for_mfa)


def _lineage(session: Session) -> dict[str, dict[str, Any]]:
    lineage: dict[str, dict[str, Any]] = {}
    name = session.profile or "default"
    while name not in lineage:
        settings = lineage[name] = session.full_config["profiles"].get(name, {})
        if "role_arn" in settings:
            name = settings.get("source_profile", name)
    return lineage


def settings_digest(session: Session) -> str:
    """Digest all that a profile's keys come from: its settings, its sources', and the exports."""
    exports = sorted(item for item in os.environ.items() if item[0] in _SOURCE_VARIABLES)
    return hashlib.sha256(repr((_lineage(session), exports)).encode()).hexdigest()
