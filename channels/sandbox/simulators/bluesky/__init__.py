from .pds import api

__all__ = ["api"]
