"""The Textual widgets. They paint, and decide nothing."""
