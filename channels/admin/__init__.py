from channels.admin.accounts import AccountAdmin

__all__ = ["AccountAdmin"]
