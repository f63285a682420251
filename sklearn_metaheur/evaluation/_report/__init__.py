"""Exports of a `Comparison` or a `MultiComparison`: the HTML report, LaTeX and CSV."""

from .csv import write_csv
from .html import write_html
from .latex import render_latex

__all__ = ["render_latex", "write_csv", "write_html"]
