"""The transform at many orders, factored so that the orders share most of the arithmetic.

Eigenvectors whose eigenvalues agree at every order form a group: on a grid of 0.2 there are
ten of each parity. A signal's projection on each group is computed once, and each order is a
short weighted sum of the projections. By symmetry, only half of their samples are needed.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._utils.types import Array
from ..frft import (
    build_frft_matrix,
    cache_by_length,
    compute_eigenvalues,
    compute_hermite_basis,
    get_reflection_indices,
)
from .simd import MAX_BLOCK_ROWS


class Factors(NamedTuple):
    """Linear maps y[a] = Σ weight[a, g] · (matrix of g) @ x[inputs of g], over groups g."""

    #: The groups' real matrices, concatenated horizontally; one row per row of `output_indices`.
    matrix: Array
    #: Per group: its first input, its first column in `matrix`, and its width.
    groups: Array
    #: The bounds of the even groups, which come first, and of the odd groups.
    parity_bounds: Array
    #: Per parity, a real matrix from the projections (real parts, then imaginary parts) to the
    #: maps' values (real and imaginary parts, interleaved).
    weights: Array
    #: Per row: the outputs that receive even + odd, and even - odd.
    output_indices: Array


class Factorization(NamedTuple):
    """The two stages of the transform along one axis."""

    #: One real map from samples to coefficients.
    analysis: Factors
    #: One complex map per order, from coefficients to samples.
    synthesis: Factors


@cache_by_length
def factorize_frft(length: int, orders: tuple[float, ...], method: str) -> Factorization:
    """Factor the transforms of `length` samples at all `orders`."""
    if method == "ozaktas":  # The orders share no eigenvectors, so each forms two groups.
        matrices = (build_frft_matrix(length, order, method) for order in orders)
        components = [x.astype(np.float32) for f in matrices for x in (f.real, f.imag)]
        return Factorization(
            analysis=_pack_dense_factors([np.eye(length)], np.ones((1, 1))),
            synthesis=_pack_dense_factors(components, np.kron(np.eye(len(orders)), [1, 1j])),
        )

    vectors, indices = compute_hermite_basis(length)
    eigenvalues = compute_eigenvalues(orders, indices % 4 if method == "weighted" else indices)
    keys = np.vstack([indices % 2, eigenvalues.real, eigenvalues.imag]).round(8) + 0.0
    _, representatives, labels, sizes = np.unique(
        keys, axis=1, return_index=True, return_inverse=True, return_counts=True
    )
    vectors = vectors[labels.ravel().argsort(kind="stable")]
    starts = sizes.cumsum() - sizes
    first_half = np.arange(length // 2 + 1)
    synthesis = _pack_factors(
        matrix=vectors.T[first_half],
        groups=np.c_[starts, starts, sizes],
        even_count=int(np.sum(indices[representatives] % 2 == 0)),
        weights=eigenvalues[:, representatives],
        output_indices=np.c_[first_half, get_reflection_indices(length)[first_half]],
    )
    return Factorization(_pack_dense_factors([vectors], np.ones((1, 1))), synthesis)


def _pack_factors(
    matrix: Array, groups: Any, even_count: int, weights: Array, output_indices: Array
) -> Factors:
    """Convert to the kernel's dtypes, and pad the matrices to whole blocks of rows."""
    map_count, group_count = weights.shape
    real_weights = np.zeros((2, _round_up_to_block(2 * map_count), 2 * group_count), np.float32)
    for out, w in zip(real_weights, np.split(weights, [even_count], axis=1), strict=True):
        out[0 : 2 * map_count : 2, : 2 * w.shape[1]] = np.hstack([w.real, -w.imag])
        out[1 : 2 * map_count : 2, : 2 * w.shape[1]] = np.hstack([w.imag, w.real])
    padded_matrix = np.zeros((_round_up_to_block(len(matrix)), matrix.shape[1]), np.float32)
    padded_matrix[: len(matrix)] = matrix
    return Factors(
        matrix=padded_matrix,
        groups=np.array(groups, np.int64, order="C"),
        parity_bounds=np.array([0, even_count, group_count], np.int64),
        weights=real_weights,
        output_indices=np.array(output_indices, np.int64, order="C"),
    )


def _pack_dense_factors(matrices: list[Array], weights: Array) -> Factors:
    """Pack square matrices without symmetry, as one even group each."""
    length = len(matrices[0])
    groups = [(0, group * length, length) for group in range(len(matrices))]
    output_indices = np.arange(length).repeat(2).reshape(length, 2)
    return _pack_factors(np.hstack(matrices), groups, len(groups), weights, output_indices)


def _round_up_to_block(row_count: int) -> int:
    return row_count + -row_count % MAX_BLOCK_ROWS
