from channels.providers.x.provider import X

__all__ = ["X"]
