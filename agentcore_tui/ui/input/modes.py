"""The modes in which the user's terminal encodes input as the focused program expects."""

from agentcore_tui.shell import AttachedShell
from agentcore_tui.terminal.modes import MOUSE_DRAGS, MOUSE_MOTION, InputModes
from agentcore_tui.tty.modes import OuterModes

_DEFAULTS = InputModes()


def outer_modes(shell: AttachedShell | None, *, mouse: bool) -> OuterModes:
    """Choose the real terminal's modes, for the `shell` that has the keys and the app's `mouse`."""
    modes = shell.emulator.modes if shell else _DEFAULTS
    tracking = MOUSE_MOTION if modes.mouse_tracking == MOUSE_MOTION else MOUSE_DRAGS
    return OuterModes(
        modes.application_cursor,
        modes.application_keypad,
        modes.kitty_flags,
        modes.modify_other_keys,
        tracking if mouse or modes.mouse_tracking else 0,
        modes.cursor_shape,
    )
