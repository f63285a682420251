"""Loading of scans as arrays, duplicate detection, patch extraction, and synthetic slices."""

from ._directory import load_image_folder
from ._duplicates import find_duplicates
from ._images import load_images
from ._patches import extract_patches
from ._synthetic import make_brain_slices
from ._table import load_image_table

__all__ = [
    "extract_patches",
    "find_duplicates",
    "load_image_folder",
    "load_image_table",
    "load_images",
    "make_brain_slices",
]
