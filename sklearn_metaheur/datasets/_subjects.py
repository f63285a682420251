"""The subject of each scan."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from scipy.cluster.hierarchy import DisjointSet

from ._readers import Scan

# What anonymizers write in every file's PatientID.
_PLACEHOLDER_ID = re.compile(
    r"(?i)[\W_]*(anon(ym[a-z]*)?|unknown|none|null|n/?a|no|not[ _]?available|removed|redacted"
    r"|de[ _-]?identified|dummy|xxx+)?[\W_]*(patient|subject)?[\W_]*(id)?[\W_]*"
)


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


def join_subjects(scans: Sequence[Scan], names: Sequence[Any]) -> list[Any]:
    """Give scans with the same name or the same PatientID one name, transitively."""
    keys = [
        [("name", name)] * (name is not None) + [("id", patient_id)] * (patient_id is not None)
        for name, patient_id in zip(names, map(get_patient_id, scans), strict=True)
    ]
    subjects = DisjointSet(key for scan_keys in keys for key in scan_keys)
    for scan_keys in keys:
        if scan_keys:
            subjects.merge(scan_keys[0], scan_keys[-1])
    subject_names: dict[tuple[str, str], str] = {}
    for key in sorted(subjects, key=lambda key: key[0] != "name"):  # directory names take priority
        subject_names.setdefault(subjects[key], key[1])
    return [subject_names[subjects[scan_keys[0]]] if scan_keys else None for scan_keys in keys]
