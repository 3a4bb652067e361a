"""The one process that holds every shell, and answers windows, commands and programs."""
