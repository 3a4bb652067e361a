"""A shell's screen and scrollback, with selecting and searching."""
