"""Everything that talks to AWS. `agentcore` is the way in, and is imported off the event loop."""
