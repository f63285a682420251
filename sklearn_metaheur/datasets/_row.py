"""A row of the table of files that every loader builds."""

from typing import Any, NamedTuple

from ._readers import ImageFile


class Row(NamedTuple):
    """A file and what the caller states about it. `fields` holds the other columns' values."""

    file: ImageFile
    label: Any = None
    subject: Any = None
    channel: str | None = None
    masks: tuple[ImageFile, ...] = ()
    fields: tuple[Any, ...] = ()
    parts: tuple[str, ...] = ()  # the relative path, if the row is derived from it
