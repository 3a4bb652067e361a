"""What a coding agent gets: an MCP server that calls the Python API, and a guide to the commands.

Only `server` and `tools` need the `mcp` extra.
"""
