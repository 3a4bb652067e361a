"""Where the user's files are."""

from pathlib import Path

import platformdirs

_NAME = "agentcore-tui"


def state_folder() -> Path:
    return platformdirs.user_state_path(_NAME)


def config_file() -> Path:
    return platformdirs.user_config_path(_NAME) / "config.toml"
