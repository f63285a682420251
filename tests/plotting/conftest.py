import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def assert_inside_figure():
    def check(display):
        display.figure_.draw_without_rendering()
        bounds = display.figure_.get_tightbbox()
        assert (bounds.min >= 0).all()
        assert (bounds.max <= display.figure_.get_size_inches()).all()

    return check
