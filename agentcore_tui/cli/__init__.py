"""The command line: parse, call the API, print."""

import gc
import os

# Most commands allocate less than this in all, so they spend no time collecting.
_ALLOCATIONS_A_COLLECTION = 100_000


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    from agentcore_tui.cli.root import main as run

    try:
        run()
    except SystemExit as ending:
        # No output is buffered, and taking Python apart would add 4 ms to every command.
        os._exit(int(ending.code or 0))
