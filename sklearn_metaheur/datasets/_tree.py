"""Traversal of a directory tree."""

import os
import re
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from ._messages import warn_omitted
from ._readers import ImageFile, detect_format

PathLike = str | os.PathLike[str]

#: The names that lead from the root to a file or directory.
Parts = tuple[str, ...]

_HIDDEN_PREFIXES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
_DETACHED_HEADER_SUFFIXES = (".nhdr", ".mhd", ".hdr", ".hdr.gz")
_DETACHED_DATA_SUFFIXES = (".img", ".img.gz", ".raw", ".raw.gz", ".zraw")
_CONTAINER_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".zip", ".avi", ".mp4")
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d_]+|\d+")


class Tree(NamedTuple):
    """The image files and the directories below a root, in natural order."""

    files: list[ImageFile]
    directories: list[Parts]
    parts: dict[Path, Parts]


def list_tree(root: Path) -> Tree:
    """Find the image files below `root`, except hidden ones."""
    tree = Tree([], [], {})
    containers: list[Path] = []

    def visit(directory: Path, parts: Parts, ancestors: tuple[Path, ...]) -> None:
        target = directory.resolve()
        if any(ancestor.is_relative_to(target) for ancestor in ancestors):
            raise ValueError(f"{directory} is a link to a directory that contains it.")
        with os.scandir(directory) as iterator:
            entries = [entry for entry in iterator if not entry.name.startswith(_HIDDEN_PREFIXES)]
        entries.sort(key=lambda entry: get_natural_key(entry.name))
        children = {directory / entry.name: entry.is_dir() for entry in entries}
        formats = _detect_formats([path for path in children if not children[path]])
        for path in children:
            if path not in formats:
                tree.directories.append((*parts, path.name))
                visit(path, (*parts, path.name), (*ancestors, target))
            elif file_format := formats[path]:
                tree.files.append(ImageFile(path, file_format, directory))
                tree.parts[path] = (*parts, path.name)
            elif parts and path.suffix.lower() in _CONTAINER_SUFFIXES:
                containers.append(path)

    visit(root, (), ())
    warn_omitted(containers, "are archives, videos or arrays")
    return tree


def describe_listed_file(path: Path, series_scope: Hashable) -> ImageFile:
    """Also accept the data file of a NIfTI pair, and leave unknown files to Pillow."""
    header = path.with_name(path.name.replace(".img", ".hdr"))
    is_pair = header != path and header.exists()
    return ImageFile(
        path, "nifti" if is_pair else detect_format(path) or "raster", series_scope, True
    )


def _detect_formats(paths: list[Path]) -> dict[Path, str | None]:
    """Detect the formats of a directory's files, and raise for the remains of a scan."""
    names = {path.name.lower() for path in paths}
    has_detached_header = any(name.endswith(_DETACHED_HEADER_SUFFIXES) for name in names)
    has_itk_header = any(name.endswith((".nhdr", ".mhd")) for name in names)
    formats: dict[Path, str | None] = {}
    for path in paths:
        # Voxel data can start with the same bytes as a DICOM file without a preamble.
        formats[path] = detect_format(path, requires_preamble=has_detached_header)
        name = path.name.lower()
        if name.endswith(_DETACHED_DATA_SUFFIXES) and not (formats[path] or has_itk_header):
            stem = get_stem(name)
            if names.isdisjoint({f"{stem}.hdr", f"{stem}.hdr.gz"}):
                raise ValueError(f"Cannot read {path}: it has no .hdr, .mhd or .nhdr header file.")
    dicom_patterns = {_DIGITS.sub("0", path.name) for path in paths if formats[path] == "dicom"}
    for path in paths:
        if not formats[path] and _DIGITS.sub("0", path.name) in dicom_patterns:
            raise ValueError(
                f"Cannot read {path}: it is named like the DICOM files in its directory, but has "
                "no DICOM header."
            )
    return formats


def get_natural_key(name: str) -> tuple[str, str]:
    """Return a sort key that orders numbers by value: IM2 precedes IM10."""
    return _DIGITS.sub(lambda match: match[0].zfill(64), name), name


def get_stem(name: str) -> str:
    """Remove the extension, including a compression suffix. Numeric suffixes remain."""
    return re.sub(r"(?i)\.[a-z][a-z0-9]*(\.gz|\.bz2)?$", "", name)


def split_words(text: str) -> tuple[str, ...]:
    """Return the runs of letters and the runs of digits, in lower case."""
    return tuple(_WORD.findall(text.lower()))
