"""Labels from a mapping or a table."""

import io

import numpy as np
import pandas as pd
import pytest

from image_writers import make_volume, write_nifti, write_raster, write_series
from sklearn_metaheur.datasets import load_image_folder

VOLUME = make_volume((2, 8, 6))


@pytest.fixture
def root(tmp_path):
    for subject in "007", "12":
        write_raster(tmp_path / subject / "exam" / "a.png", VOLUME[0])
    return tmp_path


def read_labels(text, **options):
    return pd.read_csv(io.StringIO(f"id,label\n{text}"), **options).set_index("id")["label"]


@pytest.mark.parametrize(
    "labels",
    [
        {"007": "ms", "12": "control"},
        {np.int64(7): "ms", " 12 ": "control"},
        read_labels("12,control\n007,ms"),
        read_labels("007, ms \n,\n12,control\n99,\n"),
        read_labels("007,ms\n12\u00a0,control\n007,ms"),
        read_labels("007,ms\n,\n12,control", dtype_backend="numpy_nullable"),
        read_labels("007,ms\n12,control", dtype="category").to_frame(),
    ],
)
def test_ids_match_regardless_of_type_and_spaces(root, labels):
    data = load_image_folder(root, labels=labels)
    assert data.groups.tolist() == ["007", "12"]
    assert data.target_names == ["control", "ms"]
    assert data.target.tolist() == [1, 0]


def test_numeric_labels_stay_numbers(root):
    data = load_image_folder(root, labels=read_labels("7,10\n,\n12,2"))
    assert repr(data.target_names) == "[2, 10]"
    assert data.target.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({7: "a", 13: "b", "p4": "b"}, "no label: '12'.*no scans: 13, 'p4'"),
        (read_labels("7,a\n12,"), "no label: '12'"),
        (read_labels("7,a\n12,b\n7,b"), "subject 7 two labels"),
        (read_labels("7,a\n12,b\n,b"), "without a subject"),
        ({7: "a", "007": "b", 12: "a"}, "'007' has two labels"),
        ({7: "a", 12: 1}, "mix text and numbers"),
        ({7: "ms", 12: "MS"}, "differ only by case"),
        ({7: 0.0, 12: np.inf}, "no label: '12'"),
        (["a", "b"], "mapping or a pandas Series"),
        (pd.DataFrame({"id": [7, 12], "label": ["a", "b"]}), "set_index"),
    ],
)
def test_a_table_that_does_not_match_is_refused(root, labels, message):
    with pytest.raises(ValueError, match=message):
        load_image_folder(root, labels=labels)


def test_one_number_cannot_match_two_directories(root):
    write_raster(root / "7" / "a.png", VOLUME[0])
    with pytest.raises(ValueError, match="7 matches '007', '7'"):
        load_image_folder(root, labels={7: "a", 12: "b"})


def test_a_file_without_a_directory_is_labeled_by_its_name_or_patient_id(tmp_path):
    write_nifti(tmp_path / "train" / "p1.nii.gz", VOLUME)
    write_series(tmp_path / "test", VOLUME, {"PatientID": "p2"})
    data = load_image_folder(tmp_path, labels={"p1": "a", "p2": "b"})
    assert data.splits.tolist() == ["test", "test", "train", "train"]
    assert data.target.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("key", ["{}", "{}.png", "{shard}/{}.png"])
def test_labels_of_files_identify_no_subject_and_combine_with_subjects(tmp_path, key):
    labels = {}
    for name, shard, label in ("p1_1", "x", "a"), ("p1_2", "y", "b"), ("p2_1", "y", "a"):
        write_raster(tmp_path / shard / f"{name}.png", VOLUME[0])
        labels[key.format(name, shard=shard)] = label
    data = load_image_folder(tmp_path, labels=labels)
    assert data.target.tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match="Pass subjects"):
        data["groups"]
    data = load_image_folder(tmp_path, labels=labels, subjects=r"p\d")
    assert (data.target.tolist(), data.groups.tolist()) == ([0, 1, 0], ["p1", "p1", "p2"])


def test_the_subjects_are_the_level_that_labels_names(tmp_path):
    for name in "study/site_a/p1/1/a.png", "study/site_a/p2/1/a.png", "study/site_b/p3/2/a.png":
        write_raster(tmp_path / name, VOLUME[0])
    data = load_image_folder(tmp_path, labels={"p1": 0, "p2": 1, "p3": 0})
    assert data.groups.tolist() == ["p1", "p2", "p3"]


def test_the_error_for_a_missing_label_says_how_to_leave_the_subject_out(root):
    labels = read_labels("7,a\n12,")
    with pytest.raises(ValueError, match="drop_unlabeled=True"):
        load_image_folder(root, labels=labels)
    with pytest.warns(UserWarning, match=r"no label.*12.exam.a\.png"):
        data = load_image_folder(root, labels=labels, drop_unlabeled=True)
    assert data.groups.tolist() == ["007"]


def test_labels_refer_to_what_subjects_extracts(tmp_path):
    for name in "s1_a.png", "s1_b.png", "s2_a.png":
        write_raster(tmp_path / name, VOLUME[0])
    data = load_image_folder(tmp_path, labels={1: "b", 2: "a"}, subjects=r"s(\d)")
    assert data.target.tolist() == [1, 1, 0]


def test_visits_keep_their_labels_and_share_a_group(tmp_path):
    for visit in "p1_v0", "p1_v1":
        write_series(tmp_path / visit, VOLUME, {"PatientID": "p1"})
    labels = {"p1_v0": 0, "p1_v1": 1}
    with pytest.raises(ValueError, match=r"PatientID 'p1'.*Pass subjects"):
        load_image_folder(tmp_path, labels=labels)
    data = load_image_folder(tmp_path, labels=labels, subjects=r"p\d")
    assert data.target.tolist() == [0, 0, 1, 1]
    assert len(set(data.groups)) == 1
