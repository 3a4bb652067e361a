"""The parts of the main screen. Each reads the window's state, and changes none of it."""
