"""botocore sessions for a profile, kept away from the terminal. Every call here blocks."""

import functools
import os
import subprocess
from collections.abc import Callable
from typing import Any

import botocore.session
from botocore.exceptions import ConfigParseError, ProfileNotFound
from botocore.loaders import Loader, create_loader

from agentcore_tui.aws.network import require_private
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.text import printable


def new_session(profile: str | None) -> botocore.session.Session:
    """A session that reads the AWS files afresh."""
    # A named profile must not give way to AWS_PROFILE, even `default` where no file defines it.
    session = botocore.session.Session({"profile": (None, None, None, None)} if profile else None)
    try:
        # Another session lists them: botocore's list of profiles depends on the one selected.
        if profile and (profile != "default" or profile in available_profiles()):
            session.set_config_variable("profile", profile)
        session.get_scoped_config()
    except ProfileNotFound:
        known = ", ".join(available_profiles())
        raise _bad_settings(
            f"The AWS profile '{printable(str(session.profile))}' does not exist.",
            f"Choose one of: {known}." if known else "Create it with `aws configure`.",
        ) from None
    except ConfigParseError as error:
        raise _bad_settings(f"{error}.", "Correct that file.") from None
    session.register_component("data_loader", _loader(session.get_config_variable("data_path")))
    session.register("before-send", _refuse_plain_text)
    return session


def available_profiles() -> list[str]:
    return sorted(botocore.session.Session().available_profiles)


def region_of(session: botocore.session.Session) -> str | None:
    return os.environ.get("AWS_REGION") or session.get_config_variable("region")


def keep_off_the_terminal(session: botocore.session.Session, ask: Callable[[str], str]) -> None:
    """Send MFA prompts to `ask`, and run credential processes with no terminal to read.

    botocore takes both as constructor arguments of providers that it builds itself, so they are
    set on the built ones.
    """
    resolver = session.get_component("credential_provider")
    assume_role = resolver.get_provider("assume-role")
    assume_role._prompter = ask
    _detach(resolver.get_provider("custom-process"))
    source_profiles = assume_role._profile_provider_builder
    build = source_profiles._create_process_provider
    source_profiles._create_process_provider = lambda name: _detach(build(name))


def _detach(process_provider: Any) -> Any:
    process_provider._popen = functools.partial(
        subprocess.Popen, stdin=subprocess.DEVNULL, start_new_session=True
    )
    return process_provider


@functools.cache
def _loader(data_path: str | None) -> Loader:
    return create_loader(data_path)


def _refuse_plain_text(**event: Any) -> None:
    require_private(event["request"].url)


def _bad_settings(summary: str, advice: str) -> FailureError:
    return FailureError(Failure(Cause.SETTINGS, Recovery.NONE, summary, advice))
