"""Which AWS profile a caller means. botocore is loaded only where its files must be read."""

from pathlib import Path

from agentcore_tui.environment import Environment


class Profiles:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def effective(self, named: str | None) -> str | None:
        """Return the profile that botocore would use, or None where exported variables come first.

        Naming a profile to botocore turns those variables off, so only None keeps them.
        """
        if named or self._exports("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"):
            return named
        profile = self._exported or "default"
        if self._exports("AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"):
            from agentcore_tui.aws.auth.profile_files import plain_settings

            with self._environment.applied():
                if "web_identity_token_file" in (plain_settings(profile) or {}):
                    return None
        return profile

    async def require(self, named: str | None) -> None:
        """Raise UserError if the profile that the user or a variable names does not exist."""
        if profile := named or self._exported:
            await self._environment.off_loop(_require, profile)

    def label(self, profile: str | None) -> str:
        return profile or ("env keys" if self._exports("AWS_ACCESS_KEY_ID") else "environment")

    @property
    def _exported(self) -> str | None:
        variables = self._environment.variables
        return variables.get("AWS_DEFAULT_PROFILE") or variables.get("AWS_PROFILE")

    def _exports(self, *names: str) -> bool:
        return any(map(self._environment.variables.get, names))


def _require(profile: str) -> None:
    from agentcore_tui.aws.auth.profile_files import plain_settings

    if plain_settings(profile) is None:
        from agentcore_tui.aws.auth.profiles import new_session

        new_session(profile)


def aws_files(environment: Environment) -> tuple[Path, ...]:
    """Return the config and credentials files that define this environment's profiles."""
    paths = (
        environment.variables.get("AWS_CONFIG_FILE", "~/.aws/config"),
        environment.variables.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
    )
    return tuple(map(environment.path, paths))
