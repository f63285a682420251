"""imbalanced-learn, which needs an environment with an earlier scikit-learn."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import compare

X, y = make_classification(150, 4, n_redundant=0, class_sep=2, weights=[0.7], random_state=0)
MODEL = make_pipeline(SMOTE(random_state=0), MetaheuristicMLPClassifier(random_state=0))


def test_a_sampler_precedes_the_network():
    assert MODEL.fit(X, y).score(X, y) > 0.9


def test_compare_takes_a_sampler_with_groups():
    result = compare({"smote": MODEL}, X, y, groups=np.arange(150) // 3, cv=3, random_state=0)
    assert result.summary().loc["smote", "balanced_accuracy"] > 0.85


class GroupChecker(GaussianNB):
    def fit(self, X, y, groups=None):
        assert len(set(groups)) == 24  # half of the groups, although X has only 4 distinct rows
        return super().fit(X, y)


@pytest.mark.parametrize("sampler", [RandomOverSampler(), SMOTE()])
def test_identical_rows_keep_their_own_groups(sampler):
    groups = np.arange(144) // 3
    features = np.random.default_rng(0).integers(2, size=(144, 2))
    model = make_pipeline(sampler, GroupChecker())
    assert not compare({"model": model}, features, groups % 4 == 0, groups=groups, cv=2).failures
