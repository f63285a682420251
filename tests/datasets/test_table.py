"""Tables of files, and the layouts that build them."""

import numpy as np
import pandas as pd
import polars
import pytest
from numpy.testing import assert_array_equal

from image_writers import make_volume, write_nifti, write_raster, write_series
from sklearn_metaheur.datasets import load_image_folder, load_image_table

VOLUME = make_volume()
CSV = "path,label,subject,age\n2.png,ms,007,41\n0.png,healthy,012,37\n1.png,ms,007,41\n"


@pytest.fixture
def root(tmp_path):
    for index in range(3):
        write_raster(tmp_path / f"{index}.png", VOLUME[index])
    (tmp_path / "metadata.csv").write_text(CSV)
    return tmp_path


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("path"),
        lambda frame: frame.set_axis([7, 7, 3]).astype({"label": "category"}),
        lambda frame: frame.rename(columns={"subject": " Subject"}),
        lambda frame: frame.to_dict("list"),
        lambda frame: polars.DataFrame(frame.to_dict("list")),
        None,
    ],
)
def test_a_flat_directory_loads_with_its_metadata_table(root, convert):
    path = root / "metadata.csv"
    if convert:
        data = load_image_table(convert(pd.read_csv(path, dtype={"subject": str})), root=root)
    else:
        data = load_image_table(path)
    assert_array_equal(data.images, VOLUME[[2, 0, 1]])
    assert (data.target_names, data.target.tolist()) == (["healthy", "ms"], [1, 0, 1])
    assert data.groups.tolist() == ["007", "012", "007"]
    assert data.table.to_dict("list") == {"age": [41, 37, 41]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace(",", ";"), "column 'path'.*pandas.read_csv"),
        (CSV.replace(",age", ""), "more fields than its header"),
        (CSV.replace("healthy", ""), r"no label in table: 0\.png \(drop_unlabeled"),
        (CSV.replace("healthy", "MS"), "differ only by case"),
        (CSV.replace("012", "7"), "'007' and '7'"),
        (CSV.replace("0.png", "2.png"), r"2\.png more than once"),
        (CSV.replace("0.png", ""), "row 1 of table"),
    ],
)
def test_an_invalid_table_is_refused(root, text, message):
    (root / "metadata.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        load_image_table(root / "metadata.csv")


def test_unlabeled_rows_can_be_left_out(root):
    table = {"path": ["0.png", "1.png", "2.png"], "label": [1, np.nan, 0], "age": [5, 6, 7]}
    with pytest.warns(UserWarning, match=r"no label.*1\.png"):
        data = load_image_table(table, root=root, drop_unlabeled=True)
    assert (data.target_names, data.table["age"].tolist()) == ([0, 1], [5, 7])


@pytest.mark.parametrize("columns", [{}, {"subject": ["p1", None]}])
def test_a_row_without_a_subject_gives_no_groups(root, columns):
    data = load_image_table({"path": ["0.png", "1.png"], **columns}, root=root)
    assert data.target is None
    with pytest.raises(ValueError, match="subject column"):
        data["groups"]


def test_each_slice_of_a_series_keeps_its_row(tmp_path):
    write_series(tmp_path, VOLUME, {"PatientID": "p1"}, shuffle=False, steps=(-1, 1, 1))
    table = {"path": [f"IM{n}" for n in range(1, 6)], "label": [0, 0, 0, 1, 1], "n": range(1, 6)}
    data = load_image_table(table, root=tmp_path)
    assert_array_equal(data.images, VOLUME)
    assert (data.target.tolist(), data.table["n"].tolist()) == ([1, 1, 0, 0, 0], [5, 4, 3, 2, 1])
    assert set(data.groups) == {"p1"}
    with pytest.raises(ValueError, match="different labels"):
        load_image_table(table, root=tmp_path, plane="coronal")


def test_masks_are_listed_in_a_cell_or_in_repeated_rows(root):
    lesions = [np.eye(8, 6), 2 * np.eye(8, 6, 2)]
    for name, lesion in zip("ab", lesions, strict=True):
        write_raster(root / f"{name}.png", lesion)
    table = {
        "path": ["0.png", "1.png", "1.png", "2.png"],
        "mask": [["a.png", "b.png"], "a.png", "b.png", None],
    }
    with pytest.raises(ValueError, match=r"without a mask.*2\.png"):
        load_image_table(table, root=root)
    data = load_image_table(table, root=root, allow_missing_masks=True)
    assert_array_equal(data.masks, [sum(lesions), sum(lesions), np.zeros((8, 6))])


def test_bids_loads_with_its_participants_and_derived_masks(tmp_path):
    expected = []
    for index, (subject, session) in enumerate([("01", "a"), ("01", "b"), ("02", "a")]):
        name = f"sub-{subject}/ses-{session}/anat/sub-{subject}_ses-{session}"
        t1, flair = make_volume((2, 5, 8, 6), seed=index)
        write_nifti(tmp_path / f"{name}_T1w.nii.gz", t1)
        write_nifti(tmp_path / f"{name}_FLAIR.nii.gz", flair, axes=(2, 1, 0))
        (tmp_path / f"{name}_T1w.json").write_text("{}")
        write_nifti(tmp_path / f"derivatives/manual/{name}_desc-lesion_mask.nii.gz", flair // 99)
        expected.append(np.stack([flair, t1], axis=-1))
    write_nifti(tmp_path / "sub-02/ses-a/func/sub-02_ses-a_bold.nii.gz", VOLUME)
    with pytest.warns(UserWarning, match=r"do not match layout.*bold\.nii\.gz"):
        data = load_image_folder(
            tmp_path,
            layout="{subject}/ses-{session}/anat/{subject}_ses-{session}_{channel}.nii.gz",
            channels=["FLAIR", "T1w"],
            labels={"sub-01": "ms", "sub-02": "healthy"},
            masks="*_mask.nii.gz",
        )
    assert_array_equal(data.images, np.concatenate(expected))
    assert_array_equal(data.masks, data.images[..., 0] // 99)
    assert data.groups.tolist() == ["sub-01"] * 10 + ["sub-02"] * 5
    assert data.target.tolist() == [1] * 10 + [0] * 5
    assert data.table["session"].tolist() == list("aaaaabbbbbaaaaa")


@pytest.mark.parametrize(
    "layout", [None, "xray/{split}/{label}", "*/{split}/{label}/*.png", "**/{split}/{label}/"]
)
def test_splits_load_under_a_wrapper_directory(tmp_path, layout):
    for index, name in enumerate(["test/a", "test/b", "train/a", "train/b"]):
        write_raster(tmp_path / "xray" / name / "1.png", VOLUME[index])
    data = load_image_folder(tmp_path, layout=layout)
    assert_array_equal(data.images, VOLUME[:4])
    assert (data.target_names, data.target.tolist()) == (["a", "b"], [0, 1, 0, 1])
    assert data.splits.tolist() == ["test"] * 2 + ["train"] * 2
    assert data.table["split"].tolist() == data.splits.tolist() if layout else data.table is None


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("{label}/{subject}_{slice}.png", "reads 'ms/case_a_12.png' as.*'case'.*'case_a'"),
        ("{label}/{subject}", "matches no file.*ms/case_a_12.png"),
        ("{label}/{mask}", "invalid field"),
        ("{label", "invalid field"),
    ],
)
def test_a_layout_without_one_reading_is_refused(tmp_path, layout, message):
    write_raster(tmp_path / "ms" / "case_a_12.png", VOLUME[0])
    with pytest.raises(ValueError, match=message):
        load_image_folder(tmp_path, layout=layout)
    data = load_image_folder(tmp_path, layout="{label}/{subject}_{slice:d}")
    assert (data.groups.tolist(), data.table["slice"].tolist()) == (["case_a"], ["12"])


def test_a_wildcard_extension_covers_a_compression_suffix(tmp_path):
    for name in "p1.nii.gz", "p2.nii":
        write_nifti(tmp_path / name, VOLUME)
    assert set(load_image_folder(tmp_path, layout="{subject}.*").groups) == {"p1", "p2"}
    write_nifti(tmp_path / "p3.1.nii.gz", VOLUME)
    with pytest.raises(ValueError, match=r"'p3'.*'p3\.1'"):
        load_image_folder(tmp_path, layout="{subject}.*")


@pytest.mark.filterwarnings("ignore:These files have no label")
def test_unlabeled_slices_leave_gaps_in_slice_indices(tmp_path):
    write_series(tmp_path, VOLUME, shuffle=False)
    labels = {"IM1": None, "IM2": 1, "IM3": None, "IM4": 1, "IM5": 0}
    table = {"path": [*labels, "absent"], "label": [*labels.values(), None]}
    table["subject"] = [None if label is None else "p1" for label in table["label"]]
    for data in (
        load_image_table(table, root=tmp_path, drop_unlabeled=True),
        load_image_folder(tmp_path, labels=labels, drop_unlabeled=True),
    ):
        assert (data.slice_indices.tolist(), data.target.tolist()) == ([1, 3, 4], [1, 1, 0])
        assert_array_equal(data.images, VOLUME[[1, 3, 4]])
    with pytest.raises(ValueError, match="slices selects only unlabeled"):
        load_image_table(table, root=tmp_path, drop_unlabeled=True, slices=0.5)


def test_the_csv_label_none_is_a_class_and_other_markers_are_refused(root):
    path = root / "metadata.csv"
    path.write_text(CSV.replace("healthy", "None"))
    assert load_image_table(path, drop_unlabeled=True).target_names == ["None", "ms"]
    path.write_text(CSV.replace("healthy", "NA"))
    with pytest.raises(ValueError, match=r"\['NA'\].*keep_default_na"):
        load_image_table(path, drop_unlabeled=True)
