from channels.providers.bluesky.provider import Bluesky

__all__ = ["Bluesky"]
