"""A directory of finished fits, from which an interrupted study resumes.

`study.npz`, the manifest, holds the seed, the hashes of the data, and the splits. Each
`fit-*.npz` holds one fit, the signature of its method and the identifier of its series. Both are
part of the file name, so fits never replace those of another series.
"""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from ..._utils.types import Array
from .._fit import Fit
from .fingerprint import compute_fingerprint
from .signature import Signature
from .storage import read_archive, write_archive

_STORED_SIGNATURE_FIELDS = "settings", "defaults", "training_version", "source"


class Manifest(NamedTuple):
    """The content of `study.npz`."""

    header: dict[str, Any]
    arrays: dict[str, Array]


@dataclass
class FitSeries:
    """The fits of one method that may be combined, by fold or run index."""

    #: A Signature, or the single hash of version 1.
    signature: Any
    identifier: str
    fits: dict[int, Fit] = field(default_factory=dict)
    has_failure: bool = False


class Checkpoint:
    """The files of one study."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory)
        self._manifest_path = self.directory / "study.npz"
        self._headers: dict[str, dict[str, Any]] = {}
        self._is_writable = True

    @contextmanager
    def open_manifest(self) -> Iterator[Manifest | None]:
        """Yield the manifest, or else None while holding the exclusive right to write it."""
        if not self._manifest_path.exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            with FileLock(self.directory / "study.lock"):
                if not self._manifest_path.exists():
                    if any(self.directory.glob("fit-*.npz")):
                        raise self.make_mismatch_error(["study.npz, which is missing"])
                    yield None
                    return
        header, arrays, _ = read_archive(self._manifest_path)
        yield Manifest(header, arrays)

    def write_manifest(self, header: dict[str, Any], arrays: dict[str, Array]) -> None:
        """Create the manifest, inside `open_manifest`."""
        write_archive(self._manifest_path, header, arrays, [])

    def check_header(self, stored: dict[str, Any], expected: dict[str, Any]) -> None:
        """Raise ValueError if an entry of `expected` differs in the manifest's header."""
        if changed := [key for key, value in expected.items() if stored.get(key) != value]:
            raise self.make_mismatch_error(changed)

    def make_mismatch_error(self, changed: list[str]) -> ValueError:
        """Return the error for a call that differs from the stored study in `changed`."""
        return ValueError(
            f"The checkpoint in {self.directory} is of another study, with other data or "
            f"settings: it differs in {', '.join(changed)}. Use a new directory."
        )

    @cached_property
    def stored_series(self) -> dict[str, list[FitSeries]]:
        """The fits in the directory when this was first read, by method name."""
        series_by_key: dict[tuple[str, str], FitSeries] = {}
        for path in sorted(self.directory.glob("fit-*.npz")):
            try:
                header, _, (fit,) = read_archive(path)
            except ValueError:  # truncated by a power failure, so it is fitted again
                continue
            key = header["name"], repr(header.get("settings") or header["signature"])
            if key not in series_by_key:
                series_by_key[key] = _decode_series(header)
            if fit.error:
                series_by_key[key].has_failure = True
            else:
                series_by_key[key].fits[header["fold"]] = fit
        _infer_version1_failures(list(series_by_key.values()))
        stored = defaultdict(list)
        for (name, _), series in series_by_key.items():
            # Release 0.2.0 stored the signature under which it first resumed version-1 fits.
            path = self.directory / f"migrated-{compute_fingerprint([name])}.npz"
            if isinstance(series.signature, str) and path.exists():
                migrated = _decode_series(read_archive(path)[0])
                series = replace(migrated, fits=series.fits, has_failure=series.has_failure)
            stored[name].append(series)
        return stored

    def find_series(self, name: str, signature: Signature, fit_count: int) -> list[FitSeries]:
        """Return the series of `name` with these plain parameter values, or raise ValueError."""
        matches: dict[tuple[str, int], FitSeries] = {}
        refused_paths: list[str] = []
        for series in self.stored_series[name]:
            if not isinstance(series.signature, Signature):
                continue
            changed_paths = signature.find_changed_settings(series.signature)
            if paths := [path for path in changed_paths if path not in signature.function_paths]:
                # Settings with which a fit failed may be changed; their fits are then ignored.
                refused_paths = refused_paths or ([] if series.has_failure else paths)
                continue
            key = series.identifier, series.signature.training_version
            fits = {index: fit for index, fit in series.fits.items() if index < fit_count}
            matches.setdefault(key, replace(series, fits={})).fits.update(fits)
        if refused_paths and not matches:
            listed = ", ".join(path or "its value" for path in refused_paths[:5])
            raise self.make_mismatch_error([f"the settings of {name!r} ({listed})"])
        return list(matches.values())

    def select_series(self, name: str, signature: Signature, identifier: str) -> None:
        """Set the series to which `add_fit` adds the fits of `name`."""
        stored_fields = {key: getattr(signature, key) for key in _STORED_SIGNATURE_FIELDS}
        self._headers[name] = {"name": name, "signature": stored_fields | {"code": identifier}}

    def add_fit(self, name: str, index: int, fit: Fit) -> None:
        """Store a fit or a failure."""
        header = self._headers[name]
        path = self.directory / f"fit-{compute_fingerprint(header)}-{index}.npz"
        try:
            write_archive(path, header | {"fold": index}, {}, [fit])
        except OSError as error:  # a full disk must not discard the results that are in memory
            if self._is_writable:
                warnings.warn(f"The checkpoint cannot be written: {error}", stacklevel=2)
            self._is_writable = False

    def warn(self, message: str) -> None:
        """Issue a warning whose subject is this checkpoint."""
        warnings.warn(f"The checkpoint in {self.directory} {message}.", stacklevel=2)


def _decode_series(header: dict[str, Any]) -> FitSeries:
    if "settings" in header:
        return FitSeries(header["settings"], header["settings"])
    fields = header["signature"]
    return FitSeries(Signature(*map(fields.get, _STORED_SIGNATURE_FIELDS)), fields["code"])


def _infer_version1_failures(all_series: list[FitSeries]) -> None:
    """Version 1 stored no failures, but it fitted the folds in order, so they left gaps."""
    version1_series = [series for series in all_series if isinstance(series.signature, str)]
    last_fold = max((max(series.fits) for series in version1_series), default=0)
    for series in version1_series:
        series.has_failure = any(fold not in series.fits for fold in range(last_fold))
