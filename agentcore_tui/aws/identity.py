"""The AWS credentials of one profile."""

import asyncio
import shlex
from dataclasses import dataclass, replace
from typing import Any

from botocore import exceptions as errors
from botocore.credentials import Credentials, ReadOnlyCredentials

from agentcore_tui.aws import profiles
from agentcore_tui.aws.secret_source import AskSecret, SecretSource
from agentcore_tui.background import off_loop
from agentcore_tui.clock import Clock
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery


@dataclass(frozen=True)
class Expiry:
    at: float
    renews_itself: bool


class Identity(SecretSource[ReadOnlyCredentials]):
    def __init__(self, profile: str | None, clock: Clock, ask: AskSecret | None) -> None:
        """With no `ask`, botocore may use the terminal as it does in any AWS tool."""
        super().__init__(clock)
        self.profile = profile
        self._ask = ask
        self._credentials: Credentials | None = None
        self._frozen: ReadOnlyCredentials | None = None
        self._settings: dict[str, Any] = {}
        self.method: str | None = None
        self.fallback_region: str | None = None
        """Where to assume a role if the profile names no region."""

    @property
    def is_resolved(self) -> bool:
        return self._credentials is not None

    @property
    def asks_for_mfa(self) -> bool:
        return "mfa_serial" in self._settings

    @property
    def advice(self) -> str:
        if self.method == "env":
            return "They are exported keys: export new ones and restart agentcore-tui."
        option = f"--profile {shlex.quote(self.profile or 'default')}"
        if self.asks_for_mfa:
            return "Enter a new MFA code when asked."
        if "login_session" in self._settings:
            return f"Run `aws login {option}`."
        if self._settings.keys() & {"sso_session", "sso_start_url"}:
            return f"Run `aws sso login {option}`."
        return f"Run `aws sso login {option}`, or put new keys in the credentials file."

    @property
    def expiry(self) -> Expiry | None:
        # botocore has no public way to read this.
        expires = getattr(self._credentials, "_expiry_time", None)
        if expires is None:
            return None
        return Expiry(expires.timestamp(), self.method != "env" and not self.asks_for_mfa)

    async def _fetch(self) -> ReadOnlyCredentials:
        try:
            self._frozen = await off_loop(self._resolve, asyncio.get_running_loop())
        except FailureError as error:
            self._credentials = None
            if error.failure.cause is Cause.SETTINGS and self.method:
                # It worked before, so a login tool is probably rewriting the file right now.
                passing = replace(error.failure, recovery=Recovery.NEW_CREDENTIALS)
                raise FailureError(passing) from None
            raise
        # Providers raise whatever their files, processes and services lead to.
        except Exception as error:
            self._credentials = None
            raise FailureError(self._explain(error)) from None
        return self._frozen

    def _drop(self, secret: ReadOnlyCredentials) -> None:
        if secret == self._frozen:
            self._credentials = None

    def _resolve(self, loop: asyncio.AbstractEventLoop) -> ReadOnlyCredentials:
        credentials = self._credentials
        if credentials is None:
            session = profiles.new_session(self.profile)
            self._settings = session.get_scoped_config()
            region = profiles.region_of(session) or self.fallback_region
            session.set_config_variable("region", region)
            if self._ask:
                profiles.keep_off_the_terminal(session, lambda text: self._ask_for_mfa(text, loop))
            credentials = self._credentials = session.get_credentials()
            if credentials is None:
                raise errors.NoCredentialsError
            self.method = credentials.method
        return credentials.get_frozen_credentials()

    def _ask_for_mfa(self, prompt: str, loop: asyncio.AbstractEventLoop) -> str:
        async def ask() -> str | None:
            assert self._ask
            return await self._ask(f"MFA code for {self.profile}", prompt.rstrip(": "))

        code = asyncio.run_coroutine_threadsafe(ask(), loop).result()
        if not code:
            summary = f"Profile {self.profile} needs an MFA code."
            raise FailureError(
                Failure(Cause.CANCELLED, Recovery.NONE, summary, "Try again to enter one.")
            )
        return "".join(code.split())

    def _explain(self, error: Exception) -> Failure:
        if isinstance(error, errors.NoCredentialsError):
            return Failure(
                Cause.NO_CREDENTIALS,
                Recovery.NEW_CREDENTIALS,
                "No AWS credentials found.",
                "Run `aws configure` or `aws sso login`, or choose a profile. "
                "`agentcore-tui --demo` needs none.",
            )
        if isinstance(error, errors.ConnectionError | errors.HTTPClientError):
            summary = "Cannot reach the service that issues the credentials."
            return Failure(Cause.NETWORK, Recovery.BACK_OFF, summary, "Check the network.")
        return Failure(
            Cause.CREDENTIALS,
            Recovery.NEW_CREDENTIALS,
            "The credentials have expired or cannot be loaded.",
            self.advice,
            str(error),
        )
