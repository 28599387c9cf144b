from channels.providers.linkedin.provider import LinkedIn

__all__ = ["LinkedIn"]
