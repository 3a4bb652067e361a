"""Helper shells, which take a slot for an errand and are ended afterwards."""
