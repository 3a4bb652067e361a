"""Who is looking at which shell."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentcore_tui.model import SessionKey, ShellKey
from agentcore_tui.signals import Signal
from agentcore_tui.workspace.frontend import Frontend


@dataclass(eq=False)
class Viewer:
    """A window or an `attach`, which keeps these fields up to date."""

    frontend: Frontend
    is_window: bool
    claimed: set[ShellKey] = field(default_factory=set)
    """The shells that it has opened or shown. They stay connected while it lasts."""
    sessions: set[SessionKey] = field(default_factory=set)
    """Every session in which it has claimed one."""
    in_view: set[ShellKey] = field(default_factory=set)
    """Those on its screen, while the user is looking."""
    in_front: ShellKey | None = None
    """The one that has its keys."""


class Viewers:
    def __init__(self) -> None:
        self.all: list[Viewer] = []
        self.claims_changed: Signal[[]] = Signal()

    @contextlib.contextmanager
    def present(self, viewer: Viewer) -> Iterator[None]:
        self.all.append(viewer)
        try:
            yield
        finally:
            self.all.remove(viewer)
            self.claims_changed.send()

    def claim(self, viewer: Viewer, key: ShellKey) -> None:
        if key not in viewer.claimed:
            viewer.claimed.add(key)
            viewer.sessions.add(key.session)
            self.claims_changed.send()

    def release(self, key: ShellKey) -> None:
        """Take a shell whose tab has closed away from every window."""
        for viewer in self.windows:
            viewer.claimed.discard(key)

    @property
    def windows(self) -> list[Viewer]:
        return [viewer for viewer in self.all if viewer.is_window]

    @property
    def in_front(self) -> set[ShellKey]:
        return {viewer.in_front for viewer in self.all if viewer.in_front}

    def is_claimed(self, key: ShellKey) -> bool:
        return any(key in viewer.claimed for viewer in self.all)

    def is_in_view(self, key: ShellKey) -> bool:
        return any(key in viewer.in_view for viewer in self.all)
