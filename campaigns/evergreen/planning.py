def pools_plan() -> bool:
    return False
