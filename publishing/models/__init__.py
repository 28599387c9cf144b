from publishing.models.engine import Attempt, Heartbeat

__all__ = ["Attempt", "Heartbeat"]
