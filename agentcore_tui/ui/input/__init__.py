"""From the terminal's tokens to whoever has the keyboard, in the order they were typed."""
