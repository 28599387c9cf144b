from . import uploads, videos  # noqa: F401  (their routes)
from .google import api

__all__ = ["api"]
