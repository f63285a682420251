"""Matrix products of float32 accuracy on tensor cores, from pairs of float16 values.

A value is stored as high + low, which has 22 significant bits and an absolute error of at most
2⁻²⁵ near zero. Callers scale by powers of two, so that magnitudes stay below 2¹⁵. Three float16
products take half the time of the three that Triton's "tf32x3" uses.
"""

import triton
import triton.language as tl

#: Scaled values have a maximum magnitude between this and twice this.
SPLIT_MAGNITUDE = tl.constexpr(2.0**14)


@triton.jit
def split_values(values: tl.tensor) -> tl.tuple:
    """Return the high and the low float16 part."""
    high = values.to(tl.float16)
    return high, (values - high.to(tl.float32)).to(tl.float16)


@triton.jit
def store_split(
    pointers: tl.tensor, low_offset: tl.tensor, values: tl.tensor, mask: tl.tensor
) -> None:
    """Store the high parts at `pointers`, and the low parts `low_offset` elements later."""
    high, low = split_values(values)
    tl.store(pointers, high, mask)
    tl.store(pointers + low_offset, low, mask)


@triton.jit
def multiply_split(left: tl.tuple, right: tl.tuple, sums: tl.tensor) -> tl.tensor:
    """Return sums + left @ right, for (high, low) pairs."""
    left_high, left_low = left
    right_high, right_low = right
    sums = tl.dot(left_low, right_high, sums)
    sums = tl.dot(left_high, right_low, sums)
    return tl.dot(left_high, right_high, sums)
