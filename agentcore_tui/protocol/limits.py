"""The service's limits."""

from agentcore_tui.model import Kind

ATTACHED_SHELLS = 10
KEPT_SHELLS = {Kind.HARNESS: 20, Kind.RUNTIME: 10}

MESSAGE_BYTES = 16 * 1024
"""What we send at most, channel byte included. The service takes 64 KiB."""
TERMINAL_CELLS = 1000
REPLAY_BYTES = 256 * 1024

CONNECTION_SECONDS = 3600
COLD_START_SECONDS = 330
PRESIGNED_SECONDS = 300
