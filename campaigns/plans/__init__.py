"""Importing a plan: a spreadsheet of placements becomes draft sequences, all rows or none."""

from campaigns.plans.applying import RIGHTS, plan_import
from campaigns.plans.matching import Match, Outcome
from campaigns.plans.options import Options
from campaigns.plans.problems import PlanRefused, Problem
from campaigns.plans.reading import MAX_BYTES
from campaigns.plans.reports import NotAsShown, Report
from campaigns.plans.tables import MAX_ROWS
from campaigns.plans.times import DateOrder

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "RIGHTS",
    "DateOrder",
    "Match",
    "NotAsShown",
    "Options",
    "Outcome",
    "PlanRefused",
    "Problem",
    "Report",
    "plan_import",
]
