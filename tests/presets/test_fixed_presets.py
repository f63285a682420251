"""The papers' presets, `lesion_pipeline` and `shortcut_baseline`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GroupKFold, cross_val_score

from sklearn_metaheur import presets
from sklearn_metaheur.datasets import make_brain_slices

SLICES = make_brain_slices(12, 6, (32, 32), lesion_contrast=1, random_state=0)
PIPELINES = presets.ms_baselines(random_state=0) | {
    "paper": presets.ms_pipeline(random_state=0),
    "lesion": presets.lesion_pipeline(random_state=0),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines_learn_bright_lesions(name):
    images = SLICES.images.copy()
    images[SLICES.target == 1, 12:20, 12:20] = 255
    folds = GroupKFold(3)
    scores = cross_val_score(PIPELINES[name], images, SLICES.target, groups=SLICES.groups, cv=folds)
    assert scores.mean() > 0.8


@pytest.mark.parametrize("model", [presets.lesion_pipeline(), presets.shortcut_baseline()])
def test_masked_arrays_are_rejected(model):
    with pytest.raises(ValueError, match="extract_patches"):
        model.fit(np.ma.masked_less(SLICES.images, 20), SLICES.target)


def test_osteoporosis_classifier_has_the_published_configuration():
    X, y = load_breast_cancer(return_X_y=True)
    model = presets.osteoporosis_classifier(random_state=0).fit(X[:, :10], y)
    assert [coef.shape for coef in model.coefs_] == [(10, 7), (7, 1)]
    assert (model.n_iter_, model.n_evals_) == (100, 3000)
    assert_allclose(
        model.loss_, np.mean((model.predict_proba(X[:, :10])[:, 1] - y) ** 2), rtol=1e-5
    )


def test_shortcut_baseline_detects_intensity_offset_but_not_structure():
    images = np.random.default_rng(0).random((80, 16, 16))
    y = np.arange(80) % 2
    model = presets.shortcut_baseline(random_state=0)
    assert cross_val_score(model, images + 0.2 * y[:, None, None], y).mean() > 0.95
    images[y == 1, 2:-2, 2:-2] = np.sort(images[y == 1, 2:-2, 2:-2])
    assert cross_val_score(model, images, y).mean() < 0.7
