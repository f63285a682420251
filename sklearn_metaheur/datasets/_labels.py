"""Matching of a label table to the subjects on disk."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any

import numpy as np

from ._messages import format_list

_NUMERAL = re.compile(r"[0-9]+(\.[0-9]+)?")


def read_label_table(labels: Any) -> dict[Any, Any]:
    """Return the labeled rows of a mapping or Series, without surrounding spaces."""
    if getattr(labels, "ndim", 1) == 2 and hasattr(labels, "iloc") and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if not hasattr(labels, "items") or getattr(labels, "ndim", 1) != 1:
        raise ValueError(
            "labels must be a mapping or a pandas Series from subject to label, such as "
            f"table.set_index('subject')['diagnosis']; got {type(labels).__name__}."
        )
    table: dict[Any, Any] = {}
    for raw_subject, raw_label in labels.items():
        subject = normalize_cell(raw_subject)
        label = normalize_cell(raw_label)
        if label is None:
            continue
        if subject is None:
            raise ValueError(f"labels has the label {label!r} in a row without a subject.")
        if table.setdefault(subject, label) != label:
            raise ValueError(
                f"labels gives subject {subject!r} two labels: {table[subject]!r} and {label!r}."
            )
    check_classes(table.values())
    return table


def check_classes(labels: Iterable[Any]) -> None:
    """Raise for inconsistent entries, which would otherwise split one class into several."""
    classes = list(dict.fromkeys(labels))
    spellings = {
        unicodedata.normalize("NFKC", label).casefold() if isinstance(label, str) else label
        for label in classes
    }
    listing = format_list(map(repr, classes))
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError(f"The labels mix text and numbers: {listing}.")
    if len(spellings) < len(classes):
        raise ValueError(
            f"Some labels differ only by case or character width: {listing}. Use one "
            "spelling per class, and distinct names for distinct classes."
        )


def normalize_cell(value: Any) -> Any:
    """Return stripped text, a Python number, or None for a missing value."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):  # pandas reads an integer column with empty cells as float
        return None if not np.isfinite(value) else int(value) if value.is_integer() else value
    if isinstance(value, Number):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    return unicodedata.normalize("NFC", str(value)).replace("\N{NBSP}", " ").strip() or None


def count_matches(table: dict[Any, Any], names: Iterable[str | None]) -> int:
    """Return the number of IDs in `table` that match one of `names`."""
    return len({key for name in set(names) if name for key in _find_keys(table, name)})


def match_labels(table: dict[Any, Any], subjects: Sequence[str], allow_missing: bool) -> list[Any]:
    """Return each subject's label or None. A numeric ID, such as 7, also matches "007"."""
    keys_by_subject = {subject: _find_keys(table, subject) for subject in dict.fromkeys(subjects)}
    subjects_by_key = defaultdict(list)
    for subject, keys in keys_by_subject.items():
        for key in keys:
            subjects_by_key[key].append(subject)
    problems = []
    unlabeled = [subject for subject, keys in keys_by_subject.items() if not keys]
    if unlabeled and not allow_missing:
        problems.append(
            f"Subjects with scans but no label: {format_list(map(repr, unlabeled))} "
            "(drop_unlabeled=True leaves them out)."
        )
    if missing := [key for key in table if key not in subjects_by_key]:
        problems.append(f"Subjects with a label but no scans: {format_list(map(repr, missing))}.")
    for key, names in subjects_by_key.items():
        if len(names) > 1:
            problems.append(f"The ID {key!r} matches {format_list(map(repr, names))}.")
    for subject, keys in keys_by_subject.items():
        if len({table[key] for key in keys}) > 1:
            problems.append(f"Subject {subject!r} has two labels, under the IDs {keys}.")
    if problems:
        raise ValueError(" ".join(["labels does not match the directory.", *problems]))
    return [table[keys[0]] if (keys := keys_by_subject[name]) else None for name in subjects]


def _find_keys(table: dict[Any, Any], subject: str) -> list[Any]:
    text = normalize_cell(subject) or ""
    candidates = [text]
    if _NUMERAL.fullmatch(text):
        candidates.append(float(text) if "." in text else int(text))
    return [key for key in candidates if key in table]
