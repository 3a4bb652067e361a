"""The visible rows, the cursor and the modes."""
