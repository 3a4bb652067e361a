"""Comparing and moving trees, which `sync` and carrying both do."""
