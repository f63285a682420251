"""Display classes in scikit-learn's style. They need the ``study`` extra."""

from ._decision_curve import DecisionCurveDisplay
from ._occlusion import OcclusionDisplay
from ._predictions import CalibrationDisplay, PredictionErrorDisplay
from ._ranks import CriticalDifferenceDisplay
from ._scores import ConfidenceIntervalDisplay, ConfusionDisplay, RocDisplay, ScoreBoxDisplay
from ._spectra import EntropyMapDisplay, SignalOrdersDisplay, SpectraDisplay
from ._training import AdaptationDisplay, ConvergenceDisplay

__all__ = [
    "AdaptationDisplay",
    "CalibrationDisplay",
    "ConfidenceIntervalDisplay",
    "ConfusionDisplay",
    "ConvergenceDisplay",
    "CriticalDifferenceDisplay",
    "DecisionCurveDisplay",
    "EntropyMapDisplay",
    "OcclusionDisplay",
    "PredictionErrorDisplay",
    "RocDisplay",
    "ScoreBoxDisplay",
    "SignalOrdersDisplay",
    "SpectraDisplay",
]
