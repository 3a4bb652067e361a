"""An SSH server that ends on this computer, and does each channel's work over the helper."""
