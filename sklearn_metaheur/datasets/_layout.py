"""The role of each directory level: split, class or subject."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ._tree import Parts, format_list

_SPLIT_NAME = re.compile(
    r"(?i)(seg_|images)?(?P<split>train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?"
    r"|hold[_ -]?out|fold[_ -]?\d+)([_ -]?(set|data|images|imgs))?"
)
#: Names of directories that describe their content, and so identify no class or subject.
GENERIC_NAME = re.compile(
    r"(?i)images?(t[rs])?|imgs?|scans?|slices|volumes|data(set)?|dicoms?|dcm|nifti|png|jpe?g|tiff?"
)


class Location(NamedTuple):
    """What the directories above a file identify. `subject_parts` leads to the subject's."""

    split: str | None
    class_parts: Parts | None
    subject_parts: Parts | None


class Layout(NamedTuple):
    """The index of the split and class directories, and the first that can be a subject's."""

    split_index: int | None
    class_index: int | None
    first_subject_index: int

    def locate(self, directory: Parts) -> Location:
        """Apply the layout to a directory's parts."""
        depth = len(directory)
        split = None
        if self.split_index is not None and self.split_index < depth:
            split = directory[self.split_index]
        class_parts = None
        if self.class_index is not None and self.class_index < depth:
            class_parts = directory[: self.class_index + 1]
        for index in range(self.first_subject_index, depth):
            if not GENERIC_NAME.fullmatch(directory[index]):
                return Location(split, class_parts, directory[: index + 1])
        return Location(split, class_parts, None)


def infer_layout(directories: Collection[Parts], has_classes: bool) -> Layout:
    """Assign roles to the leading levels of the `directories` that contain scans."""
    split_index = None
    class_index = None
    index = 0
    while names := {parts[index] for parts in directories if len(parts) > index}:
        needs_class = has_classes and class_index is None
        has_next_level = all(len(parts) > index + 1 for parts in directories if parts)
        if _is_split_level(names, has_next_level):
            split_index = index if split_index is None else split_index
        elif all(map(GENERIC_NAME.fullmatch, names)) and (has_next_level or not needs_class):
            pass
        elif needs_class:
            class_index = index
        else:
            break
        index += 1
    return Layout(split_index, class_index, index)


def _is_split_level(names: set[str], has_next_level: bool) -> bool:
    matches = [match for name in names if (match := _SPLIT_NAME.fullmatch(name))]
    has_training_set = any(match["split"].lower().startswith("train") for match in matches)
    if len(matches) == len(names):
        return has_training_set or len(matches) > 1 or has_next_level
    if has_training_set and len(matches) > 1:
        splits = {match.string for match in matches}
        raise ValueError(
            f"The split directories {format_list(sorted(splits))} have siblings that are not "
            f"splits: {format_list(sorted(names - splits))}. Move those, or load one split."
        )
    return False
