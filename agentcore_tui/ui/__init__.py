"""The full-screen app. docs/architecture.md shows the way around it."""
