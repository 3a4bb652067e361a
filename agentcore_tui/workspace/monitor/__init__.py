"""What is looked at once a second."""
