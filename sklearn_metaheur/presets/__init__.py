"""The two papers' published configurations, and recommended pipelines."""

# Pickles from version 0.1.0 reference the three private functions in this module.
from ..kernel_ridge import AugmentedKernelClassifier
from ._images import _as_stack as _as_stack
from ._images import _brightness as _brightness
from ._images import _central_half as _central_half
from ._images import lesion_pipeline, make_image_pipeline, shortcut_baseline
from ._papers import ms_baselines, ms_pipeline, osteoporosis_classifier
from ._tabular import make_tabular_pipeline

__all__ = [
    "AugmentedKernelClassifier",
    "lesion_pipeline",
    "make_image_pipeline",
    "make_tabular_pipeline",
    "ms_baselines",
    "ms_pipeline",
    "osteoporosis_classifier",
    "shortcut_baseline",
]
