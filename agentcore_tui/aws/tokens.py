"""The bearer token of a target with a JWT authorizer. It stays in memory."""

import base64
import json
import os
import re
import subprocess

from agentcore_tui.aws.identity import Expiry
from agentcore_tui.aws.secret_source import AskSecret, SecretSource
from agentcore_tui.background import off_loop
from agentcore_tui.clock import Clock
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.text import trimmed

TOKEN_VARIABLE = "AGENTCORE_TUI_BEARER_TOKEN"
_COMMAND_SECONDS = 120


class TokenSource(SecretSource[str]):
    def __init__(
        self, target_name: str, command: str | None, clock: Clock, ask: AskSecret | None
    ) -> None:
        super().__init__(clock)
        self._target_name = target_name
        self._command = command
        self._ask = ask
        self._token = None if command else os.environ.get(TOKEN_VARIABLE, "").strip() or None
        self._was_refused = False

    @property
    def is_configured(self) -> bool:
        return bool(self._command or self._token)

    @property
    def advice(self) -> str:
        if self._command:
            return "Check that the token command prints a current token for this target."
        return f"Get a new one, and give it when asked, in {TOKEN_VARIABLE} or by --token-command."

    @property
    def expiry(self) -> Expiry | None:
        """The `exp` claim, unverified, of a token that nothing will replace by itself."""
        if self._command or not self._token:
            return None
        try:
            claims = json.loads(base64.urlsafe_b64decode(self._token.split(".")[1] + "=="))
            return Expiry(float(claims["exp"]), renews_itself=False)
        except (ValueError, LookupError, TypeError):
            return None

    async def _fetch(self) -> str:
        given = self._token or await (self._run(self._command) if self._command else self._prompt())
        self._token = None
        token = re.sub(r"(?i)^(authorization:\s*)?bearer\s+", "", trimmed(given))
        if not self._command:
            token = "".join(token.split())  # A long token is often copied with its line breaks.
        if not re.fullmatch(r"[!-~]+", token):
            raise self._failure("The bearer token is empty, or holds more than a token.")
        self._token = token
        return token

    def _drop(self, secret: str) -> None:
        if secret == self._token:
            self._token, self._was_refused = None, True

    async def _run(self, command: str) -> str:
        try:
            result = await off_loop(
                lambda: subprocess.run(
                    command,
                    shell=True,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    errors="replace",
                    timeout=_COMMAND_SECONDS,
                    start_new_session=True,
                )
            )
        except subprocess.TimeoutExpired:
            raise self._failure(f"The token command ran for over {_COMMAND_SECONDS} s.") from None
        if result.returncode:
            summary = f"The token command failed with status {result.returncode}."
            raise self._failure(summary, result.stderr.strip()[-300:])
        return result.stdout

    async def _prompt(self) -> str:
        reason = (
            "The service refused the last token."
            if self._was_refused
            else f"{self._target_name} takes a bearer token."
        )
        explanation = f"{reason} Paste one; it is kept in memory only."
        if self._ask and (token := await self._ask("Bearer token", explanation)):
            return token
        raise FailureError(Failure(Cause.CANCELLED, Recovery.NONE, reason, self.advice))

    def _failure(self, summary: str, detail: str = "") -> FailureError:
        return FailureError(
            Failure(Cause.TOKEN, Recovery.NEW_CREDENTIALS, summary, self.advice, detail)
        )
