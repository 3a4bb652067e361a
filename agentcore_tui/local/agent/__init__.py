"""A target's agent. It follows a script and asks no model, but its `shell` tool is real."""
