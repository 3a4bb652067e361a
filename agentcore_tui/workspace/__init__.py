"""What a user can do, with no screen attached: the app and the commands both build on this."""
