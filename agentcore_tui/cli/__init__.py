"""The command line: parse, call the API, print."""

import gc

# Most commands allocate less than this in all, so they spend no time collecting.
_ALLOCATIONS_A_COLLECTION = 100_000


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    from agentcore_tui.cli.root import main as run

    try:
        run()
    finally:
        gc.freeze()  # Or Python would go over every object again as it exits.
