"""A session manager for Amazon Bedrock AgentCore's interactive shells."""

__version__ = "0.3.0"
