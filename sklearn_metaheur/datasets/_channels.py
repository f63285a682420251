"""The grouping of scans into the channels of one image."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from ._messages import format_list
from ._readers import Scan
from ._row import Row
from ._subjects import get_patient_id
from ._tree import get_stem, split_words


def find_channel(path: str, names: Sequence[str]) -> str | None:
    """Return the one of `names` that is a whole word of `path`, or None if there is none."""
    names_by_key = {name.lower(): name for name in names}
    found = {names_by_key[word.lower()] for word in _compile_words(names).findall(path)}
    if len(found) > 1:
        raise ValueError(
            f"{path} names the channels {sorted(found)}. Pass a layout with a {{channel}} field."
        )
    return found.pop() if found else None


def remove_channel(text: str, channel: str | None) -> str:
    """Return a name or path without its channel, so that it is the same for every channel."""
    return _compile_words([channel]).sub("", text) if channel else text


def _compile_words(words: Sequence[str]) -> re.Pattern[str]:
    alternatives = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.compile(rf"(?i)(?<![^\W_])(?:{alternatives})(?![^\W_])")


def group_channels(
    scans: Sequence[Scan], rows: Sequence[Row], names: Sequence[str]
) -> list[list[Scan]]:
    """Return the scans of each image in the order of `names`, given the row of each scan.

    The scans of an image agree in subject, label and other columns. In a tree, or if that leaves
    several scans for a channel, their paths must also be equal except for the channel's name.
    """
    subjects = [
        get_patient_id(scan) if row.subject is None else row.subject
        for scan, row in zip(scans, rows, strict=True)
    ]
    columns = [
        index for index in range(len(rows[0].fields)) if _is_shared_column(index, rows, subjects)
    ]
    keys = [
        (subject, row.label, *(row.fields[index] for index in columns))
        for subject, row in zip(subjects, rows, strict=True)
    ]
    images = []
    for group in _group_indices(range(len(rows)), keys):
        if len(group) <= len(names) and (subjects[group[0]] is not None or columns):
            paths = [_describe_path(scans[index], rows[index], names) for index in group]
        else:
            paths = [remove_channel(str(scans[index].path), rows[index].channel) for index in group]
        counts = Counter(rows[index].channel for index in group)
        for image in _group_indices(group, paths):
            found = [str(rows[index].channel) for index in image]
            if sorted(found) == sorted(names):
                images.append(sorted(image, key=lambda index: names.index(rows[index].channel)))
                continue
            channel, count = counts.most_common(1)[0]
            if count > 1 and min(counts[name] for name in names) == 1:
                files = (scans[index].path for index in group if rows[index].channel == channel)
                raise ValueError(
                    f"{format_list(files)} all match the channel {channel!r}. Select one with a "
                    "layout such as '{label}/{subject}/{channel}.nii.gz', or with longer names in "
                    "channels. If they are separate images, add the other channels of each."
                )
            raise ValueError(
                f"channels={list(names)} requires one scan of each channel, but "
                f"{format_list(scans[index].path for index in image)} have {found}. The scans of "
                "an image must agree in subject, label, other columns or layout fields, and the "
                "rest of their paths. Include other text that differs in channels or in a layout "
                "field, or give each image's files one subject and visit in load_image_table."
            )
    return [[scans[index] for index in image] for image in sorted(images, key=min)]


def _describe_path(scan: Scan, row: Row, names: Sequence[str]) -> str:
    """Return the words of a path in a tree that neither a channel nor a field accounts for."""
    is_series = row.file.file_format == "dicom" and scan.is_volume
    path = "/".join(
        row.parts[:-1] if is_series else (*row.parts[:-1], *map(get_stem, row.parts[-1:]))
    )
    path, count = _compile_words(names).subn("", path)
    path = path if count else path.replace(str(row.channel), "")  # {channel} within a word
    for value in filter(None, row.fields if path else ()):
        path = remove_channel(path, value)
    return " ".join(split_words(path))


def _is_shared_column(column: int, rows: Sequence[Row], subjects: Sequence[Any]) -> bool:
    """Return False for a column, such as the echo time, that differs by channel in everyone."""
    values: dict[Any, dict[Any, set[Any]]] = defaultdict(lambda: defaultdict(set))
    for subject, row in zip(subjects, rows, strict=True):
        values[subject][row.channel].add(row.fields[column])
    return any(set.intersection(*by_channel.values()) for by_channel in values.values())


def _group_indices(indices: Sequence[int], keys: Sequence[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, key in zip(indices, keys, strict=True):
        groups[key].append(index)
    return list(groups.values())
