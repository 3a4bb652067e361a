"""The bearer token of a target with a JWT authorizer. It stays in memory."""

import asyncio
import base64
import json
import re

from agentcore_tui.aws.auth import TOKEN_VARIABLE
from agentcore_tui.aws.auth.login_program import LoginProgram, Notify
from agentcore_tui.aws.auth.secret_source import AskSecret, Expiry, SecretSource
from agentcore_tui.background import off_loop
from agentcore_tui.clock import Clock
from agentcore_tui.environment import Environment
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.text import trimmed

# The service refuses a token in its last minute, and its clock may be ahead of ours.
_RENEW_AHEAD_SECONDS = 120


class TokenSource(SecretSource[str]):
    def __init__(
        self,
        target_name: str,
        command: str | None,
        environment: Environment,
        clock: Clock,
        ask: AskSecret,
        notify: Notify,
    ) -> None:
        super().__init__(clock)
        self._target_name = target_name
        self._command = command
        self._ask = ask
        self._token = (
            None if command else environment.variables.get(TOKEN_VARIABLE, "").strip() or None
        )
        self._was_refused = False
        self.program = LoginProgram(f"the token command for {target_name}", environment, notify)

    @property
    def is_configured(self) -> bool:
        return bool(self._command or self._token)

    @property
    def given_token(self) -> str | None:
        """The present one, unless a command can print it again."""
        return None if self._command else self._token

    @property
    def advice(self) -> str:
        if self._command:
            return "Check that the token command prints a current token for this target."
        return f"Get a new one, and give it when asked, in {TOKEN_VARIABLE} or by --token-command."

    @property
    def expiry(self) -> Expiry | None:
        """When the token expires, if nothing will replace it by itself."""
        ends = self._expires_at
        return None if self._command or ends is None else Expiry(ends, renews_itself=False)

    @property
    def _expires_at(self) -> int | None:
        """The `exp` claim, unverified."""
        try:
            payload = (self._token or "").split(".")[1]
            return int(json.loads(base64.urlsafe_b64decode(payload + "=="))["exp"])
        except (ValueError, LookupError, TypeError, OverflowError):
            return None

    async def _fetch(self) -> str:
        ends = self._expires_at
        if self._command and ends is not None and ends - self._clock.now() < _RENEW_AHEAD_SECONDS:
            self._token = None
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
        loop = asyncio.get_running_loop()
        try:
            result = await off_loop(self.program.run, ["/bin/sh", "-c", command], loop)
        except OSError as error:
            raise self._failure("The token command did not finish.", str(error)) from None
        if result.returncode:
            summary = f"The token command failed with status {result.returncode}."
            raise self._failure(summary, result.stderr.decode()[-300:])
        return result.stdout.decode(errors="replace")

    async def _prompt(self) -> str:
        reason = (
            "The service refused the last token."
            if self._was_refused
            else f"{self._target_name} takes a bearer token."
        )
        explanation = f"{reason} Paste one; it is kept in memory only."
        if token := await self._ask("Bearer token", explanation):
            return token
        raise FailureError(Failure(Cause.CANCELLED, Recovery.NONE, reason, self.advice))

    def _failure(self, summary: str, detail: str = "") -> FailureError:
        return FailureError(
            Failure(Cause.TOKEN, Recovery.NEW_CREDENTIALS, summary, self.advice, detail)
        )
