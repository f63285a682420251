"""What the studies on several data sets and on several functions share."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._persistence.checkpoint import Checkpoint
from .._persistence.fingerprint import compute_fingerprint


def check_problems(problems: Any, parameter: str, lengths: Collection[int], form: str) -> None:
    """Raise ValueError unless `problems` maps strings to tuples of one of the `lengths`."""
    if not (isinstance(problems, Mapping) and problems):
        raise ValueError(
            f"{parameter} must be a non-empty dict of names and {form}, "
            f"got a {type(problems).__name__}."
        )
    for name, value in problems.items():
        is_sequence = isinstance(value, tuple | list)
        if not (isinstance(name, str) and is_sequence and len(value) in lengths):
            found = type(value).__name__ + (f" of length {len(value)}" if is_sequence else "")
            raise ValueError(f"{parameter} must map strings to {form}, got {name!r}: {found}.")


@contextmanager
def name_errors(parameter: str, name: str) -> Iterator[None]:
    """Prefix a ValueError with the problem that caused it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{parameter}[{name!r}]: {error}") from error


def open_root_checkpoint(
    directory: str | os.PathLike[str], function_name: str, seed: int, is_seed_given: bool
) -> int:
    """Return the seed that all problems share, and store it if the checkpoint is new."""
    checkpoint = Checkpoint(directory)
    header = {"study": function_name, "seed": seed}
    with checkpoint.open_manifest() as manifest:
        if manifest is None:
            checkpoint.write_manifest(header, {})
            return seed
    checkpoint.check_header(manifest.header, header if is_seed_given else {"study": function_name})
    return manifest.header["seed"]


def get_problem_directory(directory: str | os.PathLike[str] | None, name: str) -> Path | None:
    """Return the subdirectory of one problem, whatever characters `name` has."""
    if directory is None:
        return None
    readable_name = re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]
    return Path(directory) / f"{readable_name}-{compute_fingerprint([name])[:16]}"
