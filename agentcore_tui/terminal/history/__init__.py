"""The rows that have left the screen, and folding them to another width."""
