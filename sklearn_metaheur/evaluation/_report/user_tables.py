"""Tables that the user passes to an export."""

from typing import Any

from ..._utils.optional_imports import import_optional_dependency
from .tables import Cell, Row, Table, format_cells


def create_user_table(caption: str, values: Any) -> Table:
    """Format a user's DataFrame or Series, with one number format per column."""
    frame = convert_to_frame(values, f"tables[{caption!r}]")
    columns = [
        format_cells(column.astype(float))
        if column.dtype.kind == "f"
        else [Cell(str(value)) for value in column]
        for _, column in frame.items()
    ]
    rows = [
        Row(_join_levels(label), [cells[i] for cells in columns])
        for i, label in enumerate(frame.index)
    ]
    return Table(
        caption, _join_levels(tuple(frame.index.names)), list(map(_join_levels, frame)), rows
    )


def convert_to_frame(values: Any, parameter: str) -> Any:
    """Return a DataFrame or Series as a DataFrame, and raise TypeError for anything else."""
    pd = import_optional_dependency("pandas", "study")
    if isinstance(values, pd.Series):
        return values.to_frame("Value" if values.name is None else values.name)
    if not isinstance(values, pd.DataFrame):
        raise TypeError(
            f"{parameter} must be a DataFrame or Series, such as result.test(); "
            f"got a {type(values).__name__}."
        )
    return values


def _join_levels(label: Any) -> str:
    levels = label if isinstance(label, tuple) else [label]
    return ", ".join(str(level) for level in levels if level is not None)
