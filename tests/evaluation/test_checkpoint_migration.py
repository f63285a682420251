"""Checkpoints that earlier releases wrote."""

import tarfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from sklearn_metaheur import MetaheuristicMLPClassifier
from sklearn_metaheur.evaluation import Comparison, compare
from sklearn_metaheur.evaluation._persistence.storage import read_archive, write_archive
from sklearn_metaheur.evaluation._persistence.version1 import Version1Hasher
from stored_studies import STUDY_NAMES, VERSION2_STUDY_NAMES, make_study, make_version2_study

STORED = Path(__file__).parents[1] / "stored"


def extract_checkpoints(release, directory):
    with tarfile.open(STORED / release / "checkpoints.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory


@pytest.fixture
def root(tmp_path):
    return extract_checkpoints("0.1.0", tmp_path)


def find_fit_file(directory, name, fold):
    headers = {path: read_archive(path)[0] for path in directory.glob("fit-*.npz")}
    return next(
        p for p, header in headers.items() if (header["name"], header["fold"]) == (name, fold)
    )


def list_stored_flags(result, stored, name):
    """A fit was loaded if it has the stored fit's time."""
    pairs = zip(result.fits[name], stored.fits[name], strict=True)
    return [actual.fit_time == expected.fit_time for actual, expected in pairs]


@pytest.mark.parametrize("study_name", STUDY_NAMES)
@pytest.mark.filterwarnings("error")
def test_complete_estimators_are_returned_as_stored(root, study_name):
    stored = Comparison.load(root / f"{study_name}.npz")
    for random_state in 7, None:
        study = make_study(study_name)
        result = compare(**study, checkpoint=root / study_name, random_state=random_state)
        np.testing.assert_equal(result.test_indices, stored.test_indices)
        for name, fits in stored.fits.items():
            np.testing.assert_equal(list(map(vars, result.fits[name])), list(map(vars, fits)))


def test_partial_network_is_refitted_and_third_party_estimator_continues(root):
    directory = root / "subjects"
    for name in "paper", "logistic":
        find_fit_file(directory, name, 2).unlink()
    contents = {path: path.read_bytes() for path in directory.iterdir()}
    stored = Comparison.load(root / "subjects.npz")

    result = compare(**make_study("subjects"), checkpoint=directory)
    assert list_stored_flags(result, stored, "default") == [True] * 3
    assert list_stored_flags(result, stored, "paper") == [False] * 3
    assert list_stored_flags(result, stored, "logistic") == [True, True, False]
    assert result.fits["logistic"][2].seeds == stored.fits["logistic"][2].seeds
    assert contents == {path: path.read_bytes() for path in contents}
    resumed = compare(**make_study("subjects"), checkpoint=directory)
    assert all(all(list_stored_flags(resumed, result, name)) for name in result.fits)


def test_added_estimator_and_changed_n_jobs_use_the_stored_folds(root):
    study = make_study("subjects")
    study["estimators"]["default"].set_params(n_jobs=2)
    study["estimators"]["svm"] = SVC()
    stored = Comparison.load(root / "subjects.npz")
    result = compare(**study, checkpoint=root / "subjects")
    assert all(list_stored_flags(result, stored, "default"))
    assert "svm" in result.names
    np.testing.assert_equal(result.test_indices, stored.test_indices)


@pytest.mark.parametrize("is_migrated", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {"X": make_study("rows")["X"] + 1},
        {"cv": 4},
        {"groups": None},
        {"random_state": 8},
        {"estimators": {"logistic": LogisticRegression(tol=0.1)}},
        {"estimators": {"default": MetaheuristicMLPClassifier(max_evals=201)}},
        {"estimators": {"default": MetaheuristicMLPClassifier(optimizer="de", max_evals=200)}},
    ],
)
def test_changed_data_or_settings_are_refused(root, change, is_migrated):
    if is_migrated:
        compare(**make_study("subjects"), checkpoint=root / "subjects")
    with pytest.raises(ValueError, match="another study"):
        compare(**make_study("subjects") | change, checkpoint=root / "subjects")


def test_estimator_with_a_failed_fold_may_be_repaired(root):
    find_fit_file(root / "rows", "logistic", 1).unlink()
    study = make_study("rows") | {"estimators": {"logistic": LogisticRegression(tol=0.1)}}
    result = compare(**study, checkpoint=root / "rows")
    assert not any(list_stored_flags(result, Comparison.load(root / "rows.npz"), "logistic"))


def test_settings_that_version_1_hashed_in_part_are_not_reused(root):
    study = make_study("rows")
    transform = StandardScaler().fit(study["X"]).transform
    model = make_pipeline(FunctionTransformer(transform), study["estimators"]["default"])
    settings = Version1Hasher().compute(model)
    for fold in range(3):
        path = find_fit_file(root / "rows", "logistic", fold)
        header, arrays, fits = read_archive(path)
        write_archive(path, header | {"settings": settings}, arrays, fits)
    with pytest.warns(UserWarning, match="cannot be verified"):
        result = compare(**study | {"estimators": {"logistic": model}}, checkpoint=root / "rows")
    assert not any(list_stored_flags(result, Comparison.load(root / "rows.npz"), "logistic"))


def list_fit_records(result):
    parts = [result] if isinstance(result, Comparison) else result.values()
    fits = [getattr(part, "fits", part) for part in parts]
    return [vars(fit) for methods in fits for name in methods for fit in methods[name]]


@pytest.mark.parametrize("study_name", [*VERSION2_STUDY_NAMES, "continued"])
@pytest.mark.filterwarnings("error:The checkpoint.*not used")
def test_version_2_checkpoints_are_returned_as_stored(study_name, tmp_path):
    extract_checkpoints("0.2.0", tmp_path)
    # "continued" is the checkpoint "subjects" of 0.1.0, of which 0.2.0 refitted a part.
    function, arguments = make_version2_study(study_name.replace("continued", "subjects"))
    result = function(**arguments, checkpoint=tmp_path / study_name)
    stored = type(result).load(tmp_path / f"{study_name}.npz")
    np.testing.assert_equal(list_fit_records(result), list_fit_records(stored))
