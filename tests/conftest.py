import joblib
import matplotlib
import pytest
from hypothesis import settings

from sklearn_metaheur.optimizers import OPTIMIZERS

matplotlib.use("agg")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(params=OPTIMIZERS)
def optimizer_name(request):
    """Each registered optimizer's name."""
    return request.param


@pytest.fixture
def two_cores(monkeypatch):
    """Let `n_jobs=2` start a second thread on any machine."""
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Fail a test that skips itself without a `skipif` marker."""
    report = yield
    if report.skipped and not item.get_closest_marker("skipif"):
        report.outcome = "failed"
    return report
