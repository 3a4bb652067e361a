"""What clients and the server say to each other, and how a client reaches the server.

Every command loads this package, so it imports nothing that is slow to load.
"""
