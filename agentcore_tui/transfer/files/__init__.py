"""Copying files. `plan` decides everything, and the two sides only carry it out."""
