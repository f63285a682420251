"""The permutations of the image pipeline's features under reflections and rotations.

Reflecting or transposing an image moves its tiles, turns its gradient directions and, in the
second case, swaps the two orders of each entropy. The features of all eight variants therefore
follow from those of the image itself. Entropies at fractional orders agree only approximately
along an axis of even length, whose transform is centered half a pixel off the image's center.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from .._utils.types import Array

_TILE = re.compile(r"grid(?P<count>\d+)_(?P<row>\d+)_(?P<column>\d+)")
_GRADIENT = re.compile(r"gradient_(?P<angle>\d+)$")
_ENTROPY = re.compile(r"(?P<prefix>frfe_[a-z]+)_(?P<vertical>[^_]+)_(?P<horizontal>[^_]+)$")


def build_symmetry_permutations(feature_names: Sequence[str]) -> Array:
    """Return the column permutation of each symmetry of the square, the identity first."""
    indices = {name: index for index, name in enumerate(feature_names)}

    def build_permutation(rename: Callable[[str], str]) -> Array:
        return np.array([indices[rename(name)] for name in feature_names])

    reflection = build_permutation(_reflect_name)
    transposition = build_permutation(_transpose_name)
    # The two operations generate the dihedral group: alternating them visits all 8 elements.
    permutations = [np.arange(len(feature_names))]
    for step in range(7):
        permutations.append(permutations[-1][transposition if step % 2 else reflection])
    return np.array(permutations)


def _reflect_name(name: str) -> str:
    """Return the feature that `name` equals after a left-right reflection."""
    name = _TILE.sub(
        lambda m: f"grid{m['count']}_{m['row']}_{int(m['count']) - 1 - int(m['column'])}", name
    )
    return _GRADIENT.sub(lambda m: f"gradient_{(180 - int(m['angle'])) % 360}", name)


def _transpose_name(name: str) -> str:
    """Return the feature that `name` equals after a transposition."""
    name = _TILE.sub(r"grid\g<count>_\g<column>_\g<row>", name)
    name = _ENTROPY.sub(r"\g<prefix>_\g<horizontal>_\g<vertical>", name)
    return _GRADIENT.sub(lambda m: f"gradient_{(90 - int(m['angle'])) % 360}", name)
