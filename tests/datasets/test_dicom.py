"""The pixel values of DICOM files."""

from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

from image_writers import make_dataset, make_item, make_volume, save_dataset, write_dicom
from sklearn_metaheur.datasets import load_images

SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"
FRAMES = make_volume((3, 40, 36))
PIXELS = FRAMES[0]
ENCODERS = {
    uid.JPEGLosslessSV1: partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=12),
    uid.JPEGLSLossless: partial(imagecodecs.jpegls_encode, bitspersample=12),
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, codecformat="j2k", bitspersample=12),
    uid.HTJ2KLossless: partial(imagecodecs.htj2k_encode, reversible=True, bitspersample=12),
}


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_lossless_12_bit_codecs_are_exact(tmp_path, syntax, is_signed):
    frames = FRAMES * 20 - 2000 if is_signed else FRAMES.astype(np.uint16) * 20
    dataset = make_dataset(frames, bits=12)
    codestreams = [bytes(ENCODERS[syntax](frame.view(np.uint16) & 0xFFF)) for frame in frames]
    dataset.PixelData = pydicom.encaps.encapsulate(codestreams)
    dataset.file_meta.TransferSyntaxUID = syntax
    assert_array_equal(load_images(save_dataset(tmp_path / "a.dcm", dataset)), frames, strict=True)


@pytest.mark.parametrize(
    "name",
    [
        "JPGExtended.dcm",
        "JPEGLSNearLossless_16.dcm",
        "MR_small_jpeg_ls_lossless.dcm",
        "MR_small_jp2klossless.dcm",
        "MR_small_RLE.dcm",
        "MR_small_bigendian.dcm",
        "CT_small.dcm",
        "SC_rgb_jpeg_gdcm.dcm",
        "SC_rgb_jls_lossy_line.dcm",
        "SC_rgb_jpeg_dcmtk.dcm",
        "GDCMJ2K_TextGBR.dcm",
    ],
)
def test_pydicoms_samples_match_gdcm(name):
    expected = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(SAMPLES / name))
    if expected.ndim == 4:
        assert_allclose(load_images(SAMPLES / name), expected @ [0.299, 0.587, 0.114], atol=1.5)
    else:
        assert_array_equal(load_images(SAMPLES / name), expected)


def test_pydicoms_own_decoders_are_unchanged():
    load_images(SAMPLES / "MR_small_jpeg_ls_lossless.dcm")
    assert "imagecodecs" not in pydicom.pixels.get_decoder(uid.JPEGLSLossless).available_plugins


@pytest.mark.parametrize("is_little_endian", [False, True])
def test_a_file_without_meta_information_or_extension_is_read(tmp_path, is_little_endian):
    dataset = make_dataset(PIXELS if is_little_endian else PIXELS.byteswap())
    del dataset.file_meta
    pydicom.dcmwrite(tmp_path / "IM1", dataset, implicit_vr=False, little_endian=is_little_endian)
    assert_array_equal(load_images(tmp_path), [PIXELS])


@pytest.mark.parametrize(
    ("stored", "attributes"),
    [
        (1023 - PIXELS.astype(np.uint16), {"photometric": "MONOCHROME1", "bits": 10}),
        (-1 - PIXELS, {"photometric": "MONOCHROME1"}),
        (np.dstack([PIXELS.astype(np.uint8)] * 3), {"photometric": "RGB"}),
        (PIXELS * 2 + 8, {"RescaleSlope": 0.5, "RescaleIntercept": -4}),
        (PIXELS.astype(np.uint16) + 1024, {"RescaleSlope": 1, "RescaleIntercept": -1024}),
    ],
)
def test_stored_values_are_converted_to_modality_units(tmp_path, stored, attributes):
    assert_array_equal(load_images(write_dicom(tmp_path / "a.dcm", stored, **attributes)), [PIXELS])


def test_each_frame_has_its_own_slope(tmp_path):
    groups = [
        make_item(PixelValueTransformationSequence=[make_item(RescaleSlope=slope)])
        for slope in (1, 300, 0.5)
    ]
    path = write_dicom(tmp_path / "a.dcm", FRAMES, PerFrameFunctionalGroupsSequence=groups)
    assert_array_equal(load_images(path), FRAMES * np.array([1, 300, 0.5])[:, None, None])


@pytest.mark.parametrize("bit_count", [10, 12, 16])
def test_a_modality_lut_is_applied(tmp_path, bit_count):
    table = np.arange(100, dtype="<u2") * 7
    item = make_item()
    item.add_new("LUTDescriptor", "US", [100, 50, bit_count])
    item.add_new("LUTData", "OW", table.tobytes())
    path = write_dicom(tmp_path / "a.dcm", PIXELS.astype(np.uint16), ModalityLUTSequence=[item])
    assert_array_equal(load_images(path)[0], table[np.clip(PIXELS - 50, 0, 99)])


@pytest.mark.parametrize(
    ("padding", "elements"),
    [
        (-2000, [("PixelPaddingValue", "SS", -2000)]),
        (-2000, [("PixelPaddingValue", "US", 63536)]),
        (30000, [("PixelPaddingValue", "SS", 30000)]),
        (-1500, [("PixelPaddingValue", "SS", -2000), ("PixelPaddingRangeLimit", "SS", -1000)]),
    ],
)
def test_padding_becomes_the_minimum_of_the_image(tmp_path, padding, elements):
    stored = np.pad(PIXELS, 2, constant_values=padding)
    dataset = make_dataset(stored, RescaleSlope=1, RescaleIntercept=-1024)
    for element in elements:
        dataset.add_new(*element)
    expected = np.pad(PIXELS, 2, constant_values=PIXELS.min()) - 1024
    assert_array_equal(load_images(save_dataset(tmp_path / "a.dcm", dataset))[0], expected)


@pytest.mark.parametrize("stored", [PIXELS - 100, PIXELS // 100], ids=["inside", "two values"])
def test_a_padding_value_does_not_erase_content(tmp_path, stored):
    path = write_dicom(tmp_path / "a.dcm", stored, PixelPaddingValue=0)
    assert_array_equal(load_images(path)[0], stored)
