"""botocore sessions for a profile. Every call here blocks."""

import copy
import functools
import os
from typing import Any

import botocore.session
from botocore.exceptions import ConfigParseError, ProfileNotFound
from botocore.hooks import HierarchicalEmitter
from botocore.loaders import Loader, create_loader

from agentcore_tui.aws.network import require_private
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.text import printable


def new_session(profile: str | None) -> botocore.session.Session:
    """A session that reads the AWS files afresh."""
    # A named profile must not give way to AWS_PROFILE, even `default` where no file defines it.
    session = _bare_session({"profile": (None, None, None, None)} if profile else None)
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
        raise _malformed(error) from None
    session.register_component("data_loader", _loader(session.get_config_variable("data_path")))
    session.register("before-send", _refuse_plain_text)
    return session


def available_profiles() -> list[str]:
    try:
        return sorted(_bare_session().available_profiles)
    except ConfigParseError as error:
        raise _malformed(error) from None


def region_of(session: botocore.session.Session) -> str | None:
    return os.environ.get("AWS_REGION") or _as_text(session.get_config_variable("region"))


def own_region(profile: str | None) -> str | None:
    """The region that the profile itself names, whatever the environment says."""
    return _as_text(new_session(profile).get_scoped_config().get("region"))


def ca_bundle_of(session: botocore.session.Session) -> str | None:
    return _as_text(session.get_config_variable("ca_bundle"))


def _as_text(setting: object) -> str | None:
    """Return a setting as text. botocore reads one with indented lines under it as a table."""
    return str(setting) if setting else None


def _bare_session(variables: dict[str, Any] | None = None) -> botocore.session.Session:
    hooks = copy.copy(_built_in_hooks())
    return botocore.session.Session(variables, hooks, include_builtin_handlers=False)


@functools.cache
def _built_in_hooks() -> HierarchicalEmitter:
    """Register botocore's own handlers once, since that is most of the cost of a session."""
    botocore.session.Session(event_hooks=(hooks := HierarchicalEmitter()))
    return hooks


@functools.cache
def _loader(data_path: str | None) -> Loader:
    return create_loader(data_path)


def _refuse_plain_text(**event: Any) -> None:
    require_private(event["request"].url)


def _malformed(error: ConfigParseError) -> FailureError:
    return _bad_settings(f"{error}.", "Correct that file.")


def _bad_settings(summary: str, advice: str) -> FailureError:
    return FailureError(Failure(Cause.SETTINGS, Recovery.NONE, summary, advice))
