def queues_plan() -> bool:
    return False
