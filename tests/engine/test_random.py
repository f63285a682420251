"""The SIMD random number generator."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy import stats

from sklearn_metaheur._engine.random import COARSE, NORMAL, STREAMS, UNIFORM, BufferedGenerator


def test_draws_are_numpys_sfc64():
    draws, generator = BufferedGenerator(np.random.default_rng(0)), np.random.SFC64()
    generator.state |= {"state": {"state": draws.state[:, 3].copy()}}
    actual = draws.draw((64, STREAMS, 2), UNIFORM)[:, 3]
    assert_array_equal(actual.ravel(), (generator.random_raw(64).view(np.uint32) >> 8) / 2**24)


def test_coarse_draws_are_uniform_and_never_reused():
    draws = BufferedGenerator(np.random.default_rng(0))
    rows = np.array([draws.draw((999,), COARSE) for _ in range(100)])
    assert stats.kstest(rows.ravel() / 2**16, "uniform").pvalue > 0.001
    assert len(np.unique(rows, axis=0)) == 100


def test_normal_draws_are_normal():
    z = BufferedGenerator(np.random.default_rng(0)).draw((200_000,), NORMAL)
    assert stats.kstest(z, "norm").pvalue > 0.001
    assert abs(np.corrcoef(z[16:] ** 2, z[:-16] ** 2)[0, 1]) < 0.01
