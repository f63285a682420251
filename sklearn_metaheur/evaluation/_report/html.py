"""A comparison as one self-contained HTML page."""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._utils.files import write_text_atomically
from ..._utils.optional_imports import import_optional_dependency
from ..._utils.results import get_class_caption, get_class_names
from .estimator_sections import create_estimator_section
from .formatting import describe_sample, describe_validation, has_subject_codes, remove_addresses
from .sections import create_sections
from .user_tables import create_user_table

if TYPE_CHECKING:
    from .._comparison import Comparison


def write_html(
    result: Comparison,
    path: str | os.PathLike[str],
    title: str | None = None,
    tables: Mapping[str, Any] | None = None,
) -> None:
    """Write the report of a `Comparison`. If that fails, an existing file is unchanged."""
    if title is None:
        title = "Regressor comparison" if result.is_regression else "Classifier comparison"
    if not isinstance(tables, Mapping | None):
        raise TypeError(
            f"tables must be a dict of captions and DataFrames; got a {type(tables).__name__}."
        )
    user_tables = [create_user_table(*item) for item in (tables or {}).items()]
    sections = create_sections(result) if result.names else {}
    if user_tables:
        sections["Further analyses"] = [*user_tables]
    environment = import_optional_dependency("jinja2", "study").Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["remove_addresses"] = remove_addresses
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(source).render(
        title=title,
        comparison=result,
        sample=describe_sample(result),
        class_sizes=[] if result.is_regression else _describe_class_sizes(result),
        class_caption=get_class_caption(result),
        validation=describe_validation(result),
        sections=sections,
        estimators={name: create_estimator_section(result, name) for name in result.fits},
    )
    write_text_atomically(path, page)


def _describe_class_sizes(comparison: Comparison) -> list[str]:
    """Return the number of tested rows and subjects in each class."""
    rows = comparison.tested_rows
    labels = comparison.y[rows]
    descriptions = [
        f"{class_name}: {describe_sample(comparison, rows[labels == index])}"
        for index, class_name in enumerate(get_class_names(comparison))
    ]
    if comparison.groups is not None:
        subjects = comparison.groups[rows]
        if np.unique([subjects, labels], axis=1).shape[1] > len(np.unique(subjects)):
            descriptions.append("a subject with rows in several classes is counted in each")
    elif not has_subject_codes(comparison):
        descriptions.append("the subjects per class were not stored with this comparison")
    return descriptions
