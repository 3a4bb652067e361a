"""The shells that this process holds, with the roster kept true to them."""
