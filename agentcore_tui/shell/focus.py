"""Telling a program that asks for it whether its terminal has the focus."""

from agentcore_tui.terminal import Emulator


class FocusReports:
    def __init__(self, emulator: Emulator) -> None:
        self.has_focus = False
        self._emulator = emulator
        self._program_thinks_focused: bool | None = True

    def forget_what_was_told(self) -> None:
        self._program_thinks_focused = None

    def take_due(self, *, can_send: bool) -> bytes:
        """Return the report that would correct the program, if any, and count it as sent."""
        if not self._emulator.modes.focus_reports:
            self._program_thinks_focused = True  # As one does when it first asks for reports.
        elif self._program_thinks_focused != self.has_focus and can_send:
            self._program_thinks_focused = self.has_focus
            return b"\x1b[I" if self.has_focus else b"\x1b[O"
        return b""
