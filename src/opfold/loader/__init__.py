"""Gives a surface its `Program`: generated in memory, or written ahead of time."""
