"""Detection of a file's format from its name or signature."""

from functools import cache
from pathlib import Path

from ..._utils.optional_imports import import_optional_dependency

_SUFFIXES = {
    "nifti": (".nii", ".nii.gz", ".nii.bz2", ".hdr", ".hdr.gz", ".mgh", ".mgz"),
    "itk": (".nrrd", ".nhdr", ".mha", ".mhd"),
    "dicom": (".dcm", ".dicom", ".ima", ".dcm.gz"),
    "tiff": (".tif", ".tiff", ".btf", ".tf8", ".lsm"),
    "raster": (".png", ".jpg", ".jpeg"),
    "unsupported": (
        *(".mnc", ".mnc.gz", ".rec", ".brik", ".brik.gz", ".gipl", ".gipl.gz", ".nrrd.gz"),
        *(".heic", ".heif", ".jxl", ".czi", ".nd2", ".lif", ".svs", ".ndpi", ".vtk", ".vti"),
    ),
}
# Pillow identifies these formats, but needs a handler or an external program to decode them.
_PILLOW_STUB_FORMATS = ("BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
_RASTER_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"II*\0", b"MM\0*")
_PREAMBLE_SIZE = 128


def detect_format(path: Path, *, requires_preamble: bool = False) -> str | None:
    """Return a key of `_SUFFIXES`, or None for a file that is not a scan."""
    name = path.name.lower()
    for file_format, suffixes in _SUFFIXES.items():
        if name.endswith(suffixes):
            return file_format
    if path.exists() and not path.is_file():  # reading a named pipe would block
        return None
    with path.open("rb") as file:
        header = file.read(_PREAMBLE_SIZE + 4)
    if header[_PREAMBLE_SIZE:] == b"DICM":
        return "dicom"
    if path.suffix.lower() in _get_pillow_suffixes():
        return "raster"
    if not requires_preamble and _resembles_dicom(header):
        return "dicom"
    has_extension = any(character.isalpha() for character in path.suffix)
    return "raster" if not has_extension and header.startswith(_RASTER_SIGNATURES) else None


def _resembles_dicom(header: bytes) -> bool:
    """Return True for a truncated preamble, or a first tag in group 2 or 8."""
    if 0 < len(header) < _PREAMBLE_SIZE + 4 and not any(header[:_PREAMBLE_SIZE]):
        return True
    is_little_endian = header[:2] in (b"\2\0", b"\x08\0") and header[3:4] == b"\0"
    is_big_endian = header[:3] == b"\0\x08\0" and header[4:6].isupper()
    return is_little_endian or is_big_endian


@cache
def _get_pillow_suffixes() -> frozenset[str]:
    pillow = import_optional_dependency("PIL.Image", "images")
    return frozenset(
        suffix
        for suffix, name in pillow.registered_extensions().items()
        if name in pillow.OPEN and name not in _PILLOW_STUB_FORMATS
    )
