"""Making a new VM ready: its set-up, its carried folders and its shells."""
