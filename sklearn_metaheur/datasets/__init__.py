"""Loading of scans as arrays, patch extraction, and synthetic slices."""

from ._folder import load_image_folder
from ._images import load_images
from ._patches import extract_patches
from ._synthetic import make_brain_slices

__all__ = ["extract_patches", "load_image_folder", "load_images", "make_brain_slices"]
