"""What rows are made of: characters, widths and pens."""
