"""Targets and sessions above, and the selected session's roster below."""
