"""The published configurations of the two papers, and their comparison methods."""

from typing import Any

from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ..features import AMFMTransformer, FRFEMapTransformer, GLCMGLRLTransformer, WaveletTransformer
from ..neural_network import MetaheuristicMLPClassifier
from ..optimizers import MBO, STJaya


def ms_pipeline(*, random_state: Any = None, n_jobs: int | None = None) -> Pipeline:
    """Return the multiple-sclerosis paper's FRFE map and ST-Jaya network.

    It uses ST-Jaya as printed and class weights inversely proportional to class size, and stops
    after five generations without improvement on a validation set of 1/9 of the rows. The paper
    specifies nothing else. This preset has up to 30 logistic units, squared error without a
    penalty, weights in [-1, 1], and at most 300 candidates and 1,000 generations.

    Parameters
    ----------
    random_state : int, RandomState or Generator, default=None
        The network's seed.
    n_jobs : int, default=None
        Threads across images.
    """
    printed_st_jaya = STJaya(
        absolute=True,
        shared_draws=True,
        noise_scale=0.0,
        width_noise=0.0,
        width_penalty=0.0,
        initial_weight_fraction=1.0,
        initial_width_fraction=1.0,
        default_population_limit=100,
    )
    network = MetaheuristicMLPClassifier(
        (30,),
        "logistic",
        optimizer=printed_st_jaya,
        population_size=300,
        max_iter=1000,
        loss="squared_error",
        alpha=0.0,
        weight_bound=1.0,
        class_weight="balanced",
        early_stopping=True,
        validation_fraction=1 / 9,
        n_iter_no_change=5,
        tol=0.0,
        random_state=random_state,
    )
    return make_pipeline(FRFEMapTransformer(n_jobs=n_jobs), network)


def ms_baselines(*, random_state: Any = None, n_jobs: int | None = None) -> dict[str, Pipeline]:
    """Return reconstructions of that paper's four comparison methods, by name.

    The paper gives almost no settings for them. All four use its class weights, and need the
    ``images`` extra. "DWT-RF" needs at least 13 wavelet coefficients, so 32×32 pixels.

    Parameters
    ----------
    random_state : int or RandomState, default=None
        The seed of the PCA and the forests.
    n_jobs : int, default=None
        Threads across images.
    """
    forest = RandomForestClassifier(50, min_samples_leaf=5, class_weight="balanced")
    return {
        "GLCM-GLRL": make_pipeline(
            GLCMGLRLTransformer(n_jobs=n_jobs), StandardScaler(), SVC(class_weight="balanced")
        ),
        "AM-FM": make_pipeline(
            AMFMTransformer(n_jobs=n_jobs), StandardScaler(), SVC(class_weight="balanced")
        ),
        "DWT-RF": make_pipeline(
            WaveletTransformer(n_jobs=n_jobs),
            StandardScaler(),
            PCA(13, random_state=random_state),
            AdaBoostClassifier(forest, n_estimators=10, random_state=random_state),
        ),
        "Haar-LR": make_pipeline(
            WaveletTransformer(n_jobs=n_jobs),
            PCA(0.95, random_state=random_state),
            LogisticRegression(class_weight="balanced", max_iter=1000),
        ),
    }


def osteoporosis_classifier(*, random_state: Any = None) -> MetaheuristicMLPClassifier:
    """Return the osteoporosis paper's network, trained by monarch butterfly optimization.

    It has 7 logistic units. A population of 30 minimizes its squared error for 100 generations,
    with greedy replacement and without class weights. The paper states no bounds; here they
    are [-1, 1].

    Parameters
    ----------
    random_state : int, RandomState or Generator, default=None
        The seed.
    """
    return MetaheuristicMLPClassifier(
        (7,),
        "logistic",
        optimizer=MBO(replacement="greedy"),
        population_size=30,
        max_iter=100,
        loss="squared_error",
        alpha=0.0,
        weight_bound=1.0,
        random_state=random_state,
    )
