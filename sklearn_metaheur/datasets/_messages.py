"""Listings of files and values in errors and warnings."""

import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

_MAX_LISTED_COUNT = 30


def format_list(values: Iterable[object], max_count: int = _MAX_LISTED_COUNT) -> str:
    """Join distinct values, abbreviating a list of more than `max_count`."""
    texts = list(dict.fromkeys(map(str, values)))
    omitted_count = len(texts) - max_count
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(texts[:max_count]) + suffix


def warn_omitted(paths: Collection[Path], reason: str) -> None:
    """Name the files that are not loaded, if there are any."""
    if paths:
        warnings.warn(
            f"These files {reason}, and are not loaded: {format_list(paths)}.",
            skip_file_prefixes=(str(Path(__file__).parent),),
        )
