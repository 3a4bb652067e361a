"""The pane beside a session's shells, which shows its agent or its logs."""
