"""The roles of the directory levels in a tree that has one reading, and needs no `layout`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ._labels import count_matches
from ._messages import format_list
from ._tree import Parts, get_stem, split_words

_SPLIT_WORD = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|fold")
_SPLIT_NAME = re.compile(rf"(?i){_SPLIT_WORD.pattern}[_ -]?\d+")


def infer_levels(
    paths: Sequence[Parts], subjects: Sequence[str] | None, label_table: dict[Any, Any] | None
) -> dict[str, int]:
    """Return the index of the split, label and subject directories, or raise a ValueError."""
    directories = {parts[:-1] for parts in paths}
    depth = max(map(len, directories))
    names = [
        sorted({parts[index] for parts in directories if parts[index:]}) for index in range(depth)
    ]
    if label_table is not None:
        return _find_labeled_level(paths, names, label_table)
    levels: dict[str, int] = {}
    doubts = []
    for index, level_names in enumerate(names):
        if "split" not in levels and any(map(_has_split_word, level_names)):
            levels["split"] = index
            if not all(map(_is_split_name, level_names)):
                doubts.append(f"{format_list(level_names, 5)} may be splits or classes")
        elif "label" in levels:
            # A directory of one name in every class, such as "images", identifies no subject.
            if len(level_names) > 1 or len(names[levels["label"]]) == 1:
                levels["subject"] = index
                break
        elif len(level_names) > 1 or all(len(below) == 1 for below in names[index:]):
            levels["label"] = index
        elif not any(all(map(_is_split_name, below)) for below in names[index + 1 : -1]):
            doubts.append(f"{level_names[0]} may be the only class, or hold the classes")
    if "label" not in levels:
        doubts.append("no directories name the classes (labels or load_image_table can)")
    elif "subject" in levels and (repeated := _find_repeated_names(paths, levels, subjects)):
        doubts.append(
            f"{format_list(repeated, 5)} occur in several directories, so they may be subjects, "
            "classes or sequences"
        )
    if doubts:
        tree = " / ".join(f"[{format_list(level_names, 5)}]" for level_names in names)
        raise ValueError(
            f"The tree has no single reading: {'; '.join(doubts)}. Its directories are "
            f"{tree or 'none'}, with files such as {format_list(map('/'.join, paths[:3]))}. Pass "
            f"the layout that describes it, such as {_propose_layouts(levels, names)}."
        )
    return levels


def _find_labeled_level(
    paths: Sequence[Parts], names: list[list[str]], label_table: dict[Any, Any]
) -> dict[str, int]:
    """Return the level whose names the IDs of `labels` match, unless they match the files."""
    stems = [get_stem(parts[-1]) for parts in paths]
    counts = [count_matches(label_table, level_names) for level_names in (*names, stems)]
    subject_index = counts.index(max(counts)) if any(counts) else len(names)
    levels = {"subject": subject_index} if subject_index < len(names) else {}
    for index, level_names in enumerate(names[:subject_index]):
        if all(map(_is_split_name, level_names)):
            levels.setdefault("split", index)
    return levels


def format_layout(levels: dict[str, int]) -> str:
    """Return the `layout` that states these levels."""
    roles = {index: f"{{{role}}}" for role, index in levels.items()}
    return "/".join(roles.get(index, "*") for index in range(max(roles, default=0) + 1))


def _has_split_word(name: str) -> bool:
    return any(map(_SPLIT_WORD.fullmatch, split_words(name)))


def _is_split_name(name: str) -> bool:
    return bool(_SPLIT_NAME.fullmatch(name))


def _find_repeated_names(
    paths: Sequence[Parts], levels: dict[str, int], subjects: Sequence[str] | None
) -> list[str]:
    """Return the names at the subject level that occur in several classes, unexplained."""
    classes_by_name = defaultdict(set)
    subjects_by_name = defaultdict(set)
    for index, parts in enumerate(paths):
        if len(parts) > levels["subject"] + 1:
            name = parts[levels["subject"]]
            classes_by_name[name.casefold()].add(parts[levels["label"]])
            subjects_by_name[name].add(subjects and subjects[index])
    if subjects:
        # The directories are no classes if each is one subject, or if they divide the subjects.
        counts = list(map(len, subjects_by_name.values()))
        if max(counts) == 1 or sum(counts) > len(set().union(*subjects_by_name.values())):
            return []
    return [name for name in subjects_by_name if len(classes_by_name[name.casefold()]) > 1]


def _propose_layouts(levels: dict[str, int], names: list[list[str]]) -> str:
    if "label" not in levels:
        layouts = ["{label}" if names else "{label}_{subject}.*"]
    elif levels == {"label": 0, "subject": 1}:
        layouts = ["{split}/{label}", "{label}/{subject}", "{label}/{channel}/{subject}.*"]
    else:
        layouts = [format_layout(levels), "{label}/{subject}"]
    return " or ".join(f"layout={layout!r}" for layout in dict.fromkeys(layouts))
