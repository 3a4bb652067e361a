"""A look at the AWS files that is quick enough to come before the first paint."""

import contextlib
import os

from botocore import configloader
from botocore.exceptions import BotoCoreError


def is_plainly_defined(profile: str) -> bool:
    """False is no verdict: `profiles.new_session` gives that, with the reason."""
    with contextlib.suppress(BotoCoreError):
        config = configloader.load_config(os.environ.get("AWS_CONFIG_FILE", "~/.aws/config"))
        if profile in config["profiles"]:
            return True
    with contextlib.suppress(BotoCoreError):
        path = os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")
        return profile in configloader.raw_config_parse(path)
    return False
