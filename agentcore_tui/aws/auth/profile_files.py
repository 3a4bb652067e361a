"""A look at the AWS files that is quick enough to come before the first paint."""

import contextlib
import os
from typing import Any

from botocore import configloader
from botocore.exceptions import BotoCoreError


def plain_settings(profile: str) -> dict[str, Any]:
    """Finding none is no verdict: `profiles.new_session` gives that, with the reason."""
    settings: dict[str, Any] = {}
    with contextlib.suppress(BotoCoreError):
        config = configloader.load_config(os.environ.get("AWS_CONFIG_FILE", "~/.aws/config"))
        settings |= config["profiles"].get(profile, {})
    with contextlib.suppress(BotoCoreError):
        path = os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")
        settings |= configloader.raw_config_parse(path).get(profile, {})
    return settings
