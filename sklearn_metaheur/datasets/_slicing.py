"""The orientation and selection of a scan's slices, which are the same for every format."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._utils.optional_imports import import_optional_dependency
from .._utils.types import Array
from .._utils.validation import check_memory
from ._readers import Scan, attribute_errors_to

#: For each plane, the direction in which the slice, row and column indices increase.
PLANE_AXIS_CODES = {"axial": "SPL", "coronal": "PIL", "sagittal": "LIP"}


class SliceView(NamedTuple):
    """A scan with its stored axes permuted by `axes`, then reversed where `steps` is -1."""

    scan: Scan
    axes: tuple[int, ...] = (0, 1, 2)
    steps: tuple[int, ...] = (1, 1, 1)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of slices, rows and columns."""
        return tuple(self.scan.shape[axis] for axis in self.axes)

    @property
    def spacing(self) -> tuple[float, ...]:
        """Millimeters between rows and between columns."""
        return tuple(self.scan.spacing[axis] for axis in self.axes[1:])

    def get_path(self, slice_index: int) -> Path:
        """Return the file of a slice, or the first file if the slice crosses all of them."""
        has_own_file = self.axes[0] == 0 and len(self.scan.paths) > 1
        return self.scan.paths[self._get_stored_index(slice_index) if has_own_file else 0]

    def read_slices(self, slice_indices: Sequence[int]) -> Iterator[tuple[int, Array]]:
        """Yield each distinct index with its slice, in the order of storage."""
        stored_indices = sorted(set(map(self._get_stored_index, slice_indices)))
        with attribute_errors_to(self.scan.path):
            if self.axes[0] == 0:
                frames = self.scan.read_frames(stored_indices)
                slices = (frame if self.axes[1] == 1 else frame.swapaxes(0, 1) for frame in frames)
            else:
                volume = np.moveaxis(self._read_volume(), self.axes, range(3))
                slices = (volume[index] for index in stored_indices)
            for index, pixels in zip(stored_indices, slices, strict=True):
                yield self._get_stored_index(index), pixels[:: self.steps[1], :: self.steps[2]]

    def _get_stored_index(self, index: int) -> int:
        return index if self.steps[0] == 1 else self.shape[0] - 1 - index

    def _read_volume(self) -> Array:
        byte_count = np.prod(self.shape, dtype=float) * self.scan.dtype.itemsize
        check_memory(byte_count, "Reslicing the volume", "Set plane to the stored plane.")
        return self.scan.read_volume()


def orient_scan(scan: Scan, plane: str) -> SliceView:
    """View a volume in `plane`, and any other scan in the plane in which it is stored."""
    if scan.affine is None:
        _check_plane_is_stored(scan, plane, None)
        return SliceView(scan)
    orientations = import_optional_dependency("nibabel.orientations", "images")
    stored_orientation = orientations.io_orientation(scan.affine)
    views = {}
    for name, axis_codes in PLANE_AXIS_CODES.items():
        transform = orientations.ornt_transform(
            orientations.axcodes2ornt(axis_codes), stored_orientation
        )
        axes, steps = transform.astype(int).T.tolist()
        views[name] = SliceView(scan, tuple(axes), tuple(steps))
    slice_axis = scan.shape.index(1) if scan.has_positions and 1 in scan.shape else 0
    stored_plane = next(name for name, view in views.items() if view.axes[0] == slice_axis)
    if not (scan.has_positions and scan.is_volume):
        _check_plane_is_stored(scan, plane, stored_plane)
        view = views[stored_plane]
        return view._replace(steps=(1, *view.steps[1:]))
    if plane != stored_plane and not scan.is_evenly_spaced:
        raise ValueError(
            f"The series of {scan.path} has unevenly spaced {stored_plane} slices, so it cannot "
            f"be resliced for plane={plane!r}. Add its missing files, or pass "
            f"plane={stored_plane!r}."
        )
    return views[plane]


def _check_plane_is_stored(scan: Scan, plane: str, stored_plane: str | None) -> None:
    if scan.is_volume and plane not in ("axial", stored_plane):
        raise ValueError(
            f"{scan.path} records no slice positions, so it cannot be resliced for "
            f"plane={plane!r}. Omit plane to load its frames as they are stored."
        )


def select_slices(view: SliceView, slices: Any, plane: str) -> Sequence[int]:
    """Resolve the `slices` parameter to indices. It does not apply to a single image."""
    count = view.shape[0]
    if slices is None or count == 1:
        return range(count)
    if isinstance(slices, slice):
        indices = np.arange(count)[slices]
    else:
        indices = np.ravel(slices)
        if indices.dtype.kind == "f" and ((indices >= 0) & (indices <= 1)).all():
            indices = np.rint(indices * (count - 1)).astype(int)
    is_integral = indices.size > 0 and indices.dtype.kind in "iu"
    if not (is_integral and -count <= int(indices.min()) and int(indices.max()) < count):
        raise ValueError(
            f"Cannot read {view.scan.path}: slices must select some of its {count} {plane} "
            f"slices, by index or by relative position from 0.0 to 1.0; got {slices!r}."
        )
    return [index % count for index in indices.tolist()]
