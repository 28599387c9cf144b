"""A release that comes round again, by a rule."""
