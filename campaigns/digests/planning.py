def digests_plan() -> bool:
    return False
