from campaigns.models import Placement


def hold_reason(placement: Placement) -> str:
    """Why a person must look before this goes out at its time, or "" if none need."""
    return ""
