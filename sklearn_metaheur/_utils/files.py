"""Atomic file output."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replace_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success; an error leaves `path` unchanged."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device cannot be replaced
        yield Path(path)
        return
    destination = Path(path).resolve()
    if not destination.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: no directory {destination.parent} exists.")
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination.parent) as directory:
        temporary_path = Path(directory, destination.name)
        yield temporary_path
        if destination.exists():
            shutil.copymode(destination, temporary_path)
        temporary_path.replace(destination)


def write_text_atomically(path: str | os.PathLike[str], text: str) -> None:
    """Write `text` as UTF-8, without translating newlines."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(text.encode())
