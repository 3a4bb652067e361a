"""What the server does for each request."""
