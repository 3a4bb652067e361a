"""The service's durations, and each behaviour that AWS leaves undocumented."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields

_BOOLEANS = {"true": True, "false": False}
_CHOICES: dict[str, tuple[int | str, ...]] = {
    "stop_close_code": (1000, 1001, 1006, 1008, 1011),
    "storage": ("none", "mount", "unmounted", "volume"),
    "changed_bytes": ("none", "input", "output", "both"),
    "unanswered": ("none", "kill", "close_after_kill", "heartbeat"),
}
_LARGEST = 1e9
_MINIMUMS = {
    "connection_seconds": 1,
    "idle_seconds": 1,
    "lifetime_seconds": 1,
    "clock_skew_seconds": -_LARGEST,
    "page_size": 1,
}
_MAXIMUMS = {"extra_harnesses": 100_000}


@dataclass
class Settings:
    """How the service behaves. They may be changed while it runs."""

    connection_seconds: float = 3600
    idle_seconds: float = 900
    lifetime_seconds: float = 28800
    pinned_idle_seconds: float = 0
    pinned_lifetime_seconds: float = 0
    cold_start_seconds: float = 0
    stopping_seconds: float = 0
    confirm_delay_seconds: float = 0
    slow_reader_seconds: float = 30
    clock_skew_seconds: float = 0
    replay_bytes: int = 256 * 1024
    page_size: int = 50
    extra_harnesses: int = 0
    command_output_bytes: int = 100_000_000
    failing_commands: int = 0
    command_slots: int = 197
    silent_stream_seconds: float = 0
    damaged_output_byte: int = 0
    agent_word_seconds: float = 0
    log_delay_seconds: float = 0
    storage: str = "none"
    capacity_provider: bool = False
    image_sets_term: bool = False
    from_snapshot: bool = False
    unanswered: str = "none"

    replay_seen_output: bool = False
    runtimes_confirm: bool = True
    dropped_after_replay: bool = False
    output_before_confirmation: bool = False
    evict_first_made: bool = False
    replace_at_limit: bool = True
    runtime_limit_across_sessions: bool = False
    heartbeat_after_replay: bool = True
    pings_count_as_activity: bool = True
    detached_output_counts_as_activity: bool = False
    commands_count_as_activity: bool = True
    stop_close_code: int = 1000
    hangup_kills_command: bool = False
    hangup_ends_agent: bool = False
    cumulative_tokens: bool = False
    bearer_runs_commands: bool = True
    commands_revive_sessions: bool = True
    changed_bytes: str = "none"

    def __post_init__(self) -> None:
        self._observers: list[Callable[[], object]] = []

    def __setattr__(self, name: str, value: object) -> None:
        if name != "_observers" and name not in self.__dataclass_fields__:
            raise AttributeError(f"there is no setting named {name!r}")
        super().__setattr__(name, value)
        for observer in getattr(self, "_observers", ()):
            observer()

    def deadlines(self, *, pinned: bool) -> tuple[float, float]:
        """The idle time-out and the lifetime: of the latest version, or of the one before."""
        if not pinned:
            return self.idle_seconds, self.lifetime_seconds
        return (
            self.pinned_idle_seconds or self.idle_seconds,
            self.pinned_lifetime_seconds or self.lifetime_seconds,
        )

    @contextlib.contextmanager
    def observed_by(self, observer: Callable[[], object]) -> Iterator[None]:
        """Call `observer` after each change, so that running timers can follow it."""
        self._observers.append(observer)
        try:
            yield
        finally:
            self._observers.remove(observer)

    def assign(self, name: str, text: str) -> None:
        """Apply one `--set name=value`. A ValueError says what would have been allowed."""
        types = {field.name: field.type for field in fields(self)}
        if name not in types:
            raise ValueError(f"unknown setting {name!r}; choose from {', '.join(sorted(types))}")
        if types[name] is bool:
            setattr(self, name, _parse_boolean(name, text))
        elif name in _CHOICES:
            setattr(self, name, _parse_choice(name, text, _CHOICES[name]))
        else:
            setattr(self, name, _parse_number(name, text, whole=types[name] is int))


def _parse_boolean(name: str, text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError(f"{name} must be true or false, not {text!r}")
    return _BOOLEANS[text.lower()]


def _parse_choice(name: str, text: str, choices: tuple[int | str, ...]) -> int | str:
    allowed = {str(choice): choice for choice in choices}
    if text not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {text!r}")
    return allowed[text]


def _parse_number(name: str, text: str, *, whole: bool) -> float:
    minimum, maximum = _MINIMUMS.get(name, 0), _MAXIMUMS.get(name, _LARGEST)
    try:
        number = int(text) if whole else float(text)
    except ValueError:
        number = math.nan
    if not minimum <= number <= maximum:
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be {kind} from {minimum:.0f} to {maximum:.0f}, not {text!r}")
    return number
