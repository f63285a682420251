"""The code of docs/tutorial-scans.md, on generated files."""

import re
from pathlib import Path

import numpy as np
import pytest

from image_writers import write_nifti, write_series

PAGE = Path(__file__).parents[2] / "docs" / "tutorial-scans.md"
BLOCKS = re.findall(r"(?s)```py\n(.*?)```", PAGE.read_text(encoding="utf-8"))


def write_patient(directory, diagnosis, rng):
    """Write three noisy slices with one lesion each: solid if benign, ring-shaped if malignant."""
    _, rows, columns = np.indices((3, 96, 64))
    centres = rng.uniform(0.4, 0.6, (2, 3, 1, 1))
    radius = np.hypot(0.5 * (rows - 96 * centres[0]), 0.75 * (columns - 64 * centres[1]))
    mask = radius < rng.uniform(6, 8)
    is_bright = mask & (radius > 4) if diagnosis == "malignant" else mask
    voxels = rng.normal(400, 30, mask.shape) + 200 * is_bright
    write_series(directory / "t2", voxels.astype(np.int16), {"PatientID": directory.name})
    write_nifti(directory / "lesion_mask.nii.gz", mask.astype(np.uint8), steps=(1, -1, -1))


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = ["patient,diagnosis"]
    for number, diagnosis in enumerate(["benign", "malignant"] * 5, start=1):
        write_patient(tmp_path / "scans" / f"{number:03}", diagnosis, rng)
        rows.append(f"{number:03},{diagnosis}")
    (tmp_path / "diagnoses.csv").write_text("\n".join(rows))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_tutorial_is_under_25_lines():
    assert 0 < len("".join(BLOCKS).splitlines()) < 25


def test_the_saved_model_diagnoses_new_patients(study_directory, capsys):
    training_code, scoring_code = BLOCKS
    namespace = {}
    exec(training_code, namespace)
    assert namespace["study"].aggregate_groups().summary()["balanced_accuracy"].item() > 0.8
    del namespace["model"], namespace["settings"]
    for diagnosis in "malignant", "benign":
        write_patient(study_directory / "new_patient", diagnosis, np.random.default_rng(1))
        exec(scoring_code, namespace)
        assert re.search(rf"new_patient +{diagnosis} ", capsys.readouterr().out)
