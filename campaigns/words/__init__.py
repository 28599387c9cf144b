"""Times and states in an editor's words, the same on every page."""
