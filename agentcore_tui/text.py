"""Turning outside text and plain numbers into something safe and short to show."""

import re

# Controls could reach the outer terminal as commands; direction overrides could disguise a name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNFIT_TO_PASTE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_LINE_BREAKS = re.compile(r"[\t\r\n]+")
_AROUND_A_PASTE = " \t\r\n\u00a0\u200b\ufeff\"'`“”‘’<>"


def printable(text: str) -> str:
    """`text` on one line, with a visible stand-in for each control character."""
    return _UNPRINTABLE.sub("\ufffd", _LINE_BREAKS.sub(" ", text))


def printable_lines(text: str) -> str:
    """As `printable`, but with its line feeds and tabs."""
    text = text.replace("\r", "")
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] in "\t\n" else "\ufffd", text)


def fit_for_clipboard(text: str) -> str:
    """`text` with no control character but tab and line ends, since one pasted acts as a key."""
    return _UNFIT_TO_PASTE.sub("", text)


def trimmed(text: str) -> str:
    """`text` without the spaces and quotes that come along when a value is pasted."""
    return text.strip(_AROUND_A_PASTE)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def duration(seconds: float) -> str:
    """Return a length of time in few characters, such as `42s`, `15m` or `5h 48m`."""
    minutes, whole_seconds = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d"
    if hours:
        return f"{hours}h {minutes}m" if minutes else f"{hours}h"
    return f"{minutes}m" if minutes else f"{whole_seconds}s"


def age(seconds: float) -> str:
    """One unit only, and no seconds, so that a list of ages stays still."""
    return "<1m" if seconds < 60 else duration(seconds).split()[0]


def byte_size(count: int) -> str:
    if count >= 2**20:
        return f"{count / 2**20:.1f} MB"
    return f"{count // 1024} KB" if count >= 1024 else counted(count, "byte")
