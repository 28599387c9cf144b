"""Stopping posts at once, and starting again without a burst."""
