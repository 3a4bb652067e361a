"""Credentials, tokens and signatures."""

TOKEN_VARIABLE = "AGENTCORE_TUI_BEARER_TOKEN"
