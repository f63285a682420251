"""Traversal of a directory tree."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ._readers import ImageFile, detect_format

#: The names that lead from the root to a file or directory.
Parts = tuple[str, ...]

_HIDDEN_PREFIXES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
_DETACHED_HEADER_SUFFIXES = (".nhdr", ".mhd", ".hdr", ".hdr.gz")
_DETACHED_DATA_SUFFIXES = (".img", ".img.gz", ".raw", ".raw.gz", ".zraw")
_CONTAINER_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".zip", ".avi", ".mp4")
_DIGITS = re.compile(r"\d+")
_MAX_LISTED_COUNT = 30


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
        children = [
            path for path in directory.iterdir() if not path.name.startswith(_HIDDEN_PREFIXES)
        ]
        children.sort(key=lambda path: get_natural_key(path.name))
        formats = _detect_formats([path for path in children if not path.is_dir()])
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
    if containers:
        warnings.warn(
            f"Archives, videos and array files are not loaded: {format_list(containers)}.",
            stacklevel=3,
        )
    return tree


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


def format_list(values: Iterable[object]) -> str:
    """Join distinct values for an error message, abbreviating a long list."""
    texts = list(dict.fromkeys(map(str, values)))
    omitted_count = len(texts) - _MAX_LISTED_COUNT
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(texts[:_MAX_LISTED_COUNT]) + suffix
