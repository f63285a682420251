"""Placement of masks by position, and a phantom in random formats and geometries."""

import tempfile
from itertools import permutations
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from image_writers import (
    SPACING,
    make_volume,
    write_itk,
    write_multiframe,
    write_nifti,
    write_raster,
    write_series,
)
from sklearn_metaheur.datasets import load_image_table, load_images

VOLUME = make_volume((6, 9, 7))
LABELS = np.zeros(VOLUME.shape, np.uint8)
LABELS[2:5, 3:7, 2:5] = 1 + VOLUME[2:5, 3:7, 2:5] % 2
WRITERS = {
    "": write_series,
    ".dcm": write_multiframe,
    ".nii.gz": write_nifti,
    ".nrrd": write_itk,
    ".mha": write_itk,
}
STORAGES = st.fixed_dictionaries(
    {
        "axes": st.sampled_from(list(permutations(range(3)))),
        "steps": st.tuples(*[st.sampled_from([1, -1])] * 3),
    }
)


def write_4d(path, suffix, volumes, arrangement, **storage):
    """Write volumes as a fourth axis, as components, or as DICOM series in one of three orders."""
    if suffix in ("", ".dcm"):
        for index, volume in enumerate(volumes):
            if suffix:
                write_multiframe(path / f"{index}_0", volume, **storage)
            else:
                write_series(path, volume, prefix=f"{index}_", shuffle=False, **storage)
        files = sorted(path.iterdir())
        for file, random_number in zip(
            files, np.random.default_rng(0).permutation(len(files)), strict=True
        ):
            index, frame = map(int, file.name.split("_"))
            dataset = pydicom.dcmread(file)
            dataset.SeriesInstanceUID = "1.2"
            dataset.InstanceNumber = [100 * index + frame, 100 * frame + index, random_number][
                arrangement
            ]
            if arrangement == 2:
                dataset.EchoTime = 8 + 7 * index
            dataset.save_as(file)
    elif suffix == ".nii.gz":
        images = [
            nibabel.load(write_nifti(path.with_name(f"{i}.nii"), volume, **storage))
            for i, volume in enumerate(volumes)
        ]
        nibabel.save(nibabel.concat_images(images), path, dtype=np.float32)
    else:
        images = [SimpleITK.ReadImage(write_itk(path, volume, **storage)) for volume in volumes]
        SimpleITK.WriteImage(
            (SimpleITK.Compose if arrangement else SimpleITK.JoinSeries)(images), path
        )


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    suffixes=st.tuples(*[st.sampled_from(list(WRITERS))] * 2),
    storages=st.tuples(STORAGES, STORAGES),
    spacing=st.tuples(*[st.sampled_from([0.4, 0.9375, 1.0, 3.3])] * 3),
    angles=st.tuples(*[st.sampled_from([0, 0, 9, -14])] * 3),
    margins=st.tuples(*[st.integers(0, 4)] * 6),
    subdivisions=st.tuples(*[st.sampled_from([1, 1, 2, 3])] * 3),
    volume=st.sampled_from([None, 0, 1, 2]),
    arrangement=st.integers(0, 2),
    plane=st.sampled_from(["axial", "coronal"]),
)
def test_a_phantom_and_its_mask_load_alike_from_any_storage(
    suffixes, storages, spacing, angles, margins, subdivisions, volume, arrangement, plane
):
    rotation = Rotation.from_euler("xyz", angles, degrees=True)
    # The mask is its bounding box with any margins, on a grid that can be finer than the scan's.
    mask = np.pad(LABELS[2:5, 3:7, 2:5], np.reshape(margins, (3, 2)))
    mask = np.kron(mask, np.ones(subdivisions, np.uint8))
    mask_spacing = np.divide(spacing, subdivisions)
    offset = (np.subtract((2, 3, 2), margins[::2]) - 0.5) * spacing + mask_spacing / 2
    with tempfile.TemporaryDirectory() as directory:
        scan_path, mask_path = (
            Path(directory, name + suffix) for name, suffix in zip("ab", suffixes, strict=True)
        )
        geometry = {"spacing": spacing, "rotation": rotation, **storages[0]}
        if volume is None:
            WRITERS[suffixes[0]](scan_path, VOLUME, **geometry)
        else:
            volumes = [VOLUME + 300 * (index - volume) for index in range(3)]
            write_4d(scan_path, suffixes[0], volumes, arrangement, **geometry)
        geometry = {"spacing": mask_spacing, "offset": offset, "rotation": rotation, **storages[1]}
        WRITERS[suffixes[1]](mask_path, mask, **geometry)
        table = {"path": [scan_path], "mask": [mask_path]}
        data = load_image_table(table, volume=volume, plane=plane, n_jobs=1)
    for actual, axial in (data.images, VOLUME), (data.masks, LABELS):
        assert_array_equal(actual, axial if plane == "axial" else axial[::-1].swapaxes(0, 1))
    assert_allclose(data.spacing[0], (spacing[plane == "axial"], spacing[2]), rtol=1e-5)


def load_mask(directory):
    return load_images(directory, masks="mask*", drop_constant=False)[1]


def test_a_shifted_mask_is_placed_and_a_distant_one_is_refused(tmp_path):
    write_nifti(tmp_path / "scan.nii", VOLUME)
    write_itk(tmp_path / "mask.nrrd", LABELS, offset=(0, -SPACING[1], 2 * SPACING[2]))
    assert_array_equal(load_mask(tmp_path), np.roll(LABELS, (-1, 2), (1, 2)))
    write_itk(tmp_path / "mask.nrrd", LABELS, offset=(0, 0, 10))
    with pytest.raises(ValueError, match=r"mask\.nrrd cannot be placed.*no voxel"):
        load_mask(tmp_path)


def test_an_oblique_coarser_mask_is_placed_as_itk_resamples_it(tmp_path):
    scan = SimpleITK.ReadImage(write_itk(tmp_path / "scan.mha", VOLUME))
    rotation = Rotation.from_euler("xz", (7, 21), degrees=True)
    geometry = {"spacing": (4.1, 0.71, 1.13), "offset": (-1, -1, -1), "rotation": rotation}
    mask = SimpleITK.ReadImage(write_itk(tmp_path / "mask.mha", LABELS, **geometry))
    expected = SimpleITK.Resample(mask, scan, interpolator=SimpleITK.sitkNearestNeighbor)
    assert_array_equal(load_mask(tmp_path), SimpleITK.GetArrayFromImage(expected))
    assert SimpleITK.GetArrayFromImage(expected).any()


@pytest.mark.parametrize("affine", [np.eye(4), np.diag([-0.75, -0.5, 3, 1]), None, "itk"], ids=str)
def test_a_mask_with_a_default_header_is_refused(tmp_path, affine):
    write_nifti(tmp_path / "scan.nii", VOLUME, offset=(-20, -8, 10))
    if isinstance(affine, str):
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(LABELS), tmp_path / "mask.nii")
    else:
        nibabel.save(nibabel.Nifti1Image(LABELS.T, affine), tmp_path / "mask.nii")
    with pytest.raises(ValueError, match=r"mask\.nii has a default header"):
        load_mask(tmp_path)


def test_a_stack_without_positions_is_refused_for_a_series_of_another_order(tmp_path):
    write_series(tmp_path, VOLUME, shuffle=False, steps=(-1, 1, 1))
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(LABELS), tmp_path / "mask.tif")
    with pytest.raises(ValueError, match="order of its slices"):
        load_mask(tmp_path)


def test_one_2d_mask_is_refused_for_a_whole_series(tmp_path):
    write_series(tmp_path, VOLUME)
    write_raster(tmp_path / "mask.png", LABELS[2])
    with pytest.raises(ValueError, match=r"shape is \(1, 9, 7\)"):
        load_mask(tmp_path)
