"""A quick part of `benchmarks/interval_coverage.py`: intervals and tests of trained models."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy import stats

PATH = Path(__file__).parents[2] / "benchmarks/interval_coverage.py"
benchmark = SimpleNamespace(**runpy.run_path(str(PATH)))
STUDY_COUNT = 60


@pytest.mark.parametrize(
    "name",
    [
        "10:10 mixed moderate 5 centroid cv=5",
        "30:30 independent none 5 stump cv=None",
        "150:150 independent none 100 centroid cv=5",
        "270:30 independent weak 5 centroid cv=5",
        "27:3 clustered weak 5 neighbors cv=3",
        "40:40:40 independent moderate 100 centroid cv=10",
        "20 clustered moderate 5 ridge cv=5",
    ],
)
def test_intervals_cover_and_tests_keep_their_size(name):
    (design,) = (design for design in benchmark.DESIGNS if str(design) == name)
    table = benchmark.measure_design(design, STUDY_COUNT)
    print(table.round(3))
    # A true error rate of 5% exceeds this in one of 1,000 simulations.
    max_error_rate = stats.binom.ppf(0.999, STUDY_COUNT, 0.05) / STUDY_COUNT
    assert 1 - table["coverage"].min() <= max_error_rate
    assert table["size"].max() <= max_error_rate
    assert table["disagreeing"].sum() <= 0.01 * table["excluding"].sum()
