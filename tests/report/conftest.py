import numpy as np
import pytest
from sklearn.datasets import load_diabetes, make_classification
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import RepeatedStratifiedGroupKFold, compare


@pytest.fixture(scope="session")
def comparison():
    """A study of 120 rows of 40 subjects, whose names are markup and formulas."""
    X, y = make_classification(40, 5, weights=[0.75], flip_y=0, random_state=0)
    X = X.repeat(3, axis=0) + np.random.default_rng(0).normal(size=(120, 5))
    identity = FunctionTransformer(lambda x: x)
    models = {
        "<script>alert(1)</script>": MetaheuristicMLPClassifier(optimizer="st-jaya", max_evals=600),
        "=1+1": make_pipeline(identity, LogisticRegression(class_weight="balanced")),
        r"_$\nosuch$ {{ 7 * 7 }}": RidgeClassifier(random_state=np.random.RandomState(0)),
        "failing": LogisticRegression(C=object()),
    }
    with pytest.warns(Warning, match="failing"):
        return compare(
            models,
            X,
            np.array(["@well", "<b>$x_$"])[y.repeat(3)],
            groups=np.arange(40).repeat(3),
            cv=RepeatedStratifiedGroupKFold(3, 2),
            pos_label="<b>$x_$",
            random_state=0,
        )


@pytest.fixture(scope="session")
def regression_comparison():
    """A study whose errors are near 1e-5, and in which "-mean" has a negative R²."""
    X, y = load_diabetes(return_X_y=True)
    models = {"linear": LinearRegression(), "-mean": DummyRegressor()}
    return compare(models, X, y * 1e-6, cv=3, random_state=0)
