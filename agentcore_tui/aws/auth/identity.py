"""The AWS credentials of one profile, and when to get new ones."""

import asyncio
import bisect
import math
from dataclasses import replace

from botocore import exceptions as errors
from botocore.credentials import Credentials, ReadOnlyCredentials, RefreshableCredentials
from botocore.session import Session

from agentcore_tui.aws.auth import profiles
from agentcore_tui.aws.auth.cli_cache import CliCache
from agentcore_tui.aws.auth.credential_chain import find_credentials
from agentcore_tui.aws.auth.login_method import LoginMethod, login_method, settings_digest
from agentcore_tui.aws.auth.login_program import LoginProgram, Notify
from agentcore_tui.aws.auth.mfa_memory import BoughtKeys, MfaMemory
from agentcore_tui.aws.auth.secret_source import AskSecret, Expiry, SecretSource
from agentcore_tui.clock import Clock
from agentcore_tui.environment import Environment
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery

_RENEW_AHEAD_SECONDS = 900
_RENEW_AHEAD_WITH_MFA_SECONDS = 60
_BAD_SETTINGS = (
    errors.InvalidConfigError,
    errors.PartialCredentialsError,
    errors.UnknownCredentialError,
    errors.InvalidRegionError,
    errors.NoRegionError,
)


class Identity(SecretSource[ReadOnlyCredentials]):
    def __init__(
        self,
        profile: str | None,
        environment: Environment,
        clock: Clock,
        mfa_memory: MfaMemory,
        ask: AskSecret,
        notify: Notify,
    ) -> None:
        super().__init__(clock)
        self.profile = profile
        self._environment = environment
        self._mfa_memory = mfa_memory
        self._ask = ask
        self._keys: ReadOnlyCredentials | None = None
        self._refused_keys: set[str | None] = set()
        self._login = LoginMethod("Log in to AWS again.")
        self._expiry: Expiry | None = None
        self._renew_at = math.inf
        of_profile = f" of profile {profile}" if profile else ""
        self.program = LoginProgram(f"the credential_process{of_profile}", environment, notify)
        self.method: str | None = None
        self.fallback_region: str | None = None
        """Where to assume a role if the profile names no region."""

    @property
    def is_resolved(self) -> bool:
        return self._keys is not None

    @property
    def advice(self) -> str:
        return self._login.advice

    @property
    def expiry(self) -> Expiry | None:
        return self._expiry

    async def _fetch(self) -> ReadOnlyCredentials:
        if self._keys and self._clock.now() < self._renew_at:
            return self._keys
        try:
            keys, seconds = await self._search()
        except FailureError:
            still_work = self._expiry and self._expiry.at > self._clock.now()
            if not (self._keys and self._expiry and still_work) or self._login.asks_for_mfa:
                self._keys = None  # The expiry stays, to show that a renewal is overdue.
                raise
            keys, self._expiry = self._keys, replace(self._expiry, failed_to_renew=True)
        else:
            renews = self.method != "env" and not self._login.asks_for_mfa
            self._expiry = None if seconds is None else Expiry(self._clock.now() + seconds, renews)
        self._keys, self._renew_at = keys, self._next_renewal()
        return keys

    def _next_renewal(self) -> float:
        if self._expiry is None:
            return math.inf
        if self._login.asks_for_mfa:
            return self._expiry.at - _RENEW_AHEAD_WITH_MFA_SECONDS
        # Keys that are short-lived from the start would otherwise be due for ever.
        half_of_the_rest = (self._expiry.at - self._clock.now()) / 2
        return self._expiry.at - min(_RENEW_AHEAD_SECONDS, half_of_the_rest)

    def _drop(self, secret: ReadOnlyCredentials) -> None:
        self._refused_keys.add(secret.access_key)
        if secret == self._keys:
            self._keys = self._expiry = None

    async def _search(self) -> tuple[ReadOnlyCredentials, int | None]:
        """Return keys from the AWS files as they are now, and the seconds that they have left."""
        try:
            return await self._environment.off_loop(self._resolve, asyncio.get_running_loop())
        except FailureError as error:
            failure = error.failure
        # Providers raise whatever their files, processes and services lead to.
        except Exception as error:
            failure = self._explain(error)
        if failure.cause is Cause.SETTINGS and self.method:
            # It worked before, so a login tool is probably rewriting the file right now.
            failure = replace(failure, recovery=Recovery.NEW_CREDENTIALS)
        raise FailureError(failure)

    def _resolve(self, loop: asyncio.AbstractEventLoop) -> tuple[ReadOnlyCredentials, int | None]:
        session = profiles.new_session(self.profile)
        session.set_config_variable("region", profiles.region_of(session) or self.fallback_region)
        self._login = login_method(
            session, reads_environment=not (self.profile and session.profile)
        )
        if not self._login.asks_for_mfa:
            return self._find(session, loop)
        entries, digest = self._mfa_memory.entries, settings_digest(session)
        if (known := entries.get(digest)) and known.access_key not in self._refused_keys:
            seconds = int(known.expires_at - self._clock.now())
            if seconds > _RENEW_AHEAD_WITH_MFA_SECONDS:
                self.method = "assume-role"
                return ReadOnlyCredentials(*known[:3]), seconds
        keys, left = self._find(session, loop)
        if left is not None:
            secrets = str(keys.access_key), str(keys.secret_key), keys.token
            entries[digest] = BoughtKeys(*secrets, self._clock.now() + left)
        return keys, left

    def _find(
        self, session: Session, loop: asyncio.AbstractEventLoop
    ) -> tuple[ReadOnlyCredentials, int | None]:
        credentials = find_credentials(
            session,
            lambda prompt: self._ask_for_mfa(session.profile or "default", prompt, loop),
            lambda command: self.program.run(command, loop),
            CliCache(self._refused_keys) if self._login.asks_for_mfa else None,
        )
        if credentials is None:
            raise errors.NoCredentialsError
        keys = credentials.get_frozen_credentials()
        self.method = credentials.method
        return keys, _seconds_left(credentials)

    def _ask_for_mfa(self, profile: str, prompt: str, loop: asyncio.AbstractEventLoop) -> str:
        async def ask() -> str | None:
            return await self._ask(f"MFA code for {profile}", prompt.rstrip(": "))

        code = asyncio.run_coroutine_threadsafe(ask(), loop).result()
        if not code:
            summary = f"Profile {profile} needs an MFA code."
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
        if isinstance(error, errors.MissingDependencyException):
            summary = "This way of logging in needs a package that is missing."
            advice = "Install agentcore-tui again."
            return Failure(Cause.SETTINGS, Recovery.NONE, summary, advice, str(error))
        if isinstance(error, _BAD_SETTINGS):
            summary = "The AWS settings are incomplete or contradict each other."
            advice = "Correct the profile, or the AWS_ variables."
            return Failure(Cause.SETTINGS, Recovery.NONE, summary, advice, str(error))
        return Failure(
            Cause.CREDENTIALS,
            Recovery.NEW_CREDENTIALS,
            "The credentials have expired or cannot be loaded.",
            self.advice,
            str(error),
        )


def _seconds_left(credentials: Credentials) -> int | None:
    if not isinstance(credentials, RefreshableCredentials):
        return None
    # botocore's only public word on expiry is whether it comes within a given time.
    horizon = range(2**31 - 1)
    seconds = bisect.bisect_left(horizon, True, key=credentials.refresh_needed)
    return seconds if seconds in horizon else None
