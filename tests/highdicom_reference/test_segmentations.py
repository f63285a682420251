"""DICOM Segmentations that highdicom writes and reads."""

import highdicom
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydicom.sr.codedict import codes

from image_writers import (
    SPACING,
    make_volume,
    write_nifti,
    write_series,
)
from sklearn_metaheur.datasets import load_image_table, load_images

VOLUME = make_volume((6, 9, 7))
LABELS = np.zeros(VOLUME.shape, np.uint8)
LABELS[2:5, 3:7, 2:5] = 1 + VOLUME[2:5, 3:7, 2:5] % 2


def load_mask(directory):
    return load_images(directory, masks="mask*", drop_constant=False)[1]


def write_source_series(directory, heights):
    """Return the data sets of a series at the given heights, as highdicom needs them."""
    keywords = ["PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"]
    attributes = dict.fromkeys([*keywords, "StudyID", "StudyDate", "StudyTime"], "")
    attributes |= {"StudyInstanceUID": "1.2", "FrameOfReferenceUID": "1.3", "SliceThickness": 5}
    attributes["Modality"] = "MR"
    write_series(directory, VOLUME, attributes, shuffle=False)
    datasets = []
    for path, height in zip(sorted(directory.iterdir()), heights, strict=True):
        datasets.append(pydicom.dcmread(path))
        datasets[-1].ImagePositionPatient[2] = height
        datasets[-1].save_as(path)
    return datasets


def write_segmentation(path, sources, pixels, segmentation_type, segment_count=2):
    descriptions = [
        highdicom.seg.SegmentDescription(number, "tissue", *[codes.SCT.Tissue] * 2, "MANUAL")
        for number in range(1, segment_count + 1)
    ]
    arguments = (pixels, segmentation_type, descriptions, "1.4", 1, "1.5", 1, *"abcd")
    highdicom.seg.Segmentation(sources, *arguments).save_as(path)


EVEN_HEIGHTS = [0, 3, 6, 9, 12, 15]
UNEVEN_HEIGHTS = [0, 1, 3, 7.5, 9, 15]


@pytest.mark.filterwarnings("ignore::UserWarning:highdicom")
@pytest.mark.parametrize("heights", [EVEN_HEIGHTS, UNEVEN_HEIGHTS], ids=["even", "uneven"])
@pytest.mark.parametrize("segmentation_type", ["BINARY", "LABELMAP", "FRACTIONAL"])
def test_a_segmentation_is_as_highdicom_reads_it(tmp_path, segmentation_type, heights):
    sources = write_source_series(tmp_path, heights)
    labels = LABELS.copy()
    labels[3] = 0
    write_segmentation(tmp_path / "mask.dcm", sources, labels, segmentation_type)
    expected = highdicom.seg.segread(tmp_path / "mask.dcm").get_pixels_by_source_instance(
        [source.SOPInstanceUID for source in sources], combine_segments=True
    )
    assert_array_equal(expected, labels)
    assert_array_equal(load_mask(tmp_path), expected, strict=True)


@pytest.mark.filterwarnings("ignore::UserWarning:highdicom")
@pytest.mark.parametrize("lesion_number", [1, 2])
def test_a_segment_inside_another_is_kept(tmp_path, lesion_number):
    segments = np.stack([LABELS == 2, LABELS > 0][:: 1 if lesion_number == 1 else -1], axis=-1)
    write_segmentation(
        tmp_path / "mask.dcm", write_source_series(tmp_path, EVEN_HEIGHTS), segments, "BINARY"
    )
    assert_array_equal(load_mask(tmp_path), np.take([0, 3 - lesion_number, lesion_number], LABELS))


@pytest.mark.filterwarnings("ignore::UserWarning:highdicom")
def test_the_fractions_of_one_segment_are_kept(tmp_path):
    sources = write_source_series(tmp_path, EVEN_HEIGHTS)
    write_segmentation(tmp_path / "mask.dcm", sources, LABELS * 0.4, "FRACTIONAL", 1)
    assert_allclose(load_mask(tmp_path), LABELS * 0.4, atol=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning:highdicom")
def test_a_segmentation_is_placed_on_a_converted_scan_but_not_between_uneven_slices(tmp_path):
    sources = write_source_series(tmp_path / "source", np.add(EVEN_HEIGHTS, 20).tolist())
    write_segmentation(tmp_path / "mask.dcm", sources, LABELS, "BINARY")
    write_nifti(tmp_path / "scan.nii", VOLUME, axes=(2, 0, 1), steps=(1, -1, 1))
    write_source_series(tmp_path / "uneven", np.add(UNEVEN_HEIGHTS, 20).tolist())
    data = load_image_table({"path": ["scan.nii"], "mask": ["mask.dcm"]}, root=tmp_path)
    assert_array_equal(data.masks, LABELS)
    with pytest.raises(ValueError, match="at the position of no slice"):
        load_image_table({"path": ["uneven"], "mask": ["mask.dcm"]}, root=tmp_path)


def test_a_regular_mask_is_placed_on_each_slice_of_an_uneven_series(tmp_path):
    write_source_series(tmp_path, [20, 21, 23, 27, 29, 35])
    mask = make_volume((16, 9, 7), dtype=np.uint8)
    write_nifti(tmp_path / "mask.nii", mask, spacing=(1, *SPACING[1:]))
    assert_array_equal(load_mask(tmp_path), mask[[0, 1, 3, 7, 9, 15]])
