"""The data and the calls behind the stored checkpoints. Changing them invalidates the fixtures."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from sklearn_metaheur import MetaheuristicMLPClassifier, presets
from sklearn_metaheur.evaluation import RepeatedStratifiedGroupKFold
from sklearn_metaheur.optimizers import STJaya


def make_table():
    """Return 72 rows of 18 subjects. Integer arithmetic gives the same bytes on every CPU."""
    rows = np.arange(72)
    groups = rows // 4
    y = groups % 2
    X = (rows[:, None] * [7, 11, 13] % 17 + 5 * y[:, None]).astype(float)
    return X, y, groups


def make_images():
    """Return 24 images of 32×32 pixels, of 12 subjects."""
    groups = np.arange(24) // 2
    y = groups % 2
    pixels = np.arange(24 * 32 * 32, dtype=np.int64).reshape(24, 32, 32)
    return (pixels**2 % 251 // (1 + y[:, None, None])).astype(np.uint8), y, groups


def make_table_estimators():
    return {
        "default": MetaheuristicMLPClassifier(max_evals=200),
        "st-jaya": MetaheuristicMLPClassifier((3,), optimizer=STJaya(), max_evals=300),
        "paper": presets.osteoporosis_classifier(),
        "logistic": LogisticRegression(),
    }


def make_study(name):
    """Return the keyword arguments of `compare` for one stored checkpoint."""
    X, y, groups = make_table()
    if name == "rows":
        return {"estimators": make_table_estimators(), "X": X, "y": y, "cv": 3}
    if name == "subjects":
        return {"estimators": make_table_estimators(), "X": X, "y": y, "groups": groups, "cv": 3}
    if name == "default_folds":
        return {"estimators": {"logistic": LogisticRegression()}, "X": X, "y": y, "groups": groups}
    images, y, groups = make_images()
    estimators = {
        "ms": presets.ms_pipeline(),
        "lesion": presets.lesion_pipeline(),
        "shortcut": presets.shortcut_baseline(),
    }
    cv = RepeatedStratifiedGroupKFold(2, 1, random_state=5)
    return {"estimators": estimators, "X": images, "y": y, "groups": groups, "cv": cv}


STUDY_NAMES = "rows", "subjects", "default_folds", "images"
