"""The user's own terminal: its raw mode, its input, and the modes we set on it."""
