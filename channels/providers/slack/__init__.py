from channels.providers.slack.provider import Slack

__all__ = ["Slack"]
