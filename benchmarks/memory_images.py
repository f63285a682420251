"""Measure the peak memory of loading and transforming a large tree of slices.

Each format is measured in a new process, after a warm-up on one subject that imports the
readers and compiles the kernels. The growth of the resident set is compared with the size of
the loaded images. With --features recommended, a run takes about four times as long. Linux only.
"""

import argparse
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import nibabel
import numpy as np
import pydicom
from PIL import Image

from sklearn_metaheur import FRFEMapTransformer
from sklearn_metaheur.datasets import load_image_folder, load_images, make_brain_slices
from sklearn_metaheur.presets import make_image_pipeline

SLICES_PER_SUBJECT = 100
SHAPE = (256, 256)


def write_png(directory: Path, volume: np.ndarray) -> None:
    for index, pixels in enumerate(volume):
        Image.fromarray(pixels).save(directory / f"{index}.png", compress_level=1)


def write_nifti(directory: Path, volume: np.ndarray) -> None:
    """Add half as many blank slices, as a skull-stripped volume has."""
    voxels = np.pad(volume, [(len(volume) // 4,) * 2, (0, 0), (0, 0)])
    nibabel.save(nibabel.Nifti1Image(voxels.T, np.eye(4)), directory / "volume.nii")


def write_dicom(directory: Path, volume: np.ndarray) -> None:
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.MRImageStorage
    dataset.SeriesInstanceUID = pydicom.uid.generate_uid()
    dataset.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    for index, pixels in enumerate(volume.astype(np.uint16)):
        dataset.ImagePositionPatient = [0, 0, index]
        dataset.set_pixel_data(pixels, "MONOCHROME2", 12)
        dataset.save_as(directory / f"IM{index}", enforce_file_format=True)


WRITERS = {"png": write_png, "nifti": write_nifti, "dicom": write_dicom}


def read_memory_status(field: str) -> int:
    """Return VmRSS or VmHWM in bytes."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure_memory(root: Path, features: str, n_jobs: int) -> str:
    if features == "paper":
        transformer = FRFEMapTransformer(n_jobs=n_jobs)
    else:
        transformer = make_image_pipeline(n_jobs=n_jobs)["features"]
    transformer.fit_transform(load_images(root / "0" / "0")[:4])
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    baseline = read_memory_status("VmRSS")
    images = load_image_folder(root, n_jobs=n_jobs).images
    load_ratio = (read_memory_status("VmHWM") - baseline) / images.nbytes
    transformer.fit_transform(images)
    total_ratio = (read_memory_status("VmHWM") - baseline) / images.nbytes
    return (
        f"{len(images):,} {images.dtype} slices, {images.nbytes / 2**20:,.0f} MiB; peak growth "
        f"{load_ratio:.2f}× after loading and {total_ratio:.2f}× after transforming, from a "
        f"baseline of {baseline / 2**20:.0f} MiB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=20_000)
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=["png"])
    parser.add_argument("--features", choices=["paper", "recommended"], default="paper")
    parser.add_argument("--n-jobs", type=int, default=-1)
    options = parser.parse_args()
    template = make_brain_slices(2, SLICES_PER_SUBJECT // 2, SHAPE, random_state=0).images
    for name in options.formats:
        with tempfile.TemporaryDirectory() as root:
            for subject in range(options.slices // SLICES_PER_SUBJECT):
                directory = Path(root, str(subject % 2), str(subject))
                directory.mkdir(parents=True)
                # Distinct images keep the feature cache from skipping any.
                WRITERS[name](directory, np.roll(template, divmod(subject, SHAPE[1]), (1, 2)))
            with ProcessPoolExecutor(1, get_context("spawn")) as executor:
                future = executor.submit(
                    measure_memory, Path(root), options.features, options.n_jobs
                )
                result = future.result()
        print(f"{name}: {result}", flush=True)


if __name__ == "__main__":
    main()
