"""Siemens mosaics, built on a header that nibabel ships."""

import gzip
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_array_equal

from image_writers import make_volume, write_dicom
from sklearn_metaheur.datasets import load_images

SAMPLES = Path(nibabel.__file__).parent / "nicom" / "tests" / "data"


def write_mosaic(path, volume, instance_number):
    """Store 48 axial slices, from inferior to superior, as 7×7 tiles."""
    with gzip.open(SAMPLES / "siemens_dwi_0.dcm.gz") as file:
        dataset = pydicom.dcmread(file)
    tiles = [*volume, np.zeros_like(volume[0])]
    pixels = np.block([tiles[start : start + 7] for start in range(0, 49, 7)])
    dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
    dataset.InstanceNumber = instance_number
    dataset.save_as(path)


def test_a_mosaic_is_a_volume_and_a_series_of_them_is_4d(tmp_path):
    volumes = make_volume((2, 48, 6, 4), dtype=np.uint16)
    for index, volume in enumerate(volumes):
        write_mosaic(tmp_path / f"{index}.dcm", volume, index + 1)
    assert_array_equal(load_images(tmp_path / "0.dcm"), volumes[0])
    assert_array_equal(load_images(tmp_path, volume=1, slices=[3, 40]), volumes[1, [3, 40]])
    with pytest.raises(ValueError, match="volume=0 to 1"):
        load_images(tmp_path)


def test_a_mosaic_whose_slices_cannot_be_located_is_an_error(tmp_path):
    image_type = ["ORIGINAL", "PRIMARY", "M", "MOSAIC"]
    path = write_dicom(tmp_path / "a.dcm", make_volume()[0], ImageType=image_type)
    with pytest.raises(ValueError, match=r"a\.dcm.*mosaic without"):
        load_images(path)
    with pytest.raises(ValueError, match=r"0\.dcm.*7×7"):
        load_images(SAMPLES / "0.dcm")
