"""A target's own agent: talking to it, reading its logs, and describing it."""
