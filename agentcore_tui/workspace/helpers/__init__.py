"""Helper shells, which take a slot for one purpose and are ended afterwards."""
