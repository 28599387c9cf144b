"""Importing a plan: a spreadsheet of placements becomes draft sequences, all rows or none."""

from campaigns.plans.applying import Report, plan_import
from campaigns.plans.matching import Match, Outcome
from campaigns.plans.problems import PlanRefused, Problem
from campaigns.plans.reading import MAX_BYTES, MAX_ROWS
from campaigns.plans.times import DateOrder

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "DateOrder",
    "Match",
    "Outcome",
    "PlanRefused",
    "Problem",
    "Report",
    "plan_import",
]
