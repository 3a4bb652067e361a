"""Copies of a VM's folders on this computer, which outlive the VM."""
