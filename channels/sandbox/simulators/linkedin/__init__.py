from . import assets, people, posts
from .dialect import api

__all__ = ["api", "assets", "people", "posts"]
