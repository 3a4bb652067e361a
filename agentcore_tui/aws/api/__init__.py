"""The calls that go through botocore clients."""
