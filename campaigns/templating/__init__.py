"""Sequence templates: steps in editorial words, applied to a release."""
