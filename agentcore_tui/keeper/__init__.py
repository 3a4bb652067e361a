"""Carrying on with no window, and answering other instances and scripts."""
