"""The data and the calls behind the stored checkpoints. Changing them invalidates the fixtures."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_metaheur import MetaheuristicMLPClassifier, MetaheuristicMLPRegressor, presets
from sklearn_metaheur.evaluation import (
    RepeatedGroupKFold,
    RepeatedStratifiedGroupKFold,
    compare,
    compare_datasets,
    compare_optimizers,
)
from sklearn_metaheur.feature_selection import MetaheuristicFeatureSelector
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


def make_frame():
    """Return the table with a date, a duration, numerals, categories and missing values."""
    X, y, groups = make_table()
    rows = np.arange(len(y))
    columns = {
        "age": np.where(rows % 9, X[:, 0], np.nan),
        "visit": pd.Timestamp("2020-01-01") + pd.to_timedelta(X[:, 1], "D"),
        "stay": pd.to_timedelta(rows % 5, "D"),
        "level": np.where(rows % 7, X[:, 2].astype(str), "<5"),
        "site": np.array(["north", " south", None], object)[rows % 3],
        "stage": pd.Categorical(rows % 4),
        "smoker": rows % 2 == 0,
    }
    return pd.DataFrame(columns), y, groups


def compute_sphere(points):
    return (points**2).sum(axis=1)


def make_table_estimators():
    return {
        "default": MetaheuristicMLPClassifier(max_evals=200),
        "st-jaya": MetaheuristicMLPClassifier((3,), optimizer=STJaya(), max_evals=300),
        "paper": presets.osteoporosis_classifier(),
        "logistic": LogisticRegression(),
    }


def make_study(name):
    """Return the keyword arguments of `compare` for one checkpoint of 0.1.0."""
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


def make_version2_study(name):
    """Return the function and its keyword arguments for one checkpoint of 0.2.0."""
    if name in STUDY_NAMES:
        return compare, make_study(name)
    X, y, groups = make_table()
    if name == "functions":
        problems = {"sphere": (compute_sphere, [(-1, 2)] * 2)}
        settings = {"optimizers": ["pso", STJaya()], "n_runs": 3, "max_evals": 200}
        return compare_optimizers, settings | {"problems": problems}
    if name == "datasets":
        datasets = {"rows": (X, y), "subjects": (X, y, groups)}
        return compare_datasets, {
            "estimators": make_table_estimators(),
            "datasets": datasets,
            "cv": 3,
        }
    inner_cv = RepeatedStratifiedGroupKFold(2, 1)
    distributions = {"tol": stats.loguniform(1e-4, 1)}
    settings = {"X": X, "y": y, "groups": groups, "cv": 3}
    if name == "nested":
        selector = MetaheuristicFeatureSelector(LogisticRegression(), cv=2, max_evals=20)
        estimators = {
            "selector": make_pipeline(selector, LogisticRegression()),
            "search": RandomizedSearchCV(LogisticRegression(), distributions, cv=inner_cv),
            "function": make_pipeline(FunctionTransformer(lambda X: X / 9), LogisticRegression()),
        }
    elif name == "regression":
        estimators = {"network": MetaheuristicMLPRegressor(), "ridge": Ridge()}
        settings |= {"y": X[:, 0] + y, "cv": RepeatedGroupKFold(3, 2)}
    elif name == "frame":
        estimators = {"tabular": presets.make_tabular_pipeline()}
        settings["X"] = make_frame()[0]
    else:
        estimators = {"image": presets.make_image_pipeline(), **presets.ms_baselines()}
        settings |= dict(zip(["X", "y", "groups"], make_images(), strict=True))
    return compare, settings | {"estimators": estimators}


VERSION2_STUDY_NAMES = (
    *STUDY_NAMES,
    *("functions", "datasets", "nested", "regression", "frame", "image_presets"),
)
