"""Keeping sessions' VMs awake while their work matters, and never starting one."""
