from channels.providers.mastodon.provider import Mastodon

__all__ = ["Mastodon"]
