"""Pairing and alignment of masks."""

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from pydicom import uid
from pydicom.pixels import pack_bits

from image_writers import (
    make_item,
    make_multiframe,
    make_volume,
    save_dataset,
    write_itk,
    write_nifti,
    write_raster,
    write_series,
)
from sklearn_metaheur.datasets import load_image_folder, load_images

VOLUME = make_volume()


def compute_mask(images):
    """Return labels that depend on the pixels, so that any wrong pair or flip is detected."""
    return (images // 70 * 3).astype(np.uint8)


def write_scan(path, voxels):
    if path.suffix == ".png":
        return write_raster(path, voxels[0])
    return write_nifti(path, voxels) if path.suffix else write_series(path, voxels)


@pytest.mark.parametrize(
    ("scan_name", "mask_name", "glob"),
    [
        ("{label}/{n}.png", "{label}/{n}_mask.png", "*_mask.png"),
        ("{label}/case ({n}).png", "{label}/case ({n})_MASK.PNG", "**/*mask*"),
        ("{label}/image{n}.png", "{label}/mask{n}.png", "mask*"),
        ("{label}/images/{n}.png", "{label}/masks/{n}.png", "masks/*"),
        ("images/{label}/{n}.png", "masks/{label}/{n}.png", "masks/**/*.png"),
        ("{label}/p{n}/t2.png", "{label}/p{n}/mask.png", "mask.png"),
        ("{label}/p{n}/flair.nii", "{label}/p{n}/consensus.nii", "consensus.*"),
        ("{label}/p{n}/flair_mni.nii", "{label}/p{n}/rater2_mask_mni.nii", "*mask*"),
        ("{label}/p{n}/flair.nii", "masks/p{n}.nii.gz", "masks"),
        ("{label}/p{n}_flair.nii", "{label}/p{n}_lesion_mask.nii.gz", "*_mask.nii.gz"),
        ("{label}/p{n}.nii", "{label}/p{n}_roi.nii", "*_roi.nii"),
        ("{label}/p{n}/t2", "{label}/p{n}/mask.nii.gz", "*mask.nii.gz"),
        ("{label}/p{n}/t2", "{label}/p{n}/mask", "mask/*"),
    ],
)
def test_each_scan_gets_its_own_mask(tmp_path, scan_name, mask_name, glob):
    for number, label in (1, "ms"), (11, "ms"), (2, "control"):
        voxels = make_volume(seed=number)
        write_scan(tmp_path / scan_name.format(label=label, n=number), voxels)
        mask_path = tmp_path / mask_name.format(label=label, n=number)
        if mask_path.suffix == ".PNG":
            write_raster(mask_path, compute_mask(voxels[0]))
        else:
            write_scan(mask_path, compute_mask(voxels))
    data = load_image_folder(tmp_path, masks=glob)
    assert data.target_names == ["control", "ms"]
    assert len(data.images) == (3 if scan_name.endswith(".png") else 15)
    assert_array_equal(data.masks, compute_mask(data.images))
    if "mask" in mask_name.lower():
        assert_array_equal(load_image_folder(tmp_path).images, data.images)


def test_numbered_series_and_slices_are_not_mistaken_for_numbered_subjects(tmp_path):
    for subject, series in ("1", "2"), ("2", "1"):
        voxels = make_volume(seed=int(subject))
        write_series(tmp_path / subject / series, voxels, prefix="")
        write_nifti(tmp_path / "masks" / f"{subject}.nii", compute_mask(voxels))
    data = load_image_folder(tmp_path, labels={1: "a", 2: "b"}, masks="masks/*")
    assert_array_equal(data.masks, compute_mask(data.images))


def test_masks_false_loads_files_that_are_named_like_masks(tmp_path):
    write_raster(tmp_path / "with_mask" / "a_mask.png", VOLUME[0])
    assert load_image_folder(tmp_path, masks=False).target_names == ["with_mask"]
    assert len(load_images(tmp_path)) == 1


@pytest.mark.parametrize("name", ["mask.nii.gz", "outline.seg.nrrd"])
def test_a_mask_follows_its_scans_orientation_and_slices(tmp_path, name):
    voxels = VOLUME.copy()
    voxels[1] = 0
    write_series(tmp_path / "p1" / "dicom", voxels, steps=(-1, -1, 1))
    writer = write_nifti if name == "mask.nii.gz" else write_itk
    writer(tmp_path / "p1" / name, compute_mask(voxels), axes=(2, 0, 1), steps=(1, -1, -1))
    data = load_image_folder(tmp_path, labels={"p1": "ms"}, masks=name, slices=[4, 1, 2])
    assert_array_equal(data.masks, compute_mask(VOLUME[[4, 2]]))
    images, masks = load_images(tmp_path / "p1", masks=name, plane="coronal")
    assert_array_equal(masks, compute_mask(images))


def test_2d_masks_follow_the_files_of_a_series(tmp_path):
    write_series(tmp_path, VOLUME, shuffle=False, steps=(-1, 1, -1))
    for index, pixels in enumerate(VOLUME[::-1, :, ::-1]):
        write_raster(tmp_path / f"IM{index + 1}_mask.png", compute_mask(pixels))
    expected = compute_mask(VOLUME)
    assert_array_equal(load_images(tmp_path, masks="*.png")[1], expected)
    (tmp_path / "IM1_mask.png").unlink()
    with pytest.raises(ValueError, match=r"without a mask.*IM1\."):
        load_images(tmp_path, masks="*.png")
    expected[-1] = 0
    assert_array_equal(load_images(tmp_path, masks="*.png", allow_missing_masks=True)[1], expected)


def test_a_dicom_mask_ignores_the_intensity_attributes_copied_from_its_scan(tmp_path):
    attributes = {"RescaleSlope": 1, "RescaleIntercept": -1024, "PixelPaddingValue": 0}
    write_series(tmp_path / "ct", VOLUME, attributes)
    write_series(tmp_path / "mask", compute_mask(VOLUME), attributes)
    assert_array_equal(load_images(tmp_path, masks="mask/*")[1], compute_mask(VOLUME))


@pytest.mark.parametrize("shape", [(5, 8, 6), (5, 7, 5)], ids=["byte-aligned", "unaligned"])
def test_a_dicom_segmentation_is_placed_by_position(tmp_path, shape):
    voxels = make_volume(shape)
    expected = (voxels // 70).astype(np.uint8)
    expected[[0, 2, 4]] = 0
    write_series(tmp_path, voxels, steps=(1, -1, 1))
    dataset = make_multiframe(expected, frame_indices=[3, 1, 1, 3])
    segment_numbers = [1, 1, 2, 2]
    frames = dataset.pixel_array == np.reshape(segment_numbers, (-1, 1, 1))
    dataset.update({"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0})
    dataset.update({"SOPClassUID": uid.SegmentationStorage, "SegmentationType": "BINARY"})
    dataset.PixelData = pack_bits(frames.astype(np.uint8))
    for group, number in zip(
        dataset.PerFrameFunctionalGroupsSequence, segment_numbers, strict=True
    ):
        group.SegmentIdentificationSequence = [make_item(ReferencedSegmentNumber=number)]
    save_dataset(tmp_path / "outlines.dcm", dataset)
    assert_array_equal(load_images(tmp_path, masks="outlines.dcm")[1], expected)
    position = dataset.PerFrameFunctionalGroupsSequence[0].PlanePositionSequence[0]
    position.ImagePositionPatient[2] += 1.5
    save_dataset(tmp_path / "outlines.dcm", dataset)
    with pytest.raises(ValueError, match="not on the voxel grid"):
        load_images(tmp_path, masks="outlines.dcm")


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_palette_mask_keeps_its_labels(tmp_path, suffix):
    write_raster(tmp_path / "a.png", VOLUME[0])
    mask = Image.fromarray(compute_mask(VOLUME[0]))
    mask.putpalette(range(200, 221))
    mask.save(tmp_path / f"a_mask.{suffix}")
    assert_array_equal(load_images(tmp_path, masks="*_mask.*")[1], compute_mask(VOLUME[:1]))


@pytest.mark.parametrize("shape", [(16, 18), (5, 4), (3, 5)])
def test_masks_are_resized_by_nearest_neighbour(tmp_path, shape):
    mask = compute_mask(VOLUME)
    write_nifti(tmp_path / "a.nii", VOLUME)
    write_nifti(tmp_path / "a_mask.nii", mask)
    rows = (2 * np.arange(shape[0]) + 1) * 8 // (2 * shape[0])
    columns = (2 * np.arange(shape[1]) + 1) * 6 // (2 * shape[1])
    assert_array_equal(
        load_images(tmp_path, shape, masks="*_mask.nii")[1], mask[:, rows][..., columns]
    )


def test_masks_are_cropped_and_padded_with_their_images(tmp_path):
    write_nifti(tmp_path / "a.nii", VOLUME)
    write_nifti(tmp_path / "a_mask.nii", compute_mask(VOLUME))
    images, masks = load_images(tmp_path, (4, 10), spacing=(0.5, 0.75), masks="*_mask.nii")
    assert_array_equal(images[..., 2:8], VOLUME[:, 2:6])
    assert_array_equal(masks, np.pad(compute_mask(VOLUME)[:, 2:6], [(0, 0), (0, 0), (2, 2)]))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ms/1.png", "ms/1_mask.png", "ms/1_2.png"], r"without a mask.*1_2\.png"),
        (["ms/1.png", "ms/1_mask.png", "ms/2_mask.png"], r"without a scan: .*2_mask\.png"),
        (["ms/p/1.png", "ms/p/2.png", "ms/p/3_mask.png"], r"without a scan: .*3_mask\.png"),
        (["ms/p/a/1.nii", "ms/p/b/1.nii", "ms/p/a/x_mask.nii"], r"without a mask.*b.1\.nii"),
        (["ms/1.png", "ms/1_mask.png", "ms/mask_1.png"], "several masks"),
        (["ms/1.png", "control/1.png", "masks/1.png"], "in both control and ms"),
        (["ms/1.nii", "ms/1_mask.png"], r"1_mask\.png has shape \(1, 8, 6\)"),
    ],
)
def test_an_incomplete_or_ambiguous_pairing_is_refused(tmp_path, names, message):
    for name in names:
        write_scan(tmp_path / name, VOLUME)
    with pytest.raises(ValueError, match=message):
        load_image_folder(tmp_path, masks="*mask*")


def test_a_mask_at_another_position_is_refused(tmp_path):
    image = nibabel.load(write_nifti(tmp_path / "a.nii", VOLUME))
    affine = image.affine + np.outer([10, 0, 0, 0], [0, 0, 0, 1])
    nibabel.save(nibabel.Nifti1Image(image.get_fdata(), affine), tmp_path / "a_mask.nii")
    with pytest.raises(ValueError, match=r"10\.0 mm away"):
        load_images(tmp_path, masks="*_mask.nii")


def test_allow_missing_masks_gives_empty_ones(tmp_path):
    for name in "control/p1/a.nii", "ms/p2/a.nii", "ms/p2/mask.nii":
        write_scan(tmp_path / name, VOLUME)
    data = load_image_folder(tmp_path, masks="mask.nii", allow_missing_masks=True)
    assert_array_equal(data.masks, [*0 * VOLUME, *VOLUME])
