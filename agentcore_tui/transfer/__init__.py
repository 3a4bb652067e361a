"""What runs over a helper shell: files, ports and standard input."""
