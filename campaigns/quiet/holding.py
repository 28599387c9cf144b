def holds_apply() -> bool:
    return False
