"""This run's keys and bearer token, and who a request proves itself to be."""

import base64
import json
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from aiohttp import web

from agentcore_tui.local import errors, sigv4
from agentcore_tui.local.errors import ServiceError
from agentcore_tui.local.settings import Settings

Method = Literal["sigv4", "presigned", "bearer"]

BEARER_SUBPROTOCOL = "base64UrlBearerAuthorization"
COMMAND_SUBPROTOCOL = "v1.command.agentcore.aws.dev"

_LONGEST_ENCODED_TOKEN = 4096
_LEAST_TOKEN_SECONDS = 60


@dataclass(repr=False)
class Key:
    id: str
    secret: str
    session_token: str
    expired: bool = False


class Authority:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keys: dict[str, Key] = {}
        self.main_key = self.issue_key(temporary=False)
        self.bearer_token = _new_token()
        self._jwt_expiries: dict[str, int] = {}

    def now(self) -> float:
        """Return the real time, since that is what clients sign with."""
        return time.time() + self._settings.clock_skew_seconds

    def issue_key(self, *, temporary: bool) -> Key:
        key_id = f"LOCAL{secrets.token_hex(8).upper()}"
        key = Key(key_id, secrets.token_hex(20), _new_token() if temporary else "")
        self._keys[key_id] = key
        return key

    def expire_key(self, key_id: str) -> None:
        self._keys[key_id].expired = True

    def rotate_token(self) -> str:
        self.bearer_token = _new_token()
        return self.bearer_token

    def issue_jwt(self, seconds: float) -> str:
        """Issue a token with a random signature, since only tokens issued here are accepted."""
        expires_at = int(self.now() + seconds)
        parts = (json.dumps(part).encode() for part in ({"typ": "JWT"}, {"exp": expires_at}))
        encoded = [base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts]
        token = ".".join([*encoded, secrets.token_urlsafe(32)])
        self._jwt_expiries[token] = expires_at
        return token

    def _check_token(self, token: str) -> None:
        if sigv4.same_secret(token, self.bearer_token):
            return
        left = self._jwt_expiries.get(token, 0) - self.now()
        if left <= 0:
            raise errors.unauthorized("The bearer token is wrong or has expired.")
        if left < _LEAST_TOKEN_SECONDS:
            raise errors.access_denied(
                "OAuth authorization failed: Ineffectual token, with under a minute left."
            )

    async def authenticate(self, request: web.Request, *, takes_jwt: bool) -> Method:
        method = await self._identify(request)
        if method is None and takes_jwt:
            raise errors.unauthorized("This target needs a bearer token.")
        if method is None:
            raise ServiceError(
                403, "MissingAuthenticationTokenException", "The request is not signed."
            )
        return method

    async def _identify(self, request: web.Request) -> Method | None:
        if (token := _offered_token(request)) is not None:
            self._check_token(token)
            if COMMAND_SUBPROTOCOL in offered_subprotocols(request):
                raise errors.invalid(f"{COMMAND_SUBPROTOCOL} cannot go with a bearer token.")
            return "bearer"
        if "Authorization" not in request.headers and "X-Amz-Signature" not in request.query:
            return None
        claim = sigv4.read_claim(request)
        key = self._keys.get(claim.key_id)
        if key is None or not sigv4.same_secret(claim.session_token, key.session_token):
            raise ServiceError(
                403, "UnrecognizedClientException", "The access key or its token is not known."
            )
        sigv4.verify(request, await request.read(), claim, key.secret, self.now())
        if key.expired:
            raise ServiceError(403, "ExpiredTokenException", "The security token has expired.")
        return "sigv4" if claim.presigned_seconds is None else "presigned"


def offered_subprotocols(request: web.Request) -> list[str]:
    listed = ",".join(request.headers.getall("Sec-WebSocket-Protocol", []))
    return [name.strip() for name in listed.split(",") if name.strip()]


def _new_token() -> str:
    return f"local-{secrets.token_urlsafe(32)}"


def _offered_token(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    offered = offered_subprotocols(request)
    for subprotocol in offered:
        name, dot, encoded = subprotocol.partition(".")
        if name == BEARER_SUBPROTOCOL and dot:
            if BEARER_SUBPROTOCOL not in offered:
                raise errors.invalid(f"The {BEARER_SUBPROTOCOL} subprotocol must be offered too.")
            return _decode_token(encoded)
    return None


def _decode_token(encoded: str) -> str:
    if len(encoded) > _LONGEST_ENCODED_TOKEN:
        raise errors.invalid(f"The encoded token is over {_LONGEST_ENCODED_TOKEN} characters.")
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), b"-_", validate=True).decode()
    except ValueError:
        raise errors.unauthorized("The bearer token is not base64url.") from None
