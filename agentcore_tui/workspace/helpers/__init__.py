"""Helper shells: their slots, and the one that all streams of a session share."""
