"""How many examples a learner needs on a Cantor class, at the worst case that a search finds."""

from ._cases import Goal as Goal
from ._complexity import sample_complexity
from ._plans import Settings as Settings
from ._plans import plan_of as plan_of
from ._plans import report as report

__all__ = ["sample_complexity"]
