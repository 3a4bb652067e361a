"""The WebSocket to one shell, and keeping it up.

Only `socket` imports websockets, which takes longer to import than the first paint may.
"""
