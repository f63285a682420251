"""Orientation, slice selection and spacing of volumes in every format."""

from itertools import permutations
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal

from image_writers import (
    SPACING,
    make_volume,
    write_dicom,
    write_itk,
    write_multiframe,
    write_nifti,
    write_raster,
    write_series,
)
from sklearn_metaheur.datasets import load_image_folder, load_images

VOLUME = make_volume()
WRITERS = {
    "series": write_series,
    "enhanced.dcm": write_multiframe,
    "a.nii.gz": write_nifti,
    "a.nrrd": write_itk,
    "a.mha": write_itk,
}


@pytest.mark.parametrize("steps", [(1, 1, 1), (-1, 1, -1), (1, -1, 1)], ids=str)
@pytest.mark.parametrize("axes", list(permutations(range(3))), ids=str)
@pytest.mark.parametrize("name", WRITERS)
def test_the_same_anatomy_gives_the_same_array(tmp_path, name, axes, steps):
    WRITERS[name](tmp_path / "ms" / name, VOLUME, axes=axes, steps=steps)
    assert_array_equal(load_images(tmp_path / "ms"), VOLUME, strict=True)
    data = load_image_folder(tmp_path, slices=[0.75, 0.0, 0.5])
    assert_array_equal(data.images, VOLUME[[3, 0, 2]])
    assert data.slice_indices.tolist() == [3, 0, 2]
    assert_allclose(data.spacing, [SPACING[1:]] * 3)


def test_axial_slices_are_in_radiological_orientation(tmp_path):
    voxels = np.zeros((4, 5, 3), np.int16)
    voxels[-1, -1, -1] = 1  # right, anterior and superior
    nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), tmp_path / "a.nii")
    assert np.argwhere(load_images(tmp_path / "a.nii")).tolist() == [[2, 0, 0]]


def test_nibabels_sample_matches_itk():
    path = Path(nibabel.__file__).parent / "tests" / "data" / "anatomical.nii"
    expected = SimpleITK.DICOMOrient(SimpleITK.ReadImage(path), "LPS")
    assert_array_equal(load_images(path), SimpleITK.GetArrayFromImage(expected))


def test_plane_selects_coronal_or_sagittal_slices(tmp_path):
    path = write_nifti(tmp_path / "a.nii", VOLUME)
    assert_array_equal(load_images(path, plane="coronal")[2], VOLUME[::-1, 2])
    assert_array_equal(load_images(path, plane="sagittal")[2], VOLUME[::-1, :, 2])


@pytest.mark.parametrize("axes", [(2, 0, 1), (0, 1, 2)], ids=str)
@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_one_sagittal_slice_is_one_image(tmp_path, name, axes):
    writer = write_nifti if name == "a.nii" else write_itk
    path = writer(tmp_path / name, VOLUME[:, :, :1], axes=axes)
    assert_array_equal(load_images(path, slices=[0.4, 0.6]), [VOLUME[::-1, :, 0]])


def test_one_rotated_dicom_slice_is_reoriented(tmp_path):
    write_series(tmp_path, VOLUME[:1], axes=(0, 2, 1), steps=(1, -1, 1))
    assert_array_equal(load_images(tmp_path / "IM1"), VOLUME[:1])


@pytest.mark.parametrize(
    ("slices", "expected"), [(0, [0]), (0.5, [2]), (slice(1, 3), [1, 2]), ([-1, 4], [4, 4])]
)
def test_slices_selects_by_index_or_position(tmp_path, slices, expected):
    path = write_nifti(tmp_path / "a.nii.gz", VOLUME, steps=(-1, 1, 1))
    assert_array_equal(load_images(path, slices=slices), VOLUME[expected])


@pytest.mark.parametrize("slices", [5, 1.5, [], "middle", slice(9, None), True])
def test_invalid_slices_are_refused(tmp_path, slices):
    with pytest.raises(ValueError, match=r"a\.nii: slices must select some of its 5"):
        load_images(write_nifti(tmp_path / "a.nii", VOLUME), slices=slices)


@pytest.mark.parametrize("name", ["a.nii", "time.nrrd", "components.mha", "series"])
def test_a_4d_scan_requires_volume(tmp_path, name):
    volumes = np.stack([VOLUME, VOLUME + 9])
    path = tmp_path / name
    if name == "a.nii":
        nibabel.save(nibabel.Nifti1Image(volumes.T, np.diag([-1, -1, 1, 1])), path)
    elif name == "series":
        for index, volume in enumerate(volumes):
            attributes = {"SeriesInstanceUID": "1.2", "InstanceNumber": index + 1}
            write_series(path, volume, attributes, prefix="BA"[index])
    else:
        combine = SimpleITK.JoinSeries if name == "time.nrrd" else SimpleITK.Compose
        SimpleITK.WriteImage(combine(*map(SimpleITK.GetImageFromArray, volumes)), path)
    assert_array_equal(load_images(path, volume=1), VOLUME + 9)
    for volume in None, 2:
        with pytest.raises(
            ValueError, match=rf"volume must be an integer in \[0, 1\].*got {volume}"
        ):
            load_images(path, volume=volume)


def test_two_series_in_one_directory_are_two_volumes(tmp_path):
    write_series(tmp_path, VOLUME, prefix="A")
    write_series(tmp_path, VOLUME + 1, prefix="B")
    assert_array_equal(load_images(tmp_path, slices=0.5), [VOLUME[2], VOLUME[2] + 1])


def test_a_series_without_positions_is_ordered_by_instance_number(tmp_path):
    for name, number in zip("abc", (2, 0, 1), strict=True):
        write_dicom(tmp_path / name, VOLUME[number], SeriesInstanceUID="1.2", InstanceNumber=number)
    assert_array_equal(load_images(tmp_path), VOLUME[:3])


def test_listed_dicom_files_keep_their_order_unless_slices_is_given(tmp_path):
    paths = sorted(write_series(tmp_path, VOLUME, shuffle=False).iterdir())
    assert_array_equal(load_images(paths[::-1]), VOLUME[::-1])
    assert_array_equal(load_images(paths[::-1], slices=[1]), VOLUME[[1]])


def test_a_series_with_a_missing_slice_is_not_resliced(tmp_path):
    write_series(tmp_path, VOLUME, shuffle=False, axes=(2, 0, 1))
    (tmp_path / "IM3").unlink()
    with pytest.raises(ValueError, match="plane='sagittal'"):
        load_images(tmp_path)
    assert len(load_images(tmp_path, plane="sagittal")) == 5


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_non_finite_voxels_become_zero(tmp_path, name):
    voxels = VOLUME.astype(np.float32)
    voxels[1, 2, :2] = np.nan, np.inf
    path = (write_nifti if name == "a.nii" else write_itk)(tmp_path / name, voxels)
    assert_array_equal(load_images(path), np.nan_to_num(voxels, posinf=0))


def test_a_zero_sform_falls_back_to_the_qform(tmp_path):
    source = nibabel.load(write_nifti(tmp_path / "a.nii", VOLUME, axes=(1, 2, 0)))
    image = nibabel.Nifti1Image(np.asarray(source.dataobj), None)
    image.header.set_qform(source.affine, 1)
    image.header["sform_code"] = 1
    nibabel.save(image, tmp_path / "b.nii")
    assert_array_equal(load_images(tmp_path / "b.nii"), VOLUME)


def test_nifti_scaling_and_units_are_applied(tmp_path):
    image = nibabel.Nifti1Image(VOLUME.T, np.diag([-250, -500, 900, 1]))
    image.header.set_slope_inter(0.5, 3)
    image.header.set_xyzt_units("micron", "sec")
    (tmp_path / "ms").mkdir()
    nibabel.save(image, tmp_path / "ms" / "a.nii")
    data = load_image_folder(tmp_path)
    assert_array_equal(data.images, VOLUME * 0.5 + 3)
    assert_allclose(data.spacing[0], [0.5, 0.25])


@pytest.mark.parametrize("name", ["a.hdr", "a.hdr.gz", "a.nhdr", "a.mhd", "a.mgz"])
def test_a_detached_header_and_its_data_are_one_volume(tmp_path, name):
    voxels = VOLUME.copy()
    voxels[0, 0, :2] = 8, 5  # the first bytes of a DICOM file without a preamble
    (write_itk if name in ("a.nhdr", "a.mhd") else write_nifti)(tmp_path / name, voxels)
    assert_array_equal(load_images(tmp_path), voxels)


def test_the_data_file_of_a_nifti_pair_can_be_listed(tmp_path):
    assert_array_equal(load_images(write_nifti(tmp_path / "a.img", VOLUME)), VOLUME)


@pytest.mark.parametrize("name", WRITERS)
def test_constant_slices_of_volumes_are_omitted_from_directories(tmp_path, name):
    voxels = VOLUME.copy()
    voxels[0] = 0
    voxels[3] = 7
    path = WRITERS[name](tmp_path / "ms" / "p1" / name, voxels)
    write_raster(tmp_path / "normal" / "p2" / "constant.png", voxels[0])
    data = load_image_folder(tmp_path)
    assert data.slice_indices.tolist() == [1, 2, 4, 0]
    assert_array_equal(data.images, voxels[[1, 2, 4, 0]])
    assert_array_equal(load_images(tmp_path / "ms" / "p1"), data.images[:3])
    assert_array_equal(load_images(path, drop_constant=False), voxels)
    with pytest.raises(ValueError, match=r"Every selected slice of .*p1.* is constant"):
        load_image_folder(tmp_path, slices=[0, 3])


def test_a_blank_volume_is_an_error_and_a_ramp_is_kept(tmp_path):
    path = write_nifti(tmp_path / "ms" / "a.nii", 0 * VOLUME)
    assert len(load_images(path)) == 5
    with pytest.raises(ValueError, match=r"a\.nii is constant"):
        load_image_folder(tmp_path)
    write_nifti(path, np.indices(VOLUME.shape, np.int16)[0])
    assert load_image_folder(tmp_path, slices=[1, 3]).images[:, 0, 0].tolist() == [1, 3]


def test_spacing_resamples_to_a_common_grid(tmp_path):
    (tmp_path / "ms").mkdir()
    for name, step, count in ("fine", 0.5, 80), ("coarse", 1.25, 48):
        millimetres = (np.arange(count) - (count - 1) / 2) * step
        voxels = np.add.outer(millimetres, 0.3 * millimetres)[..., None] + 0.1
        image = nibabel.Nifti1Image(voxels, np.diag([-step, -step, 1, 1]))
        nibabel.save(image, tmp_path / "ms" / f"{name}.nii")
    data = load_image_folder(tmp_path, (10, 8), spacing=(2, 2.5))
    expected = np.add.outer(0.3 * 2 * (np.arange(10) - 4.5), 2.5 * (np.arange(8) - 3.5)) + 0.1
    assert_allclose(data.images, [expected] * 2, atol=0.05)
    assert_array_equal(data.spacing, [[2, 2.5]] * 2)
    assert load_images(tmp_path / "ms" / "fine.nii", spacing=2).shape == (1, 20, 20)
    assert_allclose(load_image_folder(tmp_path, (10, 20)).spacing, [[6, 3], [4, 2]])


def test_spacing_pads_a_small_field_of_view_with_the_minimum(tmp_path):
    images = load_images(write_nifti(tmp_path / "a.nii", VOLUME), (12, 8), spacing=SPACING[1:])
    expected = np.pad(VOLUME[0], [(2, 2), (1, 1)], constant_values=VOLUME[0].min())
    assert_array_equal(images[0], expected)


def test_spacing_is_refused_for_files_without_one(tmp_path):
    with pytest.raises(ValueError, match=r"a\.png records none"):
        load_images(write_raster(tmp_path / "a.png", VOLUME[0]), spacing=1)
