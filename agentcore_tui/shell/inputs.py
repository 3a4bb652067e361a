"""What can be sent to a shell."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Typed:
    """Keys, byte for byte. The user is told if they cannot be delivered."""

    data: bytes


@dataclass(frozen=True)
class Pasted:
    data: bytes
    bracketed: bool = False
    """Bracket it even if the emulator has not yet seen the program ask for that."""


@dataclass(frozen=True)
class Reported:
    """What a terminal says by itself, such as a mouse report. It is dropped while disconnected."""

    data: bytes


@dataclass(frozen=True)
class FocusChange:
    """The program hears of it if it has asked to, and again after a gap."""

    has_focus: bool


Input = Typed | Pasted | Reported | FocusChange
