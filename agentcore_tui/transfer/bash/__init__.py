"""Files and standard input for a VM that has no Python. Each gets a helper shell of its own."""
