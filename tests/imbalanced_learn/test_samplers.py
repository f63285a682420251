"""imbalanced-learn, which needs an environment with an earlier scikit-learn."""

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_classification

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import compare

X, y = make_classification(150, 4, n_redundant=0, class_sep=2, weights=[0.7], random_state=0)
MODEL = make_pipeline(SMOTE(random_state=0), MetaheuristicMLPClassifier(random_state=0))


def test_a_sampler_precedes_the_network():
    assert MODEL.fit(X, y).score(X, y) > 0.9


def test_compare_takes_a_sampler_with_groups():
    result = compare({"smote": MODEL}, X, y, groups=np.arange(150) // 3, cv=3, random_state=0)
    assert result.summary().loc["smote", "balanced_accuracy"] > 0.85
