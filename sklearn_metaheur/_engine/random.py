"""Bulk random numbers: SFC64 (Doty-Humphrey's generator) in eight SIMD lanes.

NumPy's generators would take longer to draw a generation's numbers than the update
rules take to use them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .._backends.cpu.jit import simd_kernel
from .._backends.cpu.simd import (
    FLOAT,
    INT32,
    CodeEmitter,
    Pointer,
    Value,
    Variable,
    log,
    polynomial,
    vectorized,
)
from .._utils.types import Array

#: The kinds of draw: float32 on [0, 1), standard normal float32, and uniform uint16.
UNIFORM, NORMAL, COARSE = range(3)
STREAMS = 8
_WIDTH = 2 * STREAMS  # a 64-bit word gives two floats
_BUFFER_SIZE = 2**15  # small requests are served from numbers drawn ahead, to save calls
_SINE = [(-1) ** k / math.factorial(2 * k + 1) for k in range(6)]
_COSINE = [(-1) ** k / math.factorial(2 * k) for k in range(7)]


class BufferedGenerator:
    """A source of random numbers, seeded from a NumPy generator."""

    def __init__(self, rng: np.random.Generator) -> None:
        # The odd factor spreads a 32-bit generator's output over the words.
        self.state = rng.bit_generator.random_raw((4, STREAMS)) * np.uint64(0x9E3779B97F4A7C15)
        self._buffers = [np.empty(0, np.float32)] * 3
        self._offsets = [0] * 3

    def draw(self, shape: tuple[int, ...], kind: int) -> Array:
        """Return random numbers of one of the three kinds."""
        size = math.prod(shape)
        if size > _BUFFER_SIZE // 4:
            return self._generate_values(size, kind)[:size].reshape(shape)
        start = self._offsets[kind]
        stop = start + size
        buffer = self._buffers[kind]
        if stop > len(buffer):
            start, stop = 0, size
            buffer = self._buffers[kind] = self._generate_values(_BUFFER_SIZE, kind)
        self._offsets[kind] = stop
        return buffer[start:stop].reshape(shape)

    def _generate_values(self, size: int, kind: int) -> Array:
        count = (size + 1) // 2 if kind == COARSE else size
        out = np.empty(count + -count % (2 * _WIDTH), np.float32)
        _fill_buffer(out, self.state, kind)
        return out.view(np.uint16) if kind == COARSE else out


@vectorized
def _emit_draws(code: CodeEmitter, out: Pointer, state: Pointer, kind: Value) -> None:
    words = a, b, c, counter = [Variable(state.row(i).vector(0, STREAMS)) for i in range(4)]

    def draw_bits() -> Value:
        word = a.value + b.value + counter.value
        counter.value += 1
        a.value = b.value ^ (b.value >> 11)
        b.value = c.value + (c.value << 3)
        c.value = ((c.value << 24) ^ (c.value >> 40)) + word
        return word.convert("bitcast", INT32, _WIDTH)

    def draw_uniform() -> Value:
        return (draw_bits() >> 8).convert("sitofp", FLOAT) * 2.0**-24

    with code.emit_if(kind.equals(COARSE)):
        for i in code.range(out.length, step=_WIDTH):
            out[i] = draw_bits()
    with code.emit_if(kind.equals(UNIFORM)):
        for i in code.range(out.length, step=_WIDTH):
            out[i] = draw_uniform()
    with code.emit_if(kind.equals(NORMAL)):
        for i in code.range(out.length, step=2 * _WIDTH):
            out[i], out[i + _WIDTH] = draw_uniform(), draw_uniform()
        # Box-Muller, from half the angle, for which short series suffice.
        for i in code.range(out.length, step=2 * _WIDTH):
            radius = (log(1 - out.vector(i, _WIDTH)) * -2).call("sqrt")
            half = (out.vector(i + _WIDTH, _WIDTH) - 0.5) * math.pi
            sine = half * polynomial(half * half, _SINE)
            cosine = polynomial(half * half, _COSINE)
            out[i] = radius * (cosine * cosine - sine * sine)
            out[i + _WIDTH] = radius * sine * cosine * 2
    for row, variable in enumerate(words):
        state.row(row)[0] = variable.value


@simd_kernel
def _fill_buffer(out: NDArray[np.float32], state: NDArray[np.uint64], kind: int) -> None:
    _emit_draws(out, state, kind)
