"""A look at the AWS files that is quick enough to come before the first paint."""

import contextlib
import os
from typing import Any

from botocore import configloader
from botocore.exceptions import BotoCoreError


def plain_settings(profile: str) -> dict[str, Any] | None:
    """Return a profile's settings. If it is not found, `profiles.new_session` can say why."""
    found = []
    with contextlib.suppress(BotoCoreError, KeyError):
        config = configloader.load_config(os.environ.get("AWS_CONFIG_FILE", "~/.aws/config"))
        found.append(config["profiles"][profile])
    with contextlib.suppress(BotoCoreError, KeyError):
        path = os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")
        found.append(configloader.raw_config_parse(path)[profile])
    return found[0] | found[-1] if found else None
