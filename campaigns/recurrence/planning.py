def recurrences_plan() -> bool:
    return False
