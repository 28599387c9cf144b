from channels.providers.discord.provider import Discord

__all__ = ["Discord"]
