"""The roles that the AWS CLI has assumed, so that one MFA code does for both tools."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from botocore.utils import JSONFileCache, parse_timestamp


class CliCache:
    """What botocore takes as a cache. It only reads, since no credential of ours reaches disk."""

    def __init__(self, refused_keys: Container[str | None]) -> None:
        self._files = JSONFileCache(str(Path("~/.aws/cli/cache").expanduser()))
        self._refused_keys = refused_keys

    def __contains__(self, name: str) -> bool:
        try:
            keys = self[name]["Credentials"]
            parse_timestamp(keys["Expiration"])
            is_whole = keys["SecretAccessKey"] and keys["SessionToken"]
            return bool(is_whole) and keys["AccessKeyId"] not in self._refused_keys
        except (KeyError, TypeError, ValueError):
            return False

    def __getitem__(self, name: str) -> Any:
        return self._files[name]

    def __setitem__(self, name: str, entry: object) -> None:
        pass
