"""botocore's own search for credentials, with the steps that would use the terminal replaced."""

import functools
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from botocore import credentials
from botocore.session import Session
from botocore.utils import JSONFileCache

from agentcore_tui.aws.auth.cli_cache import CliCache

RunProcess = Callable[[list[str]], CompletedProcess[bytes]]


def find_credentials(
    session: Session, ask_for_mfa: Callable[[str], str], run: RunProcess, cache: CliCache | None
) -> credentials.Credentials | None:
    """Search botocore's chain, which blocks. `Identity` searches again to renew the result."""
    profile = session.profile or "default"
    chain = credentials.create_credential_resolver(session)
    builder = _ProfileProviders(session, run)
    sources = [credentials.EnvProvider(), *map(chain.get_provider, ("container-role", "iam-role"))]
    role_cache: Any = cache or {}
    assume_role = credentials.AssumeRoleProvider(
        load_config=lambda: session.full_config,
        client_creator=session.create_client,
        cache=role_cache,
        profile_name=profile,
        prompter=ask_for_mfa,
        credential_sourcer=credentials.CanonicalNameCredentialSourcer(sources),
        profile_provider_builder=builder,
    )
    ours = [each for each in builder.providers(profile) if each.METHOD in ("custom-process", "sso")]
    providers = _replacing(chain.providers, assume_role, *ours)
    return credentials.CredentialResolver(providers).load_credentials()


class _ProfileProviders(credentials.ProfileProviderBuilder):
    """Those that a role's `source_profile` is read with."""

    def __init__(self, session: Session, run: RunProcess) -> None:
        # botocore's default is under the HOME that the process had when it was imported.
        tokens: Any = JSONFileCache(str(Path("~/.aws/sso/cache").expanduser()))
        super().__init__(session, sso_token_cache=tokens)
        self._read_config = lambda: session.full_config
        # botocore would run a process twice over if its keys have under 15 minutes left.
        self._run_once = functools.cache(lambda *command: _Finished(run(list(command))))

    def providers(self, profile_name: str, disable_env_vars: bool = False) -> list[Any]:
        usual = super().providers(profile_name, disable_env_vars)
        return _replacing(usual, self.process_provider(profile_name))

    def process_provider(self, profile: str) -> credentials.ProcessProvider:
        popen: Any = lambda command, **_: self._run_once(*command)  # noqa: E731
        return credentials.ProcessProvider(profile, self._read_config, popen)


class _Finished:
    """As much of `Popen` as botocore uses."""

    def __init__(self, result: CompletedProcess[bytes]) -> None:
        self._result = result
        self.returncode = result.returncode

    def communicate(self) -> tuple[bytes, bytes]:
        return self._result.stdout, self._result.stderr


def _replacing(providers: list[Any], *ours: credentials.CredentialProvider) -> list[Any]:
    by_method = {provider.METHOD: provider for provider in ours}
    return [by_method.get(provider.METHOD, provider) for provider in providers]
