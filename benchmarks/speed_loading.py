"""Measure the time and peak memory of loading generated trees, and of find_duplicates.

With --baseline, the directory of another checkout, each tree is loaded by both in turn. Every
measurement runs in a new process, after a warm-up that imports the readers. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from PIL import Image

import sklearn_metaheur
from memory_images import SHAPE, read_memory_status, write_dicom, write_nifti, write_png
from sklearn_metaheur import datasets

SLICES_PER_SUBJECT = 50


def write_small_png(directory: Path, volume: np.ndarray) -> None:
    write_png(directory, volume[:, ::8, ::8])


def write_masked_png(directory: Path, volume: np.ndarray) -> None:
    write_png(directory, volume)
    for index, pixels in enumerate(volume):
        Image.fromarray(255 * (pixels > 150).astype(np.uint8)).save(directory / f"{index}_mask.png")


def write_masked_nifti(directory: Path, volume: np.ndarray) -> None:
    write_nifti(directory, (volume > 150).astype(np.uint8))
    (directory / "volume.nii").rename(directory / "volume_mask.nii")
    write_nifti(directory, volume)


def write_4d_dicom(directory: Path, volume: np.ndarray) -> None:
    write_dicom(directory, volume)
    for index in range(len(volume)):
        dataset = pydicom.dcmread(directory / f"IM{index}")
        for time_point in 1, 2:
            dataset.TemporalPositionIdentifier = time_point
            dataset.InstanceNumber = time_point * len(volume) + index
            dataset.save_as(directory / (f"IM{index}" if time_point == 1 else f"IM{index}b"))


#: The writer of a subject's directory, and the parameters that load it.
TREES: dict[str, tuple[Callable[[Path, np.ndarray], None], dict[str, Any]]] = {
    "png": (write_png, {}),
    "small-png": (write_small_png, {}),
    "masked-png": (write_masked_png, {"masks": "*_mask.png"}),
    "nifti": (write_nifti, {}),
    "masked-nifti": (write_masked_nifti, {"masks": "*_mask.nii"}),
    "dicom": (write_dicom, {}),
    "4d-dicom": (write_4d_dicom, {"volume": 1}),
}


def measure_tree(root: Path, name: str, n_jobs: int, finds_duplicates: bool) -> dict[str, float]:
    parameters = TREES[name][1]
    datasets.load_images(root / "0" / "0", **parameters)
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    baseline = read_memory_status("VmRSS")
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    images = datasets.load_image_folder(root, n_jobs=n_jobs, **parameters).images
    result = {
        "wall s": time.perf_counter() - wall_start,
        "CPU s": time.process_time() - cpu_start,
        "peak MiB": (read_memory_status("VmHWM") - baseline) / 2**20,
    }
    if finds_duplicates and hasattr(datasets, "find_duplicates"):
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        datasets.find_duplicates(images)
        result["duplicates wall s"] = time.perf_counter() - wall_start
        result["duplicates CPU s"] = time.process_time() - cpu_start
    return result


def compare_checkouts(root: str, name: str, options: argparse.Namespace) -> None:
    checkouts = {"this": Path(sklearn_metaheur.__file__).parents[1], "baseline": options.baseline}
    results: dict[str, list[dict[str, float]]] = {key: [] for key in checkouts if checkouts[key]}
    command = [sys.executable, __file__, *sys.argv[1:], "--measure", root, name]
    for _ in range(options.repeats):
        for key, runs in results.items():
            environment = os.environ | {"PYTHONPATH": str(checkouts[key])}
            runs.append(json.loads(subprocess.check_output(command, env=environment)))
    for key, runs in results.items():
        cells = [f"{min(run[column] for run in runs):.2f} {column}" for column in runs[0]]
        print(f"{name:13} {key:9} {', '.join(cells)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=2000)
    parser.add_argument("--trees", nargs="+", choices=TREES, default=list(TREES))
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="the least value is printed")
    parser.add_argument("--n-jobs", type=int, default=-1)
    parser.add_argument("--duplicates", action="store_true", help="also time find_duplicates")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        root, name = options.measure
        print(json.dumps(measure_tree(Path(root), name, options.n_jobs, options.duplicates)))
        return
    template = datasets.make_brain_slices(SLICES_PER_SUBJECT, 1, SHAPE, random_state=0).images
    # Cyclic shifts are much faster than drawing each subject. Similar shifts give near-copies and
    # common outlines, which makes this a slow case for find_duplicates.
    subject_count = options.slices // SLICES_PER_SUBJECT
    shifts = np.random.default_rng(0).integers(SHAPE, size=(subject_count, 2))
    for name in options.trees:
        with tempfile.TemporaryDirectory() as root:
            for subject, shift in enumerate(shifts):
                directory = Path(root, str(subject % 2), str(subject))
                directory.mkdir(parents=True)
                TREES[name][0](directory, np.roll(template, shift, (1, 2)))
            compare_checkouts(root, name, options)


if __name__ == "__main__":
    main()
