"""Displays rendered as images for the HTML report."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..._utils.optional_imports import import_optional_dependency
from .tables import Table

_CSS_PIXELS_PER_INCH = 96
#: The resolution of rasterized parts, such as a scatter plot's points.
_DOTS_PER_INCH = 144
#: Text stays text, so that the browser draws any script with its own fonts.
_SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": ""}
_INVALID_XML_BYTES = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Figure(NamedTuple):
    """A base64-encoded SVG image, its width in CSS pixels, and its texts."""

    title: str
    caption: str
    svg: str
    width: int


#: The tables and figures of a section.
Blocks = Iterator[Table | Figure]


def draw_display(constructor: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call a display's `constructor` on a figure outside pyplot, whose state is the user's."""
    figure = import_optional_dependency("matplotlib.figure", "study").Figure(layout="constrained")
    display = constructor(*arguments, ax=figure.subplots(), **options)
    figure.set_size_inches(display.figure_size)
    return display


def render_figure(display: Any, title: str, caption: str) -> Figure:
    """Encode a display that `draw_display` returned."""
    buffer = io.BytesIO()
    matplotlib = import_optional_dependency("matplotlib", "study")
    with matplotlib.rc_context(_SVG_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # it only measures them
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        display.figure_.savefig(buffer, format="svg", dpi=_DOTS_PER_INCH, metadata=metadata)
    svg = base64.b64encode(_INVALID_XML_BYTES.sub(b" ", buffer.getvalue())).decode()
    return Figure(title, caption, svg, round(display.figure_size[0] * _CSS_PIXELS_PER_INCH))
