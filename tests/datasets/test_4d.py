"""The selection of one volume from 4-D data, and the geometry that headers record."""

import shutil

import nibabel
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

from image_writers import (
    make_item,
    make_multiframe,
    make_volume,
    save_dataset,
    write_dicom,
    write_nrrd,
    write_series,
)
from sklearn_metaheur.datasets import load_image_table, load_images

VOLUMES = make_volume((3, 5, 8, 6), dtype=np.uint16)
VOLUME = VOLUMES[0]


def write_shuffled_series(directory, volumes, make_attributes):
    """Write the slices of `volumes` with instance numbers in random order."""
    shape = volumes.shape[:2]
    numbers = np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape)
    for (volume, index), number in np.ndenumerate(numbers):
        attributes = {"SeriesInstanceUID": "1.2", "InstanceNumber": int(number) + 1}
        attributes |= make_attributes(volume, index)
        pixels = volumes[volume, [index]]
        write_series(directory, pixels, attributes, f"{volume}_{index}_", offset=(3 * index, 0, 0))


@pytest.mark.parametrize("slice_count", [1, 5])
@pytest.mark.parametrize(
    "make_attributes",
    [
        lambda volume, index: {"TemporalPositionIdentifier": volume + 1},
        lambda volume, index: {"EchoTime": 8 + volume},
        lambda volume, index: {"DiffusionBValue": 500.0 * volume},
        lambda volume, index: {"TriggerTime": 90 * volume + 40 * index},
        lambda volume, index: {"AcquisitionTime": f"12{volume:02}{index:02}"},
    ],
    ids=["time point", "echo", "b-value", "trigger", "acquisition"],
)
def test_volume_follows_the_headers_and_not_the_instance_numbers(
    tmp_path, make_attributes, slice_count
):
    write_shuffled_series(tmp_path, VOLUMES[:, :slice_count], make_attributes)
    for index, volume in enumerate(VOLUMES):
        assert_array_equal(load_images(tmp_path, volume=index), volume[:slice_count])
    assert_array_equal(load_images(tmp_path.iterdir(), volume=1), VOLUMES[1, :slice_count])
    with pytest.raises(ValueError, match="volume=0 to 2"):
        load_images(tmp_path)


def test_a_series_that_nothing_divides_into_volumes_is_refused(tmp_path):
    write_shuffled_series(tmp_path, VOLUMES, lambda volume, index: {})
    with pytest.raises(ValueError, match="complete volumes"):
        load_images(tmp_path, volume=0)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["2_4_1"], "3 frames at the position.*but 2"),
        (["0_0_1", "1_1_1", "1_2_1", "1_3_1", "2_4_1"], "complete volumes"),
    ],
)
def test_an_incomplete_4d_series_is_refused(tmp_path, names, message):
    write_shuffled_series(tmp_path, VOLUMES, lambda volume, index: {"EchoNumbers": volume})
    for name in names:
        (tmp_path / name).unlink()
    with pytest.raises(ValueError, match=message):
        load_images(tmp_path, volume=0)


def test_a_repeated_slice_is_named(tmp_path):
    write_series(tmp_path, VOLUME)
    shutil.copy(tmp_path / "IM2", tmp_path / "copy")
    with pytest.raises(ValueError, match=r"2 frames at the position .*IM2, copy"):
        load_images(tmp_path)


def test_volume_selects_among_enhanced_files(tmp_path):
    for index, volume in enumerate(VOLUMES):
        dataset = make_multiframe(volume)
        dataset.update({"SeriesInstanceUID": "1.2", "InstanceNumber": 3 - index})
        for group in dataset.PerFrameFunctionalGroupsSequence:
            group.FrameContentSequence = [make_item(TemporalPositionIndex=index + 1)]
        save_dataset(tmp_path / f"{index}.dcm", dataset)
    assert_array_equal(load_images(tmp_path, volume=2), VOLUMES[2])


def test_volume_is_not_ignored_for_3d_data(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME)
    for path in tmp_path / "a.tif", write_series(tmp_path / "series", VOLUME):
        with pytest.raises(ValueError, match="1 volume"):
            load_images(path, volume=1)


@pytest.mark.parametrize(
    ("axes", "options"),
    [("ZCYX", {"imagej": True}), ("TZYX", {"imagej": True}), ("CZYX", {"ome": True}), ("TCYX", {})],
)
def test_volume_selects_from_a_tiff_hyperstack(tmp_path, axes, options):
    voxels = VOLUMES if axes[1] == "Z" else VOLUMES.swapaxes(0, 1)
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, voxels, photometric="minisblack", metadata={"axes": axes}, **options)
    assert_array_equal(load_images(path, volume=1), VOLUMES[1])
    with pytest.raises(ValueError, match="volume=0 to 2"):
        load_images(path)


def test_an_nrrd_list_axis_holds_volumes_and_a_color_axis_colors(tmp_path):
    voxels = np.moveaxis(VOLUMES, 0, -1).astype(np.uint8)
    path = write_nrrd(tmp_path / "a.nrrd", voxels, "kinds: list domain domain domain")
    assert_array_equal(load_images(path, volume=1), VOLUMES[1])
    with pytest.raises(ValueError, match="volume=0 to 2"):
        load_images(path)
    write_nrrd(path, voxels, "kinds: RGB-color domain domain domain")
    assert_array_equal(load_images(path, channels="rgb"), voxels)


@pytest.mark.parametrize("step", [4, -4])
def test_a_spect_reconstruction_is_oriented(tmp_path, step):
    detector = make_item(ImagePositionPatient=[1, 2, 3], ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    path = write_dicom(
        tmp_path / "a.dcm",
        np.ascontiguousarray(VOLUME[:: np.sign(step)]),
        SOPClassUID=uid.NuclearMedicineImageStorage,
        DetectorInformationSequence=[detector],
        SliceVector=[1, 2, 3, 4, 5],
        SpacingBetweenSlices=step,
    )
    assert_array_equal(load_images(path), VOLUME)
    assert_array_equal(load_images(path, plane="coronal"), VOLUME[::-1].swapaxes(0, 1))


def test_plane_is_refused_for_frames_without_positions(tmp_path):
    with pytest.raises(ValueError, match=r"no slice positions.*plane='coronal'"):
        load_images(write_dicom(tmp_path / "a.dcm", VOLUME), plane="coronal")


def test_a_vendors_grid_of_slices_is_refused(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", VOLUME[0], ImageType=["ORIGINAL", "PRIMARY", "VFRAME"])
    with pytest.raises(ValueError, match=r"tiled slices.*dcm2niix"):
        load_images(path)


def load_spacing(path):
    return load_image_table({"path": [path]}).spacing


def test_each_file_of_a_series_has_its_own_spacing(tmp_path):
    for name, step in ("a", 0.1), ("b", 0.2), ("c", 0.1):
        write_dicom(tmp_path / name, VOLUME[0], SeriesInstanceUID="1.2", PixelSpacing=[step, step])
    assert_allclose(load_spacing(tmp_path), [[0.1, 0.1], [0.2, 0.2], [0.1, 0.1]])


@pytest.mark.parametrize(
    ("unit", "expected"), [("microns", 0.025), ("um", 0.025), ("cm", 250), ("pixel", np.nan)]
)
def test_nrrd_units_are_converted_to_millimeters(tmp_path, unit, expected):
    units = f'"{unit}" ' * 3
    directions = "space directions: (25,0,0) (0,25,0) (0,0,25)"
    write_nrrd(tmp_path / "a.nrrd", VOLUME, "space: LPS", directions, f"space units: {units}")
    write_nrrd(tmp_path / "b.nrrd", VOLUME, "spacings: 25 25 25", f"units: {units}")
    assert_allclose(load_spacing(tmp_path), np.full((10, 2), expected))


def test_spacing_is_nan_for_a_file_that_records_none(tmp_path):
    write_nrrd(tmp_path / "a.nrrd", VOLUME)
    header = "NDims = 3\nDimSize = 6 8 5\nElementType = MET_USHORT\nElementDataFile = LOCAL\n"
    (tmp_path / "b.mha").write_bytes(header.encode() + VOLUME.tobytes())
    nibabel.save(nibabel.Nifti1Image(VOLUME.T, None), tmp_path / "c.nii")
    assert_array_equal(load_spacing(tmp_path), np.full((15, 2), np.nan))
