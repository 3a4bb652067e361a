"""Everything that talks to AWS.

`link` and what it imports stay free of botocore and websockets, which take longer to import than
the first paint may. The rest is reached through `service`, which is imported off the event loop.
"""
