from channels.providers.matrix.provider import Matrix

__all__ = ["Matrix"]
