"""Classes, subjects and splits from a directory tree."""

import copy
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from pydicom import uid

from image_writers import (
    make_item,
    make_volume,
    prepare_path,
    save_dataset,
    write_dicom,
    write_itk,
    write_nifti,
    write_raster,
    write_series,
)
from sklearn_metaheur.datasets import (
    load_image_folder,
    load_image_table,
    load_images,
    make_brain_slices,
)

VOLUME = make_volume()


def write_tree(root, *names):
    """Write images whose pixels are their index in `names`."""
    for index, name in enumerate(names):
        write_raster(root / name, np.full((8, 6), index))


def test_mixed_formats_load_and_other_files_are_skipped(tmp_path):
    write_raster(tmp_path / "ms/Søren/exam/B.TIF", VOLUME[0])
    write_nifti(tmp_path / "ms/a.nii", VOLUME[:3])
    write_itk(tmp_path / "ms/b.nrrd", VOLUME[:2])
    write_dicom(tmp_path / "gesund/1.2.840.77", VOLUME[:2], PatientID="p7")
    write_dicom(tmp_path / "gesund/IM1", VOLUME[0], PatientID="p7")
    write_raster(tmp_path / "gesund/脑/a.JPG", VOLUME[0])
    for name in "ms/._a.png", "ms/Thumbs.db", "ms/list.xlsx", "notes/README", "__MACOSX/ms/a.png":
        prepare_path(tmp_path / name).write_text("not an image")
    data = load_image_folder(tmp_path)
    assert data.target_names == ["gesund", "ms"]
    assert data.target.tolist() == [0] * 4 + [1] * 6
    assert data.filenames[2] == str(tmp_path / "gesund/IM1")
    assert (data.masks, data.splits) == (None, None)
    assert np.isnan(data.spacing[:5]).all()


def test_every_format_that_pillow_reads_is_found(tmp_path):
    suffixes = "jfif", "ppm", "pgm", "tga", "pcx", "gif", "webp", "jp2", "j2k", "sgi", "dib"
    write_tree(tmp_path, *(f"ms/a.{suffix}" for suffix in suffixes))
    Image.new("L", (6, 8)).save(tmp_path / "ms" / "no_extension", "PNG")
    assert len(load_image_folder(tmp_path).images) == len(suffixes) + 1


def test_files_are_in_natural_order_and_a_subject_directory_loads_alike(tmp_path):
    names = "ms/p2/s2.png", "ms/p2/s10.png", "ms/p10/v9/s1.png", "ms/p10/v10/s1.png", "no/c/1.png"
    write_tree(tmp_path, *names)
    data = load_image_folder(tmp_path)
    assert data.images[:, 0, 0].tolist() == [0, 1, 2, 3, 4]
    assert data.groups.tolist() == ["p2", "p2", "p10", "p10", "c"]
    directories = [tmp_path / "ms/p10", tmp_path / "ms/p2"]
    assert load_images(directories)[:, 0, 0].tolist() == [2, 3, 0, 1]


def test_filenames_follow_the_order_of_a_series(tmp_path):
    write_series(tmp_path / "ms/p1", VOLUME, steps=(-1, 1, 1))
    data = load_image_folder(tmp_path)
    assert_array_equal(load_images(data.filenames), data.images)


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}/{label}/{subject}/a.png",
        "{label}/{split}/{subject}/a.png",
        "dataset/{split}/{label}/images/{subject}/a.png",
    ],
)
def test_split_directories_are_not_classes(tmp_path, pattern):
    rows = [("Training", "ms", "p1"), ("Training", "control", "p2"), ("val", "ms", "p3")]
    write_tree(tmp_path, *(pattern.format(split=s, label=c, subject=p) for s, c, p in rows))
    data = load_image_folder(tmp_path)
    labels = np.take(data.target_names, data.target)
    assert sorted(zip(data.splits, labels, data.groups, strict=True)) == sorted(rows)


@pytest.mark.parametrize(
    ("directories", "layout", "classes"),
    [
        (["gloves", "face_mask"], "{label}", ["face_mask", "gloves"]),
        (["band", "seg"], "{label}", ["band", "seg"]),
        (["with_mask", "without_mask"], "{label}", ["with_mask", "without_mask"]),
        (["wrapper/a", "wrapper/b"], "*/{label}", ["a", "b"]),
        (["train/a", "train/b", "external/a"], "{split}/{label}", ["a", "b"]),
        (["train_dir/a", "test_dir/b"], "{split}/{label}", ["a", "b"]),
        (["oslo/a", "oslo/b", "bergen/A1", "bergen/b"], "{split}/{label}", ["A1", "a", "b"]),
        (["test/p1", "control/p2"], "{label}/{subject}", ["control", "test"]),
        (["lesion/p1", "normal/p1", "normal/p2"], "{label}/{subject}", ["lesion", "normal"]),
        (["ms/p1", "ms/p2"], "{label}/{subject}", ["ms"]),
    ],
)
def test_an_ambiguous_tree_is_refused_with_a_layout_that_loads_it(
    tmp_path, directories, layout, classes
):
    write_tree(tmp_path, *(f"{directory}/1.png" for directory in directories))
    with pytest.raises(ValueError, match=f"layout.*{re.escape(repr(layout))}") as error:
        load_image_folder(tmp_path)
    assert directories[-1].split("/")[0] in str(error.value)
    data = load_image_folder(tmp_path, layout=layout)
    assert (data.target_names, len(data.images)) == (classes, len(directories))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/ms/a.png", "train/no/a.png", "test/a.png"], r"no class directory: .*test.a\.png"),
        (["train/Normal/a.png", "train/ms/a.png", "test/normal/a.png"], "differ only by case"),
        (["ms/p1/a.png", "ms/p2/a_mask.png"], r"scans or masks: ms/p2/a_mask\.png"),
        (["silk/damask.png", "wool/tweed.png"], "masks=False"),
        (["a.png", "b.png"], "no directories name the classes"),
        ([], "holds no images"),
    ],
)
def test_a_tree_without_a_reading_is_refused(tmp_path, names, message):
    write_tree(tmp_path, *names)
    with pytest.raises(ValueError, match=message):
        load_image_folder(tmp_path)


@pytest.mark.parametrize("name", ["{0}/sub-{1}_{2}.nii.gz", "{0}/{2}/sub-{1}.nii.gz"])
def test_two_series_of_a_patient_are_never_two_subjects(tmp_path, name):
    for subject in range(4):
        for sequence in "T2w", "FLAIR":
            write_nifti(tmp_path / name.format("ab"[subject % 2], subject, sequence), VOLUME)
    with pytest.raises(ValueError, match="layout"):
        load_image_folder(tmp_path)["groups"]
    data = load_image_folder(tmp_path, subjects=r"sub-(\d)")
    assert np.unique_counts(data.groups).counts.tolist() == [2 * len(VOLUME)] * 4


def test_subjects_does_not_make_sites_the_classes(tmp_path):
    write_tree(tmp_path, "oslo/a/p1.png", "oslo/b/p2.png", "bergen/a/p3.png", "bergen/b/p4.png")
    with pytest.raises(ValueError, match="a, b occur in several directories"):
        load_image_folder(tmp_path, subjects=r"p\d")


def test_a_subject_directory_without_scans_is_an_error(tmp_path):
    write_tree(tmp_path, "ms/p1/a.png")
    prepare_path(tmp_path / "ms/p2/notes.txt").touch()
    with pytest.raises(ValueError, match=r"hold no scan: .*p2\."):
        load_image_folder(tmp_path)


def test_files_that_are_left_out_are_reported(tmp_path):
    write_tree(tmp_path, "ms/a.png", "overview.png")
    (tmp_path / "ms/b.npy").touch()
    with pytest.warns(UserWarning, match=r"overview\.png|b\.npy") as records:
        assert len(load_image_folder(tmp_path).images) == 1
    assert [record.filename for record in records] == [__file__] * 2


def test_a_link_cycle_is_refused(tmp_path):
    write_tree(tmp_path, "a/1.png", "b/1.png")
    (tmp_path / "a/link").symlink_to(tmp_path / "b")
    (tmp_path / "b/link").symlink_to(tmp_path / "a")
    with pytest.raises(ValueError, match="link to a directory that contains it"):
        load_image_folder(tmp_path)


def test_derived_dicom_objects_are_skipped(tmp_path):
    directory = write_series(tmp_path / "ms/p1", VOLUME)
    write_dicom(directory / "dose.dcm", VOLUME, SOPClassUID=uid.RTDoseStorage)
    write_dicom(directory / "outline_seg.dcm", VOLUME, SOPClassUID=uid.SegmentationStorage)
    write_dicom(directory / "adc" / "1.dcm", VOLUME, SOPClassUID=uid.ParametricMapStorage)
    write_dicom(directory / "scout.dcm", VOLUME[0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    for sop_class in uid.RTStructureSetStorage, uid.BasicTextSRStorage, "1.3.46.670589.11.0.0.12.2":
        dataset = make_item(SOPClassUID=sop_class, SOPInstanceUID="1.2", SeriesInstanceUID="1.3")
        dataset.ensure_file_meta()
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
        save_dataset(directory / sop_class, dataset)
    dataset.preamble = None
    dataset.SOPClassUID = uid.RTStructureSetStorage
    del dataset.file_meta
    dataset.save_as(directory / "structures.dcm", implicit_vr=True)
    with pytest.warns(UserWarning, match="not loaded") as records:
        assert_array_equal(load_image_folder(tmp_path).images, VOLUME)
    names = re.findall(r"\w+\.dcm", str(records[0].message))
    assert sorted(names) == ["1.dcm", "dose.dcm", "outline_seg.dcm", "scout.dcm"]
    assert_array_equal(load_images(directory / "adc"), VOLUME)


@pytest.mark.parametrize("directory", ["{}", "{}/images"])
def test_groups_raises_if_nothing_identifies_the_subjects(tmp_path, directory):
    write_tree(tmp_path, *(f"{directory.format(label)}/p1_1.png" for label in "ab"))
    original = load_image_folder(tmp_path)
    for data in original, pickle.loads(pickle.dumps(original)), copy.deepcopy(original):
        assert "groups" in list(data.keys())
        assert "pass subjects" in repr(data)
        assert len(data.images) == 2
        for read in (
            "data.groups",
            "data['groups']",
            "data.get('groups')",
            "list({**data}['groups'])",
        ):
            with pytest.raises(ValueError, match="Pass subjects"):
                eval(read)
    original.groups = [1, 1]
    assert original.groups == [1, 1]


@pytest.mark.parametrize(
    ("subjects", "expected"),
    [
        (r"p\d+", ["p1", "p1", "p2"]),
        (r"([^/_]+)_[^/]*$", ["p1", "p1", "p2"]),
        (re.compile(r"(ms)/p(?P<subject>\d)"), ["1", "1", "2"]),
        (lambda path: int(path[4]), ["1", "1", "2"]),
        ("file", ["ms/p1_1.png", "ms/p1_2.png", "ms/p2_1.png"]),
    ],
)
def test_subjects_identifies_the_groups(tmp_path, subjects, expected):
    write_tree(tmp_path, "ms/p1_1.png", "ms/p1_2.png", "ms/p2_1.png")
    assert load_image_folder(tmp_path, subjects=subjects).groups.tolist() == expected


@pytest.mark.parametrize(
    ("subjects", "message"),
    [
        (r"q\d", "no subject in 'ms/p1.png'"),
        ("(", "regular"),
        (3, "regular"),
        ("(p)(1)", "2 groups"),
    ],
)
def test_invalid_subjects_are_refused(tmp_path, subjects, message):
    write_tree(tmp_path, "ms/p1.png")
    with pytest.raises(ValueError, match=message):
        load_image_folder(tmp_path, subjects=subjects)


def test_a_directory_name_or_a_patient_id_joins_two_scans(tmp_path):
    patient_ids = {"a/v0/1": "7", "a/v1/1": "7", "a/v1/2": "8", "a/x": "8", "b/w/1": "v0x"}
    for name, patient_id in patient_ids.items():
        write_dicom(tmp_path / name, VOLUME[0], PatientID=patient_id)
    assert load_image_folder(tmp_path).groups.tolist() == ["v0"] * 4 + ["w"]


@pytest.mark.parametrize("patient_id", ["Anonymous", "ANON", "anonymized_id", "Unknown", ""])
def test_a_placeholder_patient_id_joins_nothing(tmp_path, patient_id):
    for name in "a/p1/1", "a/p2/1", "b/p3/1":
        write_dicom(tmp_path / name, VOLUME[0], PatientID=patient_id, StudyInstanceUID="1.2")
    assert load_image_folder(tmp_path).groups.tolist() == ["p1", "p2", "p3"]
    write_dicom(tmp_path / "b/1", VOLUME[0], PatientID=patient_id, StudyInstanceUID="1.3")
    with pytest.raises(ValueError, match="Pass subjects"):
        load_image_folder(tmp_path)["groups"]


def test_synthetic_slices_have_the_keys_of_a_loaded_tree(tmp_path):
    write_tree(tmp_path, "ms/p1/a.png")
    data = make_brain_slices(4, 3, (40, 48), random_state=0)
    assert set(data) == {*load_image_folder(tmp_path), "DESCR"}
    assert_array_equal(data.images, make_brain_slices(4, 3, (40, 48), random_state=0).images)
    assert data.images.shape == data.masks.shape == (12, 40, 48)
    assert data.slice_indices.tolist() == [0, 1, 2] * 4
    assert len(set(zip(data.groups, data.target, strict=True))) == 4
    assert not data.masks[data.target == 0].any()
    assert data.images[data.masks].mean() > 1.5 * data.images.mean()
    assert "Synthetic" in data.DESCR


@pytest.mark.parametrize("splits", [["test"], ["fold_1", "fold_2"]])
def test_a_single_split_and_folds_are_not_classes(tmp_path, splits):
    for split in splits:
        for label in "ab":
            write_raster(tmp_path / split / label / "1.png", np.eye(4))
    data = load_image_folder(tmp_path)
    assert data.target_names == ["a", "b"]
    assert data.splits.tolist() == np.repeat(splits, 2).tolist()


@pytest.mark.parametrize("mask_directory", ["label", "gt"])
def test_a_directory_of_label_images_is_not_loaded_as_scans(tmp_path, mask_directory):
    write_raster(tmp_path / "ms" / "images" / "1.png", 9 * np.eye(4))
    write_raster(tmp_path / "ms" / mask_directory / "1.png", np.eye(4))
    with pytest.raises(ValueError, match="scans or masks"):
        load_image_folder(tmp_path)
    data = load_image_folder(tmp_path, masks=mask_directory)
    assert data.images.tolist() == [(9 * np.eye(4)).tolist()]


@pytest.mark.filterwarnings("ignore:These files do not match")
@pytest.mark.parametrize("names", [("007", "7"), ("7", "7.0"), ("P1", "p1"), ("p01", "p1")])
def test_two_spellings_of_a_subject_are_refused_by_every_loader(tmp_path, names):
    paths = [f"train/ms/{names[0]}/a.png", f"test/ms/{names[1]}/a.png"]
    write_tree(tmp_path, *paths, "test/control/1.1/a.png", "test/control/1.10/a.png")
    for options in {}, {"layout": "*/{label}/{subject}"}, {"subjects": r"([^/]+)/a"}:
        with pytest.raises(ValueError, match="differ only by case or by zeros"):
            load_image_folder(tmp_path, **options)
    with pytest.raises(ValueError, match="differ only by case or by zeros"):
        load_image_table({"path": paths, "subject": names}, root=tmp_path)
    assert set(load_image_folder(tmp_path, layout="*/control/{subject}").groups) == {"1.1", "1.10"}


def test_a_patient_id_in_subject_directories_of_different_classes_is_refused(tmp_path):
    for name in "a/p1/1", "a/p2/1", "b/p3/1":
        write_dicom(tmp_path / name, VOLUME[0], PatientID="4711")
    with pytest.raises(ValueError, match=r"PatientID '4711'.*Pass subjects"):
        load_image_folder(tmp_path)
    assert load_image_folder(tmp_path, subjects=r"p\d").groups.tolist() == ["p1", "p2", "p3"]


def test_files_that_are_stated_to_be_subjects_can_have_similar_names(tmp_path):
    write_tree(tmp_path, "ms/01.png", "ms/1.png")
    assert set(load_image_folder(tmp_path, subjects="file").groups) == {"ms/01.png", "ms/1.png"}
