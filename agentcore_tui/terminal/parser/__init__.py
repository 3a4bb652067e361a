"""Bytes to changes of the screen."""
