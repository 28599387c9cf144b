from . import oauth
from .statuses import api

__all__ = ["api", "oauth"]
