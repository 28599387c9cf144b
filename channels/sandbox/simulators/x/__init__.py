from . import media, posts
from .dialect import api

__all__ = ["api", "media", "posts"]
