"""The vector language, against NumPy."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_metaheur._backends.cpu import simd
from sklearn_metaheur._backends.cpu.layers import iter_blocks
from sklearn_metaheur._backends.cpu.simd import LANES, REGISTER

RNG = np.random.default_rng(0)


def run_emitter(emit, *arguments):
    intrinsic = simd.vectorized(emit)
    numba.njit(lambda *values: intrinsic(*values))(*arguments)


def apply_to_vectors(function, values):
    def emit(code, out, x):
        for i in code.range(x.length, step=LANES):
            out[i] = function(x.vector(i))

    values = np.asarray(values, np.float32)
    out = np.empty_like(values)
    run_emitter(emit, out, values)
    return out


def test_exp_is_accurate_and_saturates():
    x = np.linspace(-40, 40, 4096, dtype=np.float32)
    assert_allclose(apply_to_vectors(simd.exp, x), np.exp(x.clip(-30, 30), dtype=float), rtol=2e-6)


def test_log_is_accurate_and_exact_at_one():
    x = np.r_[np.geomspace(1e-30, 1e30, 4095), 1].astype(np.float32)
    assert_allclose(apply_to_vectors(simd.log, x), np.log(x, dtype=float), rtol=3e-7)


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (lambda x: simd.clamp(x, 1.5), lambda x: x.clip(-1.5, 1.5)),
        (lambda x: (2 - x) * x / 4 - abs(-x), lambda x: (2 - x) * x / 4 - abs(x)),
        (lambda x: x.where(x > 0.5, -1), lambda x: np.where(x > 0.5, x, -1)),
        (lambda x: simd.polynomial(x, [1, 2, 3]), lambda x: 1 + 2 * x + 3 * x**2),
    ],
)
def test_elementwise_operations(function, reference):
    x = RNG.normal(0, 2, 2 * LANES).astype(np.float32)
    assert_allclose(apply_to_vectors(function, x), reference(x), rtol=1e-5, atol=1e-6)


def test_min_and_max_keep_nan():
    actual = apply_to_vectors(lambda x: x.max(0).min(1), [np.nan, -1, 0.5, 2] * LANES)
    assert_array_equal(actual[:4], [np.nan, 0, 0.5, 1])


@pytest.mark.parametrize("is_transposed", [False, True])
def test_matmul(is_transposed):
    def emit(code, out, matrix, vectors):
        strides = [matrix.stride, matrix.stride.coerce_operand(1)]
        stride, depth_stride = strides[::-1] if is_transposed else strides
        start = [code.constant(1)] * 3
        sums = simd.emit_matmul(code, start, matrix, stride, vectors, vectors.length, depth_stride)
        for i, value in enumerate(sums):
            out.row(i)[0] = value

    matrix = RNG.normal(size=(3, 11)).astype(np.float32)
    vectors = RNG.normal(size=(11, LANES)).astype(np.float32)
    out = np.empty((3, LANES), np.float32)
    run_emitter(emit, out, matrix.T.copy() if is_transposed else matrix, vectors)
    assert_allclose(out, 1 + matrix @ vectors, atol=1e-5)


def test_transpose_and_lane_sums():
    def emit(code, columns, sums, block):
        rows = [block.row(i).vector(0, REGISTER) for i in range(REGISTER)]
        for i, column in enumerate(simd.transpose(rows)):
            columns.row(i)[0] = column
        sums[0] = simd.sum_lanes(rows[:4])
        sums[4] = simd.sum_lanes(rows[4:5])
        sums[5] = rows[5].reduce(simd.Value.__add__)

    block = RNG.integers(99, size=(REGISTER, REGISTER)).astype(np.float32)
    columns = np.empty_like(block)
    sums = np.empty(6, np.float32)
    run_emitter(emit, columns, sums, block)
    assert_array_equal(columns, block.T)
    assert_array_equal(sums, block[:6].sum(axis=1))


@pytest.mark.parametrize("size", [2, 3])
def test_blocks_cover_each_index_once(size):
    def emit(code, visits):
        for count in code.range(visits.length):
            for first, length in iter_blocks(code, count, size):
                for i in range(length):
                    visits.row(count)[first + i] += 1

    visits = np.zeros((14, 16), np.int32)
    run_emitter(emit, visits)
    assert_array_equal(visits, np.tri(14, 16, -1))


def test_a_strided_array_is_refused():
    with pytest.raises(TypeError, match="C-ordered"):
        run_emitter(lambda code, x: None, np.zeros((4, 4))[:, ::2])


def test_arrays_start_on_a_cache_line():
    assert all(simd.aligned_empty((n, 3)).ctypes.data % 64 == 0 for n in range(1, 9))
