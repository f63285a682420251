"""The subject of each scan."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from scipy.cluster.hierarchy import DisjointSet

from ._readers import Scan
from ._row import Row

# What anonymizers write in every file's PatientID.
_PLACEHOLDER_ID = re.compile(
    r"(?i)[\W_]*(anon(ym[a-z]*)?|unknown|none|null|n/?a|no|not[ _]?available|removed|redacted"
    r"|de[ _-]?identified|dummy|xxx+)?[\W_]*(patient|subject)?[\W_]*(id)?[\W_]*"
)
_INSIGNIFICANT_ZEROS = re.compile(r"(?<!\d)0+(?=\d)|(?<=\d)\.0+$")


def make_subject_parser(subjects: Any) -> Callable[[str], str]:
    """Resolve the `subjects` parameter to a function of a file's relative POSIX path."""
    if isinstance(subjects, str) and subjects == "file":
        return str
    extract = subjects if callable(subjects) else _compile_pattern(subjects)

    def parse_subject(relative_path: str) -> str:
        subject = extract(relative_path)
        if subject is None or not str(subject).strip():
            raise ValueError(f"subjects={subjects!r} finds no subject in {relative_path!r}.")
        return str(subject)

    return parse_subject


def _compile_pattern(subjects: Any) -> Callable[[str], str | None]:
    try:
        pattern = re.compile(subjects)
    except (TypeError, re.error) as error:
        raise ValueError(
            f"subjects must be a regular expression, a callable or 'file'; got {subjects!r} "
            f"({error})."
        ) from error
    if pattern.groups > 1 and "subject" not in pattern.groupindex:
        raise ValueError(
            f"subjects={subjects!r} has {pattern.groups} groups. Keep one, or name the subject's "
            "as (?P<subject>...)."
        )
    group = pattern.groupindex.get("subject", pattern.groups)
    return lambda path: match[group] if (match := pattern.search(path)) else None


def get_patient_id(scan: Scan) -> str | None:
    """Return the DICOM PatientID, unless it is empty or a placeholder."""
    is_placeholder = not scan.patient_id or _PLACEHOLDER_ID.fullmatch(scan.patient_id)
    return None if is_placeholder else scan.patient_id


def find_groups(scans: Sequence[Scan], rows: Sequence[Row], joins_subjects: bool) -> list[Any]:
    """Return each scan's subject or PatientID. `joins_subjects` merges those that share either."""
    keys = []
    for scan, row in zip(scans, rows, strict=True):
        identifiers = [("name", row.subject), ("id", get_patient_id(scan))]
        keys.append([key for key in identifiers if key[1] is not None][: 1 + joins_subjects])
    subjects = DisjointSet(key for scan_keys in keys for key in scan_keys)
    owners: dict[tuple[str, Any], Row] = {}
    for scan_keys, row in zip(keys, rows, strict=True):
        if len(scan_keys) == 2:
            subjects.merge(*scan_keys)
            other = owners.setdefault(scan_keys[1], row)
            if other.subject != row.subject and other.label != row.label:
                raise ValueError(
                    f"{other.file.path} and {row.file.path} have the PatientID "
                    f"{scan_keys[1][1]!r}, but different subject directories and classes. Pass "
                    "subjects, or a layout with a {subject} field, to state what identifies them."
                )
    file_names = {row.subject for row in rows if row.subject == "/".join(row.parts)}
    names: dict[tuple[str, Any], Any] = {}
    spellings: dict[tuple[str, str], tuple[str, Any]] = {}
    for key in sorted(subjects, key=lambda key: key[0] != "name"):  # directory names take priority
        names.setdefault(subjects[key], key[1])
        spelling = _INSIGNIFICANT_ZEROS.sub("", str(key[1]).casefold())
        first = spellings.setdefault((key[0], spelling), key)
        if not (
            key[1] in file_names or str(first[1]) == str(key[1]) or subjects.connected(first, key)
        ):
            raise ValueError(
                f"The subjects {first[1]!r} and {key[1]!r} differ only by case or by zeros. Use "
                "one spelling per subject, and distinct names for distinct subjects, in the "
                "subject column or as the result of a function in subjects."
            )
    return [names[subjects[scan_keys[0]]] if scan_keys else None for scan_keys in keys]
