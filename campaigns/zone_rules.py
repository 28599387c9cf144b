def zone_rules_apply() -> bool:
    return False
