"""Checking Signature Version 4, with no code in common with any client."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote, unquote_to_bytes

from aiohttp import web

from agentcore_tui.local.errors import ServiceError
from agentcore_tui.local.frames import SESSION_HEADER
from agentcore_tui.local.targets import REGION

ALGORITHM = "AWS4-HMAC-SHA256"
ALLOWED_SKEW_SECONDS = 300
LONGEST_PRESIGNED_SECONDS = 300

_TIME_FORMAT = "%Y%m%dT%H%M%SZ"


@dataclass(frozen=True, repr=False)
class Claim:
    """What a request says about its own signature."""

    key_id: str
    scope: str
    signed_headers: tuple[str, ...]
    signature: str
    timestamp: str
    session_token: str
    presigned_seconds: int | None


def read_claim(request: web.Request) -> Claim:
    if "Authorization" not in request.headers:
        parts = {name.removeprefix("X-Amz-"): value for name, value in request.query.items()}
        return _claim(parts, presigned=True)
    algorithm, _, listed = request.headers["Authorization"].partition(" ")
    parts = dict(re.findall(r"(\w+)=([^,\s]*)", listed))
    parts["Algorithm"] = algorithm
    parts["Date"] = request.headers.get("X-Amz-Date", "")
    parts["Security-Token"] = request.headers.get("X-Amz-Security-Token", "")
    return _claim(parts, presigned=False)


def verify(request: web.Request, body: bytes, claim: Claim, secret: str, now: float) -> None:
    _check_scope(claim, request)
    _check_freshness(claim, now)
    for header in ("Host", SESSION_HEADER):
        if header in request.headers and header.lower() not in claim.signed_headers:
            raise _incomplete(f"The {header} header must be signed.")
    key = f"AWS4{secret}".encode()
    for part in claim.scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    request_hash = hashlib.sha256(_raw(_canonical_request(request, body, claim))).hexdigest()
    signed_text = "\n".join([ALGORITHM, claim.timestamp, claim.scope, request_hash])
    if not same_secret(claim.signature, hmac.digest(key, signed_text.encode(), "sha256").hex()):
        raise _rejected("The signature does not match this request and the key's secret.")


def same_secret(offered: str, expected: str) -> bool:
    return hmac.compare_digest(_raw(offered), _raw(expected))


def _claim(parts: Mapping[str, str], *, presigned: bool) -> Claim:
    if parts.get("Algorithm") != ALGORITHM:
        raise _incomplete(f"The signing algorithm must be {ALGORITHM}.")
    for name in ("Credential", "SignedHeaders", "Signature", "Date"):
        if not parts.get(name):
            raise _incomplete(f"The signature lacks its {name}.")
    key_id, _, scope = parts["Credential"].partition("/")
    return Claim(
        key_id=key_id,
        scope=scope,
        signed_headers=tuple(parts["SignedHeaders"].split(";")),
        signature=parts["Signature"],
        timestamp=parts["Date"],
        session_token=parts.get("Security-Token", ""),
        presigned_seconds=_presigned_seconds(parts.get("Expires", "")) if presigned else None,
    )


def _presigned_seconds(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text) or not 1 <= int(text) <= LONGEST_PRESIGNED_SECONDS:
        raise _incomplete(f"X-Amz-Expires must be from 1 to {LONGEST_PRESIGNED_SECONDS}.")
    return int(text)


def _check_scope(claim: Claim, request: web.Request) -> None:
    service = "logs" if "X-Amz-Target" in request.headers else "bedrock-agentcore"
    expected = f"{claim.timestamp[:8]}/{REGION}/{service}/aws4_request"
    if claim.scope != expected:
        raise _rejected(f"The credential is scoped to {claim.scope}; it must be {expected}.")


def _check_freshness(claim: Claim, now: float) -> None:
    try:
        signed_at = datetime.strptime(claim.timestamp, _TIME_FORMAT).replace(tzinfo=UTC).timestamp()
    except ValueError:
        raise _incomplete("X-Amz-Date must look like 20260701T090000Z.") from None
    valid_for = claim.presigned_seconds or ALLOWED_SKEW_SECONDS
    # Clients recognise clock trouble by these opening words.
    if signed_at < now - valid_for:
        raise _rejected(
            f"Signature expired: {claim.timestamp} is now earlier than "
            f"{_stamp(now - valid_for)} ({_stamp(now)} - {_span(valid_for)})"
        )
    if signed_at > now + ALLOWED_SKEW_SECONDS:
        raise _rejected(
            f"Signature not yet current: {claim.timestamp} is still later than "
            f"{_stamp(now + ALLOWED_SKEW_SECONDS)} ({_stamp(now)} + {_span(ALLOWED_SKEW_SECONDS)})"
        )


def _canonical_request(request: web.Request, body: bytes, claim: Claim) -> str:
    path, _, query = request.raw_path.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    parameters = sorted(
        (_reencode(name), _reencode(value)) for name, _, value in pairs if name != "X-Amz-Signature"
    )
    headers = "".join(f"{name}:{_header_value(request, name)}\n" for name in claim.signed_headers)
    return "\n".join(
        [
            request.method,
            # The path arrives encoded once, and is signed encoded twice.
            quote(_raw(path)),
            "&".join(f"{name}={value}" for name, value in parameters),
            headers,
            ";".join(claim.signed_headers),
            hashlib.sha256(body).hexdigest(),
        ]
    )


def _header_value(request: web.Request, name: str) -> str:
    return ",".join(" ".join(value.split()) for value in request.headers.getall(name, []))


def _reencode(text: str) -> str:
    return quote(unquote_to_bytes(_raw(text.replace("+", " "))), safe="")


def _raw(text: str) -> bytes:
    """The bytes that were on the wire, which need not be UTF-8."""
    return text.encode(errors="surrogateescape")


def _stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(_TIME_FORMAT)


def _span(seconds: int) -> str:
    return f"{seconds} sec." if seconds % 60 else f"{seconds // 60} min."


def _incomplete(message: str) -> ServiceError:
    return ServiceError(403, "IncompleteSignatureException", message)


def _rejected(message: str) -> ServiceError:
    return ServiceError(403, "InvalidSignatureException", message)
