"""Finding out why a connection fails, and how the service behaves."""
