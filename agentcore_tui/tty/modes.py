"""The modes that decide how the terminal encodes input and draws its cursor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OuterModes:
    application_cursor: bool = False
    application_keypad: bool = False
    kitty_flags: int = 0
    modify_other_keys: int = 0
    mouse_tracking: int = 0
    cursor_shape: int = 0

    def changes_from(self, old: "OuterModes") -> str:
        """The escape sequences that take a terminal from `old` to these modes."""
        changes = []
        if self.application_cursor != old.application_cursor:
            changes.append("\x1b[?1h" if self.application_cursor else "\x1b[?1l")
        if self.application_keypad != old.application_keypad:
            changes.append("\x1b=" if self.application_keypad else "\x1b>")
        if self.kitty_flags != old.kitty_flags:
            # Pushed and popped, so that what the user's own shell had set comes back.
            changes.append("\x1b[<u" if old.kitty_flags else "")
            changes.append(f"\x1b[>{self.kitty_flags:d}u" if self.kitty_flags else "")
        if self.modify_other_keys != old.modify_other_keys:
            level = self.modify_other_keys
            changes.append(f"\x1b[>4;{level:d}m" if level else "\x1b[>4m")
        if self.mouse_tracking != old.mouse_tracking:
            changes.append(f"\x1b[?{old.mouse_tracking:d}l" if old.mouse_tracking else "")
            tracking = self.mouse_tracking
            changes.append(f"\x1b[?{tracking:d}h\x1b[?1006h" if tracking else "\x1b[?1006l")
        if self.cursor_shape != old.cursor_shape:
            changes.append(f"\x1b[{self.cursor_shape:d} q")
        return "".join(changes)
