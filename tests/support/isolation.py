"""An environment that can reach neither AWS nor the developer's own files."""

import os
import sys
from pathlib import Path

from agentcore_tui.environment import Environment

DEAD_LOOPBACK_ENDPOINT = "http://127.0.0.1:9"


def isolated_environment(home):
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "AGENTCORE_", "XDG_", "TMUX"))
        and not name.lower().endswith("_proxy")
        and name not in ("NO_COLOR", "DISPLAY", "WAYLAND_DISPLAY", "REQUESTS_CA_BUNDLE")
    }
    return kept | {
        "HOME": str(home),
        # A version manager's stand-in for python3 takes ten times as long to start.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), kept["PATH"]]),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_ENDPOINT_URL": DEAD_LOOPBACK_ENDPOINT,
    }


def present_environment():
    """What a caller would bring if it began now."""
    return Environment(dict(os.environ), os.getcwd(), 0o022)  # noqa: PTH109
