"""Conversion between candidates' genes and the padded layout that the kernels read.

Padding and inactive units are zero in that layout, so the kernels need no masks. A candidate
arrives as one record of 32-bit words: its genes, its layer widths, and the rows that it omits.
"""

from itertools import pairwise

import numpy as np
import triton
import triton.language as tl

from ..._utils.types import Array
from ..layout import Layout
from .arithmetic import SPLIT_MAGNITUDE, store_split

_MIN_BLOCK_SIZE = 16  # The smallest dimension of a tensor-core product.
_MAX_BLOCK_SIZE = 64  # Larger blocks spill registers.


def get_block_size(size: int) -> int:
    """Return the number of a layer's units that a kernel processes at a time."""
    return min(_MAX_BLOCK_SIZE, triton.next_power_of_2(max(size, _MIN_BLOCK_SIZE)))


def get_padded_size(size: int) -> int:
    """Round a layer's size up to whole blocks."""
    return max(size + -size % get_block_size(size), _MIN_BLOCK_SIZE)


class PaddedLayout:
    """Layer by layer: the weights, unit by unit, and then the biases, all in whole blocks."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.sizes = [get_padded_size(size) for size in layout.sizes]
        self.blocks = tuple(get_block_size(size) for size in layout.sizes)
        self.block_counts = tuple(a // b for a, b in zip(self.sizes, self.blocks, strict=True))
        self.parameter_count = sum((a + 1) * b for a, b in pairwise(self.sizes))
        self.first_layer_weight_count = self.sizes[0] * self.sizes[1]

    def compute_recomputation_factor(self) -> float:
        """Return the fused kernel's multiply-adds over the network's.

        It evaluates a layer again for each block of each later layer.
        """
        total = 0
        for (input_count, unit_count), block_count in zip(
            pairwise(self.sizes), self.block_counts[1:], strict=True
        ):
            total = total * block_count + (input_count + 1) * unit_count
        return total / self.parameter_count

    def build_index(self) -> Array:
        """Return four rows: each parameter's gene, layer, unit and input.

        The gene of padding is -1, and so is the input of a bias.
        """
        genes = self._layout.get_views(np.arange(self._layout.gene_count, dtype=np.int32))
        parts = []
        for layer, (input_count, unit_count) in enumerate(pairwise(self.sizes)):
            for source, inputs in (
                (genes.coefs[layer].T, np.arange(input_count)),
                (genes.intercepts[layer][:, None], [-1]),
            ):
                part = np.full((4, unit_count, len(inputs)), -1, np.int32)
                part[0, : source.shape[0], : source.shape[1]] = source
                part[1] = layer
                part[2] = np.arange(unit_count)[:, None]
                part[3] = inputs
                parts.append(part.reshape(4, -1))
        return np.hstack(parts)


@triton.jit
def _locate_genes(
    index: tl.tensor, widths: tl.tensor, offsets: tl.tensor, parameter_count: tl.tensor
) -> tl.tuple:
    """Return the genes of the parameters at `offsets`, and whether they are active."""
    is_parameter = offsets < parameter_count
    genes = tl.load(index + offsets, is_parameter, -1)
    layers = tl.load(index + parameter_count + offsets, is_parameter, 0)
    units = tl.load(index + 2 * parameter_count + offsets, is_parameter, 0)
    inputs = tl.load(index + 3 * parameter_count + offsets, is_parameter, 0)
    is_active = (inputs < tl.load(widths + layers)) & (units < tl.load(widths + layers + 1))
    return genes, is_active & is_parameter


@triton.jit(do_not_specialize=["record_size", "gene_count"])
def pad_parameters(
    parameters: tl.tensor,
    split_weights: tl.tensor,
    split_scales: tl.tensor,
    records: tl.tensor,
    index: tl.tensor,
    record_size: tl.tensor,
    gene_count: tl.tensor,
    parameter_count: tl.tensor,
    split_count: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """Write one candidate's parameters, and the first `split_count` also as float16 pairs."""
    candidate = tl.program_id(0)
    record = records + candidate * record_size
    parameters += candidate * parameter_count
    peaks = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, parameter_count, BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        genes, is_active = _locate_genes(index, record + gene_count, offsets, parameter_count)
        values = tl.load(record + genes, is_active, 0).to(tl.float32, bitcast=True)
        tl.store(parameters + offsets, values, offsets < parameter_count)
        peaks = tl.maximum(peaks, tl.where(offsets < split_count, tl.abs(values), 0.0))
    exponent_bits = tl.maximum(tl.max(peaks), 1e-30).to(tl.int32, bitcast=True) & 0x7F800000
    scale = exponent_bits.to(tl.float32, bitcast=True) * (1 / SPLIT_MAGNITUDE)
    tl.store(split_scales + candidate, scale)
    tl.debug_barrier()
    for start in range(0, split_count, BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        values = tl.load(parameters + offsets, offsets < split_count, 0.0) / scale
        pointers = split_weights + candidate * 2 * split_count + offsets
        store_split(pointers, split_count, values, offsets < split_count)


@triton.jit(do_not_specialize=["record_size", "gene_count", "part_count"])
def sum_partial_gradients(
    gradients: tl.tensor,
    partial_gradients: tl.tensor,
    records: tl.tensor,
    index: tl.tensor,
    record_size: tl.tensor,
    gene_count: tl.tensor,
    parameter_count: tl.tensor,
    part_count: tl.tensor,
    PARTS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Sum one block of one candidate's partial gradients, and write it in the genes' order."""
    candidate = tl.program_id(1).to(tl.int64)
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    totals = tl.zeros((PARTS, BLOCK), tl.float32)
    for start in range(0, part_count, PARTS):
        parts = start + tl.arange(0, PARTS)[:, None]
        pointers = partial_gradients + (candidate * part_count + parts) * parameter_count
        mask = (parts < part_count) & (offsets[None, :] < parameter_count)
        totals += tl.load(pointers + offsets[None, :], mask, 0.0)
    widths = records + candidate * record_size + gene_count
    genes, is_active = _locate_genes(index, widths, offsets, parameter_count)
    values = tl.where(is_active, tl.sum(totals, 0), 0.0)
    tl.store(gradients + candidate * gene_count + genes, values, genes >= 0)
