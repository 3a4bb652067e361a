"""What runs in the VM. It is sent as text, and never stored there.

The Python here keeps to 3.8 and its standard library. This computer runs much of it too, so that
each end of a stream or of a copy is written once. The bash is for a VM that has no Python.
"""
