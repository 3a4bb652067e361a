"""The shell protocol and what to do about each outcome. No I/O and no clock."""
