"""Talking to another running instance, over its Unix socket."""
