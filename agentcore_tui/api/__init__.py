"""The Python API, which every command calls.

Each operation is written once, as a coroutine. `AsyncClient` awaits it on an event loop, and
`Client` runs it with a waiter that blocks, so that it never suspends and needs no loop.
"""
