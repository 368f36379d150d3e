"""Seeded hazards, and a policy that drives straight at them, to test collision avoidance."""

from vil_sim.hazards.rooms import build_block, build_hall
from vil_sim.hazards.runner import list_hazard_cases, prepare_hazard, run_hazard
from vil_sim.hazards.scenarios import HAZARDS, HazardScenario

__all__ = [
    "HAZARDS",
    "HazardScenario",
    "build_block",
    "build_hall",
    "list_hazard_cases",
    "prepare_hazard",
    "run_hazard",
]
