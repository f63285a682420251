"""Transformers that encode a table's columns as a network's inputs."""

from ._piecewise import PiecewiseLinearEncoder
from ._table import TabularEncoder

__all__ = ["PiecewiseLinearEncoder", "TabularEncoder"]
