"""Telling from the text of a screen whether a program asks something, or is at work."""
