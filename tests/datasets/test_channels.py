"""MRI sequences as channels, color, and mixed bit depths."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from image_writers import (
    SPACING,
    make_volume,
    write_dicom,
    write_nifti,
    write_raster,
    write_series,
)
from sklearn_metaheur.datasets import load_image_folder, load_image_table, load_images

SEQUENCES = ["t1", "flair", "t1ce"]
VOLUMES = make_volume((2, 5, 8, 6, 3))
COLORS = VOLUMES[0, 0].astype(np.uint8)


def write_patients(root, name, write=write_nifti):
    for label, subject, volume in zip("ab", ("case_1", "case_2"), VOLUMES, strict=True):
        for index, sequence in enumerate(SEQUENCES):
            write(root / label / subject / name.format(subject, sequence), volume[..., index])
        write_nifti(root / label / subject / f"{subject}_seg.nii.gz", volume[..., 1] // 70)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("{0}_{1}.nii.gz", None),
        ("{0}_{1}.nii.gz", "{label}/{subject}/{subject}_{channel}.nii.gz"),
        ("{1}.nii", "{label}/{subject}/{channel}"),
        ("{1}", "{label}/{subject}/{channel}"),
        ("{1}", None),
    ],
)
def test_a_patients_sequences_and_mask_load_in_one_call(tmp_path, name, layout):
    write_patients(tmp_path, name, write_nifti if "." in name else write_series)
    options = {"channels": SEQUENCES, "masks": "*_seg.nii.gz"}
    data = load_image_folder(tmp_path, layout=layout, **options)
    assert_array_equal(data.images, np.concatenate(VOLUMES), strict=True)
    assert_array_equal(data.masks, data.images[..., 1] // 70)
    assert data.groups.tolist() == ["case_1"] * 5 + ["case_2"] * 5
    images, masks = load_images(tmp_path / "b" / "case_2", **options)
    assert_array_equal(images, VOLUMES[1])
    assert_array_equal(masks, data.masks[5:])


def test_sequences_are_unrelated_rows_only_if_layout_says_so(tmp_path):
    write_patients(tmp_path, "{1}.nii")
    with pytest.raises(ValueError, match=r"several volumes.*channels=.*layout='{label}/{subject}'"):
        load_image_folder(tmp_path, masks="*_seg*")
    with pytest.raises(ValueError, match=r"channels=\['flair', 't1', 't1ce'\]"):
        load_image_folder(tmp_path, masks="*_seg*", layout="{label}/{subject}/{channel}")
    assert len(load_image_folder(tmp_path, masks="*_seg*", layout="{label}/{subject}").images) == 30


def test_other_sequences_are_named_and_a_missing_one_is_an_error(tmp_path):
    write_patients(tmp_path, "{1}.nii")
    with pytest.warns(UserWarning, match=r"case_1.t1\.nii, .*case_2.t1\.nii"):
        data = load_image_folder(tmp_path, masks="*_seg*", channels=["t1ce", "flair"])
    assert_array_equal(data.images, np.concatenate(VOLUMES)[..., [2, 1]])
    (tmp_path / "b/case_2/flair.nii").unlink()
    with pytest.raises(ValueError, match=r"one scan of each channel.*case_2.*\['t1', 't1ce'\]"):
        load_image_folder(tmp_path, masks="*_seg*", channels=SEQUENCES)


def test_a_channel_on_another_grid_is_interpolated_by_position(tmp_path):
    def compute_ramp(shape, spacing, offset):
        return (np.moveaxis(np.indices(shape), 0, -1) * spacing + offset) @ [1.0, 2.0, 4.0]

    expected = compute_ramp((5, 8, 6), SPACING, 0)
    geometry = {"spacing": (2, 1.1, 0.4), "offset": (-1, -2, -0.3)}
    paths = [
        write_nifti(tmp_path / "t1.nii", expected),
        write_nifti(
            tmp_path / "t2.nii", compute_ramp((9, 7, 13), **geometry), axes=(1, 2, 0), **geometry
        ),
    ]
    images = load_images(paths[::-1], channels=["t1", "t2"])
    assert_allclose(images, np.stack([expected] * 2, axis=-1), atol=1e-4)
    write_nifti(paths[1], expected, offset=(50, 0, 0))
    with pytest.raises(ValueError, match="does not cover"):
        load_images(paths, channels=["t1", "t2"])


@pytest.mark.parametrize("has_column", [False, True])
def test_the_2d_files_of_a_subject_are_paired_by_a_column_or_by_name(tmp_path, has_column):
    rows = []
    for number, (index, channel) in enumerate([(0, 0), (1, 0), (1, 1), (0, 1)]):
        name = f"{number}.png" if has_column else f"{SEQUENCES[channel]}_{index}.png"
        write_raster(tmp_path / name, VOLUMES[0, index, ..., channel])
        row = {"path": name, "subject": 1, "channel": SEQUENCES[channel], "echo_time": 9 + channel}
        rows.append(row | ({"slice": index} if has_column else {}))
    data = load_image_table(rows, root=tmp_path, channels=SEQUENCES[:2])
    assert_array_equal(data.images, VOLUMES[0, :2, ..., :2])
    assert data.table["echo_time"].tolist() == [9, 9]


def test_rgb_keeps_the_colors_of_every_format(tmp_path):
    for name, mode in ("a.png", "RGBA"), ("b.bmp", "RGB"), ("c.tif", "RGB"):
        Image.fromarray(COLORS).convert(mode).save(tmp_path / name)
    write_dicom(tmp_path / "d.dcm", COLORS, photometric="RGB")
    palette_image = Image.fromarray(COLORS).quantize()
    for name in "e.png", "f.tif":
        palette_image.save(tmp_path / name)
    write_raster(tmp_path / "g.png", COLORS[..., 0])
    expected = [
        *[COLORS] * 4,
        *[np.asarray(palette_image.convert("RGB"))] * 2,
        COLORS[..., [0] * 3],
    ]
    assert_array_equal(load_images(tmp_path, channels="rgb"), np.array(expected), strict=True)
    resized = load_images(tmp_path, (5, 4), channels="rgb")
    assert_array_equal(resized[0, ..., 0], load_images(tmp_path / "g.png", (5, 4))[0])


@pytest.mark.parametrize("shape", [None, (5, 4)])
def test_one_image_is_the_same_from_8_bit_and_16_bit_files(tmp_path, shape):
    pixels = COLORS[..., 0]
    write_raster(tmp_path / "a.png", pixels)
    (tmp_path / "b.png").write_bytes(imagecodecs.png_encode(pixels * np.uint16(257)))
    tifffile.imwrite(tmp_path / "c.tif", pixels * np.uint16(257), byteorder=">")
    assert_array_equal(
        load_images(tmp_path, shape), [load_images(tmp_path / "b.png", shape)[0]] * 3
    )


@pytest.mark.parametrize(
    "names", [("t1/1", "t2/2"), ("visit1/t1", "visit2/t2"), ("base_t1", "late_t2"), ("t1", "t2_b")]
)
def test_the_only_files_of_two_channels_are_joined_only_if_that_is_stated(tmp_path, names):
    paths = [write_nifti(tmp_path / f"{name}.nii", VOLUMES[0, ..., 0]) for name in names]
    with pytest.raises(ValueError, match="one scan of each channel"):
        load_images(tmp_path, channels=["t1", "t2"])
    table = {"path": paths, "subject": [1, 1], "channel": ["t1", "t2"]}
    assert load_image_table(table, channels=["t1", "t2"]).images.shape == (5, 8, 6, 2)


def test_a_layout_field_accounts_for_text_that_differs_by_channel(tmp_path):
    for index, name in enumerate(["1_t1", "12_flair"]):
        write_nifti(tmp_path / "p1" / f"{name}.nii", VOLUMES[0, ..., index])
    images = load_images(tmp_path, layout="{subject}/{series}_{channel}", channels=SEQUENCES[:2])
    assert_array_equal(images, VOLUMES[0, ..., :2])


def test_two_files_that_match_one_channel_are_both_named(tmp_path):
    for name in "t1", "t2", "t2_flair":
        write_nifti(tmp_path / f"{name}.nii", VOLUMES[0, ..., 0])
    with pytest.raises(ValueError, match=r"t2\.nii, .*t2_flair\.nii all match the channel 't2'"):
        load_images(tmp_path, channels=["t1", "t2"])
