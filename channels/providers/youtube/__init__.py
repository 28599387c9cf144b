from channels.providers.youtube.provider import YouTube

__all__ = ["YouTube"]
