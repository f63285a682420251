"""Splitters that create group-disjoint folds."""

from ._fold_assignment import assign_greedily as assign_greedily
from ._split import RepeatedGroupKFold, RepeatedStratifiedGroupKFold

__all__ = ["RepeatedGroupKFold", "RepeatedStratifiedGroupKFold"]
