"""Files that Pillow and tifffile read."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from image_writers import make_volume, write_raster
from sklearn_metaheur.datasets import load_images

STACK = make_volume((5, 20, 18), dtype=np.uint8)
PIXELS = STACK[0]
COLORS = np.moveaxis(STACK[:3], 0, -1)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "L"),
        ("A.BMP", "L"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.bmp", "P"),
        ("a.ppm", "RGB"),
        ("a.tga", "RGB"),
        ("a.tif", "1"),
        ("a.tif", "P"),
        ("a.tif", "LA"),
        ("a.tif", "RGB"),
        ("a.tif", "CMYK"),
    ],
)
def test_every_mode_gives_pillows_luma(tmp_path, name, mode):
    image = Image.fromarray(COLORS).convert(mode)
    image.save(tmp_path / name)
    assert_array_equal(load_images(tmp_path / name), [np.asarray(image.convert("L"))])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_the_orientation_tag_is_applied(tmp_path, suffix, orientation):
    image = Image.fromarray(PIXELS)
    image.getexif()[274] = orientation
    image.save(tmp_path / f"a.{suffix}", exif=image.getexif())
    assert_array_equal(load_images(tmp_path / f"a.{suffix}")[0], ImageOps.exif_transpose(image))


def test_gamma_and_transparency_do_not_change_a_gray_png(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    Image.fromarray(PIXELS).save(tmp_path / "a.png", pnginfo=chunks, transparency=int(PIXELS[0, 0]))
    assert_array_equal(load_images(tmp_path / "a.png"), [PIXELS])


@pytest.mark.parametrize("channel_count", [1, 2, 3, 4])
def test_16_bit_png_keeps_its_depth(tmp_path, channel_count):
    pixels = PIXELS.astype(np.uint16) * 301
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack([pixels] * channel_count)))
    assert_array_equal(load_images(tmp_path / "a.png"), pixels[None], strict=True)
    assert load_images(tmp_path / "a.png", (8, 8)).dtype == np.uint16


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
def test_tiff_keeps_its_dtype(tmp_path, dtype, byteorder):
    pixels = np.random.default_rng(0).normal(size=(8, 6)).astype(dtype)
    if pixels.dtype.kind != "f":
        pixels[0, :2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    tifffile.imwrite(tmp_path / "a.tif", pixels, byteorder=byteorder, compression="lzw")
    assert_array_equal(load_images(tmp_path / "a.tif"), pixels[None], strict=True)


@pytest.mark.parametrize("byteorder", "<>")
def test_white_is_zero_tiff_is_inverted(tmp_path, byteorder):
    pixels = PIXELS.astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="miniswhite", byteorder=byteorder)
    assert_array_equal(load_images(tmp_path / "a.tif")[0], 65535 - pixels)


@pytest.mark.parametrize("is_planar", [False, True])
def test_16_bit_color_tiff_becomes_16_bit_luma(tmp_path, is_planar):
    colors = COLORS.astype(np.uint16) * 301
    tifffile.imwrite(
        tmp_path / "a.tif",
        np.moveaxis(colors, -1, 0) if is_planar else colors,
        photometric="rgb",
        planarconfig="separate" if is_planar else "contig",
    )
    assert_allclose(load_images(tmp_path / "a.tif")[0], colors @ [0.299, 0.587, 0.114], atol=1)


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "minisblack"},
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"photometric": "minisblack", "planarconfig": "separate"},
        {"photometric": "minisblack", "volumetric": True, "tile": (16, 16)},
        {"photometric": "minisblack", "ome": True, "bigtiff": True},
    ],
    ids=str,
)
def test_every_image_of_a_tiff_stack_is_read(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK.astype(np.uint16), **options)
    assert_array_equal(load_images(tmp_path / "a.tif"), STACK)
    assert_array_equal(load_images(tmp_path / "a.tif", slices=[3, 1]), STACK[[3, 1]])


def test_tiff_thumbnails_are_skipped_and_other_sizes_are_resized(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(np.full((4, 4), 1, np.uint8), subfiletype=1)
        writer.write(np.full((16, 16), 2, np.uint8))
        writer.write(np.full((12, 16), 3, np.uint8))
    assert load_images(tmp_path / "a.tif", (8, 8))[:, 0, 0].tolist() == [2, 3]


def test_resizing_is_anti_aliased(tmp_path):
    path = write_raster(tmp_path / "a.png", np.indices((90, 90)).sum(axis=0) % 2 * 200)
    assert_allclose(load_images(path, (10, 18)), np.full((1, 10, 18), 100), atol=3)


def test_resizing_does_not_overflow_32_bit_integers(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((8, 8), 2**32 - 1, np.uint32))
    assert_array_equal(load_images(tmp_path / "a.tif", (3, 3)), 2**32 - 1)


@pytest.mark.parametrize("suffix", ["ppm", "jp2", "avif", "sgi"])
def test_samples_that_pillow_would_reduce_to_8_bits_are_an_error(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(COLORS).save(path)
    assert load_images(path).dtype == np.uint8
    samples = np.ascontiguousarray(COLORS) * np.uint16(16)
    if suffix == "sgi":
        Image.fromarray(COLORS).save(path, bpc=2)
    elif suffix == "ppm":
        path.write_bytes(b"P6 18 20 4095\n" + samples.astype(">u2").tobytes())
    else:
        imagecodecs.imwrite(path, samples, bitspersample=12)
    with pytest.raises(ValueError, match=f"a.{suffix}.*8 bits"):
        load_images(path)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_png_is_oriented_by_an_exif_chunk_after_its_pixels(tmp_path, dtype):
    exif = Image.Exif()
    exif[274] = 6
    content = imagecodecs.png_encode(PIXELS.astype(dtype))
    with (tmp_path / "a.png").open("wb") as file:
        file.write(content[:-12])
        PngImagePlugin.putchunk(file, b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0"))
        PngImagePlugin.putchunk(file, b"IEND", b"")
    assert_array_equal(load_images(tmp_path / "a.png")[0], np.rot90(PIXELS, -1))
