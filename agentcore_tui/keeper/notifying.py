"""Running the config's `notify_command`."""

import subprocess
from collections.abc import Sequence

from agentcore_tui.text import printable

_SECONDS = 30


def run_notify_command(command: Sequence[str], text: str) -> str | None:
    """It blocks. Gives what to tell the user if it did not work."""
    nowhere = subprocess.DEVNULL
    try:
        subprocess.run(
            [*command, printable(text)],
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,  # Away from the window's terminal.
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        why = getattr(error, "strerror", None) or "it failed or took too long"
        return f"notify_command did not work: {why}."
    return None
