"""The module path that stored pickles give for the splitters."""

from ..model_selection import RepeatedGroupKFold, RepeatedStratifiedGroupKFold

__all__ = ["RepeatedGroupKFold", "RepeatedStratifiedGroupKFold"]
