"""What a user can do. An operation gives an outcome, and asks no one anything."""
