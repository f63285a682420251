"""Pairing and alignment of masks."""

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from image_writers import (
    make_volume,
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
    layout = "images/{label}" if scan_name.startswith("images") else None
    data = load_image_folder(tmp_path, layout=layout, masks=glob)
    assert data.target_names == ["control", "ms"]
    assert len(data.images) == (3 if scan_name.endswith(".png") else 15)
    assert_array_equal(data.masks, compute_mask(data.images))


def test_a_mask_that_is_named_after_a_scan_is_reported_and_not_loaded_as_one(tmp_path):
    for name in "a/x.png", "a/x_mask.png", "a/x_mask_1.png":
        write_scan(tmp_path / name, VOLUME)
    with pytest.warns(UserWarning, match=r"x_mask\.png, .*x_mask_1\.png"):
        assert len(load_image_folder(tmp_path).images) == 1


def test_all_masks_of_a_scan_are_combined(tmp_path):
    lesions = np.zeros((2, 8, 6), np.uint8)
    lesions[0, :3, :3] = lesions[1, 2:, 2:] = 255
    for name in "x.png", "x_1.png":
        write_scan(tmp_path / name, VOLUME)
    for name, index in ("x_mask.png", 0), ("x_mask_1.png", 1), ("x_1_mask.png", 1):
        write_raster(tmp_path / name, lesions[index])
    assert_array_equal(load_images(tmp_path, masks="*_mask*")[1], [lesions.max(0), lesions[1]])
    with pytest.raises(ValueError, match=r"x_mask_1\.png.*a glob that selects all"):
        load_images(tmp_path, masks="*_mask.png", allow_missing_masks=True)


def test_a_label_that_an_overlap_would_erase_is_an_error(tmp_path):
    write_scan(tmp_path / "x.png", VOLUME)
    for label in 1, 2:
        write_raster(tmp_path / f"x_mask_{label}.png", label * np.eye(8, 6))
    with pytest.raises(ValueError, match=r"overlap all of the label\(s\) \[1\]"):
        load_images(tmp_path, masks="*_mask*")


def test_the_visits_of_a_subject_keep_their_own_masks(tmp_path):
    for visit in 1, 2:
        voxels = make_volume(seed=visit)
        write_nifti(tmp_path / f"visit{visit}_flair.nii", voxels)
        write_nifti(tmp_path / f"visit{visit}_lesion_mask.nii", compute_mask(voxels))
    images, masks = load_images(tmp_path, masks="*_mask.nii")
    assert_array_equal(masks, compute_mask(images))


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
@pytest.mark.filterwarnings("ignore:These files do not match")
def test_the_colors_of_a_mask_are_distinct_labels(tmp_path, suffix):
    colors = np.array([(0, 0, 0), (1, 0, 0), (2, 0, 0), (0, 0, 2), (2, 2, 2)], np.uint8)
    indices = VOLUME[0] % len(colors)
    for name, pixels in ("a", colors[indices // 4 * 4]), ("b", colors[indices]):
        write_scan(tmp_path / f"{name}.png", VOLUME)
        Image.fromarray(pixels).save(tmp_path / f"{name}_mask.{suffix}")
    labels = np.array([0, 0x1010000, 0x1020000, 0x1000002, 2])
    masks = load_images(tmp_path, masks="*_mask.*")[1]
    assert_array_equal(masks, labels[[indices // 4 * 4, indices]])
    assert load_images(tmp_path, layout="a.png", masks="a_mask.*")[1].dtype == np.uint8


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16"])
@pytest.mark.parametrize("labels", [(0, 1, 3), (0, 2, 7), (0, 300, 1000)], ids=str)
def test_scaled_labels_are_integers(tmp_path, labels, dtype):
    expected = np.take(labels, VOLUME % 3) % (200 if dtype == "uint8" else 2000)
    write_nifti(tmp_path / "a.nii", VOLUME)
    source = nibabel.load(write_nifti(tmp_path / "a_mask.nii", expected.astype(float)), mmap=False)
    image = nibabel.Nifti1Image(source.get_fdata(), source.affine, dtype=dtype)
    nibabel.save(image, tmp_path / "a_mask.nii")
    masks = load_images(tmp_path, masks="*_mask.nii", plane="coronal")[1]
    assert masks.dtype.kind in "iu"
    assert_array_equal(masks, expected[::-1].swapaxes(0, 1))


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


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_palette_mask_keeps_its_labels(tmp_path, suffix):
    write_raster(tmp_path / "a.png", VOLUME[0])
    mask = Image.fromarray(compute_mask(VOLUME[0]))
    mask.putpalette(range(200, 221))
    mask.save(tmp_path / f"a_mask.{suffix}")
    assert_array_equal(load_images(tmp_path, masks="*_mask.*")[1], compute_mask(VOLUME[:1]))


@pytest.mark.parametrize("shape", [(16, 18), (5, 4), (3, 5)])
def test_masks_are_resized_by_nearest_neighbor(tmp_path, shape):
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
        (["ms/p/a/1.png", "ms/p/b/1.png", "ms/p/a/mask.png"], r"without a mask.*b.1\.png"),
        (["ms/p/a.nii", "ms/p/b.nii", "ms/p/c_mask.nii", "ms/p/d_mask.nii"], "without a scan"),
        (["ms/1.png", "control/1.png", "masks/1.png"], "several subjects or classes"),
        (["ms/1.nii", "ms/1_mask.png"], r"1_mask\.png cannot be placed.*shape is \(1, 8, 6\)"),
    ],
)
def test_an_incomplete_or_ambiguous_pairing_is_refused(tmp_path, names, message):
    for name in names:
        write_scan(tmp_path / name, VOLUME)
    with pytest.raises(ValueError, match=message):
        load_image_folder(tmp_path, layout="{label}", masks="*mask*")


def test_several_unnamed_masks_are_refused_for_several_volumes(tmp_path):
    for name in "a.nii", "b.nii", "c_mask.nii", "d_mask.nii":
        write_scan(tmp_path / name, VOLUME)
    with pytest.raises(ValueError, match="match several scans"):
        load_images(tmp_path, masks="*mask*")


def test_allow_missing_masks_gives_empty_ones(tmp_path):
    for name in "control/p1/a.nii", "ms/p2/a.nii", "ms/p2/mask.nii":
        write_scan(tmp_path / name, VOLUME)
    data = load_image_folder(tmp_path, masks="mask.nii", allow_missing_masks=True)
    assert_array_equal(data.masks, [*0 * VOLUME, *VOLUME])


@pytest.mark.filterwarnings("ignore:These files do not match")
@pytest.mark.parametrize(
    ("layout", "names"),
    [
        ("{subject}/ses-1", ["sub-1/ses-1/t1.nii", "derivatives/sub-1/ses-2/mask.nii"]),
        ("{subject}/base", ["p1/base/t1.nii", "p1/late/t1.nii", "p1/late/mask.nii"]),
        ("{subject}/base_*", ["p1/base_t1.nii", "p1/late_t2.nii", "p1/late_mask.nii"]),
        ("{subject}/t1.nii", ["p1/t1.nii", "p1/t1_late.nii", "p1/t1_late_mask.nii"]),
        ("{subject}", ["p1/flair_2019.nii", "p1/mask_2022.nii"]),
        ("{subject}", ["p1/left.png", "p1/right_mask.png"]),
        ("train/{label}", ["train/ms/1.png", "test/ms/1.png", "test/ms/1_mask.png"]),
        ("{label}/{subject}_t1.nii", ["ms/ann_t1.nii", "ms/bob_mask.nii"]),
        ("{label}", ["ms/1.png", "ms/2_mask.png"]),
    ],
)
def test_a_mask_of_another_visit_image_or_subject_is_not_paired(tmp_path, layout, names):
    for name in names:
        write_scan(tmp_path / name, VOLUME)
    with pytest.raises(ValueError, match=r"without a (mask|scan)"):
        load_image_folder(tmp_path, layout=layout, masks="*mask*")


@pytest.mark.filterwarnings("ignore:These files do not match")
@pytest.mark.parametrize(("name", "glob"), [("rater2_seg", "*_seg.nii"), ("t2_seg", "t2_seg.nii")])
def test_an_excluded_sequence_does_not_take_its_subjects_mask(tmp_path, name, glob):
    for sequence in "t1", "t2":
        write_nifti(tmp_path / f"{sequence}.nii", VOLUME)
    write_nifti(tmp_path / f"{name}.nii", compute_mask(VOLUME))
    assert_array_equal(load_images(tmp_path, layout="t1.nii", masks=glob)[1], compute_mask(VOLUME))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("color", [[0], [255], [0, 0, 0], [255, 0, 0]], ids=str)
def test_an_alpha_channel_must_agree_with_a_masks_colors(tmp_path, color, suffix):
    write_scan(tmp_path / "a.png", VOLUME)
    region = 255 * np.eye(8, 6, dtype=np.uint8)
    path = tmp_path / f"a_mask.{suffix}"
    Image.fromarray(np.dstack([np.full((8, 6, len(color)), color, np.uint8), region])).save(path)
    with pytest.raises(ValueError, match=r"a_mask.*alpha channel"):
        load_images(tmp_path, masks="*_mask.*")
    for alpha in region, np.full_like(region, 255):
        Image.fromarray(np.dstack([*[region] * len(color), alpha])).save(path)
        assert_array_equal(load_images(tmp_path, masks="*_mask.*")[1], [region])


@pytest.mark.parametrize("suffix", ["jpg", "webp", "tif"])
def test_a_lossy_mask_is_refused(tmp_path, suffix):
    write_scan(tmp_path / "a.png", VOLUME)
    Image.fromarray(compute_mask(VOLUME[0])).save(tmp_path / f"a_mask.{suffix}", compression="jpeg")
    with pytest.raises(ValueError, match=r"a_mask.*lossy"):
        load_images(tmp_path, masks="*_mask.*")
