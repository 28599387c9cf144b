from publishing.admin.placements import PlacementAdmin

__all__ = ["PlacementAdmin"]
