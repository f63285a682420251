"""Damaged files, invalid parameters and memory."""

import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import Image

from image_writers import make_volume, write_dicom, write_itk, write_nifti, write_raster
from sklearn_metaheur.datasets import load_image_folder, load_images

VOLUME = make_volume((3, 20, 18), dtype=np.uint8)


def write_pages(path, voxels):
    first, *others = map(Image.fromarray, voxels)
    first.save(path, save_all=True, append_images=others)


def write_imagej(path, voxels):
    tifffile.imwrite(path, voxels, imagej=True, truncate=True)


def write_first_slice(path, voxels):
    write_raster(path, voxels[0])


WRITERS = {
    "a.png": write_first_slice,
    "a.jpg": write_first_slice,
    "a.bmp": write_first_slice,
    "pages.tif": write_pages,
    "imagej.tif": write_imagej,
    "IM1": write_dicom,
    "a.nii.gz": write_nifti,
    "a.nrrd": write_itk,
    "a.mha": write_itk,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_an_error_that_names_it(tmp_path, name):
    write_raster(tmp_path / "ms" / "intact.png", VOLUME[0])
    path = tmp_path / "ms" / name
    WRITERS[name](path, VOLUME)
    content = path.read_bytes()
    for size in range(3, len(content) - 40, 29):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match=name):
            load_image_folder(tmp_path)


@pytest.mark.parametrize("name", ["a.mnc", "a.heic", "a.img", "a.raw", "a.hdr", "a.dcm", "IM2"])
def test_an_unreadable_scan_is_an_error_that_names_it(tmp_path, name):
    write_dicom(tmp_path / "ms" / "IM1", VOLUME[0])
    (tmp_path / "ms" / name).touch()
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        load_image_folder(tmp_path)


@pytest.mark.parametrize("name", ["a.png", "a.nii", "a.nrrd", "IM1"])
def test_a_missing_file_is_a_file_not_found_error(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        load_images(tmp_path / name)


def test_mixed_sizes_require_shape(tmp_path):
    write_raster(tmp_path / "a.png", VOLUME[0])
    write_raster(tmp_path / "b.png", VOLUME[0, :7, :5])
    with pytest.raises(ValueError, match=r"\(20, 18\) in .*a.png, but \(7, 5\) in .*b.png"):
        load_images(tmp_path)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("shape", 64),
        ("shape", (10**6, 10**6)),
        ("spacing", 0),
        ("spacing", (1, 1, 1)),
        ("spacing", 1e-9),
        ("plane", "oblique"),
        ("volume", -1),
        ("masks", True),
        ("channels", "t1"),
        ("channels", ["t1", "t1"]),
        ("layout", "{0}"),
        ("layout", 3),
        ("masks", ""),
        ("drop_constant", "no"),
        ("max_bytes", None),
    ],
)
def test_an_invalid_parameter_is_named(tmp_path, name, value):
    write_nifti(tmp_path / "a.nii", VOLUME)
    with pytest.raises(ValueError, match=name):
        load_images(tmp_path, **{name: value})


def test_an_oversized_tree_is_refused_before_decoding(tmp_path):
    path = write_raster(tmp_path / "ms" / "0.png", np.zeros((4096, 4096), np.uint8))
    path.write_bytes(path.read_bytes()[:200])  # decoding would raise another error
    for index in range(1, 704):
        path.with_stem(str(index)).hardlink_to(path)
    with pytest.raises(ValueError, match=r"11\.0 GiB.*shape=.*max_bytes"):
        load_image_folder(tmp_path)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32, np.float64])
def test_20000_slices_are_refused_only_if_their_allocation_fails(tmp_path, monkeypatch, dtype):
    path = write_nifti(tmp_path / "ms" / "0.nii.gz", np.zeros((50, 256, 256), dtype))
    for index in range(1, 400):
        path.with_name(f"{index}.nii.gz").hardlink_to(path)
    allocate = np.empty

    def allocate_unless_output(shape, *args, **kwargs):
        if np.prod(shape) == 20_000 * 256 * 256:
            raise MemoryError
        return allocate(shape, *args, **kwargs)

    monkeypatch.setattr(np, "empty", allocate_unless_output)
    with pytest.raises(ValueError, match=r"20,000 .* GiB .* this process can allocate.*shape="):
        load_image_folder(tmp_path)


def measure_peak_bytes(load):
    load()  # imports the readers
    tracemalloc.start()
    try:
        images = load()
        return images, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.tif", "a.nii.gz"])
def test_a_stack_is_resized_slice_by_slice(tmp_path, name):
    voxels = np.zeros((60, 512, 512), np.uint8)
    (tifffile.imwrite if name == "a.tif" else write_nifti)(tmp_path / name, voxels)
    _, peak_bytes = measure_peak_bytes(lambda: load_images(tmp_path / name, (16, 16)))
    assert peak_bytes < voxels.nbytes / 4


def test_loading_allocates_the_images_once(tmp_path):
    voxels = make_volume((10, 256, 256))
    voxels[0] = 0
    for index in range(10):
        write_nifti(tmp_path / "ms" / f"{index}.nii", voxels)
    images, peak_bytes = measure_peak_bytes(lambda: load_image_folder(tmp_path, n_jobs=1).images)
    assert np.array_equal(images, np.tile(voxels[1:], (10, 1, 1)))
    assert peak_bytes < 1.25 * images.nbytes
