"""What runs over a helper: files, ports and standard input."""
