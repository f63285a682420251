"""The `masks` parameter: which files of a tree are masks, and of which scans."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from ._channels import remove_channel
from ._messages import format_list, warn_omitted
from ._readers import ImageFile
from ._row import Row
from ._tree import Parts, Tree, get_stem, split_words

# Never selects a mask. It only keeps one from being loaded as a scan without being stated so.
_MASK_WORD = re.compile(
    r"(?i)masks?(?![a-z])|segmentation|(ground.?truths?|annotations?)(?=/)"
    r"|(?<![a-z])(d?segs?|label(s|st[rs]|map)?|gt)(?=/|$)"
)
_NUMBER = re.compile(r"([^\W\d_]*)([\W_]*)(\d+)")

#: The words of a path as (word, ""), and its numbers as (preceding word, digits).
_Terms = frozenset[tuple[str, str]]


def select_masks(tree: Tree, masks: Any) -> list[ImageFile]:
    """Return the files whose path, or one of whose directories, ends in the glob `masks`."""
    if masks is None or masks is False:
        return []
    if not (isinstance(masks, str) and PurePosixPath(masks).parts):
        raise ValueError(
            f"masks must be a glob such as '*_mask.png', False or None; got {masks!r}."
        )
    pattern = PurePosixPath(masks.lower().removeprefix("**/")).parts
    recursive_pattern = "/".join(pattern).replace("**/", "*")

    @cache
    def matches(parts: Parts) -> bool:
        names = [part.lower() for part in parts]
        return len(names) > 0 and (
            ("**" in pattern and fnmatchcase("/".join(names), recursive_pattern))
            or (len(names) >= len(pattern) and all(map(fnmatchcase, names[::-1], pattern[::-1])))
            or matches(parts[:-1])
        )

    return [file for file in tree.files if matches(tree.parts[file.path])]


def has_mask_word(parts: Parts, stated_text: str = "", label: str | None = None) -> bool:
    """Return True if a path has a word such as "mask", outside `label` and `stated_text`."""
    path = "/".join((*parts[:-1], get_stem(parts[-1])))
    path = path.replace(label, "") if label and _MASK_WORD.search(f"{label}/") else path
    words = split_words(re.sub(r"\{.*?\}", "", stated_text)) if _MASK_WORD.search(path) else ()
    return any(not set(split_words(match[0])) <= set(words) for match in _MASK_WORD.finditer(path))


def omit_unstated_masks(
    tree: Tree, files: list[ImageFile], suspects: list[ImageFile], masks: Any
) -> list[ImageFile]:
    """Omit each x_mask.png beside an x.png if `masks` is None, and raise for other `suspects`."""
    if not suspects:
        return files
    paths = {file.path for file in suspects}
    scan_files = [file for file in files if file.path not in paths]
    scan_names = {(file.path.parent, split_words(get_stem(file.path.name))) for file in scan_files}
    for file in suspects:
        name = split_words(_MASK_WORD.split(get_stem(file.path.name))[0])
        if masks is not None or (file.path.parent, name) not in scan_names:
            raise ValueError(
                "These files may be scans or masks: "
                f"{format_list('/'.join(tree.parts[file.path]) for file in suspects)}. If they "
                "are masks, pass a glob that selects all of them, such as masks='*_mask*', or a "
                "layout that matches only the scans. If they are scans, pass masks=False or, for "
                "a class, a layout such as '{label}'."
            )
    warn_omitted([file.path for file in suspects], "are masks, which the masks parameter selects")
    return scan_files


class _Scope(NamedTuple):
    """The rows that a mask can belong to, and their indices by the words of their names."""

    indices: list[int]
    is_one_examination: bool
    by_name: dict[Parts, list[int]]
    by_distinctive_words: dict[Parts, list[int]]
    by_prefix: dict[Parts, list[int]]
    by_subject: dict[Parts, list[int]]


class MaskMatcher:
    """Finds the rows of each mask by directory, and then by name or by elimination.

    Words and directories that all masks share, or all scans, distinguish nothing and are ignored.
    The files in `excluded` are scans that are not loaded, and whose masks belong to no row.
    """

    def __init__(
        self,
        tree: Tree,
        rows: list[Row],
        masks: list[ImageFile],
        glob: str,
        excluded: list[ImageFile],
    ) -> None:
        self._parts = tree.parts
        self._rows = rows
        self._masks = masks
        self._names = [self._get_name(row.file, row.channel) for row in rows]
        self._scan_words = _find_shared_words(self._names)
        self._mask_words = _find_shared_words(map(self._get_name, masks))
        self._rows_by_directory: dict[Parts, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            self._rows_by_directory[row.parts[:-1]].append(index)
        self._directories_by_name: dict[str, list[Parts]] = defaultdict(list)
        for directory in self._rows_by_directory:
            for name in set(directory):
                self._directories_by_name[name].append(directory)
        shared_names = set.intersection(*(set(self._parts[mask.path][:-1]) for mask in masks))
        self._mask_directories = shared_names - set(self._directories_by_name)
        self._scopes: dict[tuple[Parts, Parts], _Scope] = {}
        self._glob = glob
        self._stated_terms = _find_terms(glob.split("/"))
        self._row_terms = [self._get_scan_terms(row.file) for row in rows]
        self._excluded_terms = set(map(self._get_scan_terms, excluded))
        self._scans_by_term: dict[tuple[str, str], set[_Terms]] = defaultdict(set)
        for terms in {*self._row_terms, *self._excluded_terms}:
            for term in terms:
                self._scans_by_term[term].add(terms)

    def pair(self) -> tuple[list[Row], list[Path]]:
        """Return the rows with their masks, and the masks that belong to no row."""
        masks_by_row: dict[int, tuple[ImageFile, ...]] = {}
        remaining = self._masks
        for find_rows in self._find_by_name, self._find_by_prefix, self._find_by_elimination:
            # The files of a DICOM mask find the same rows, which are processed once.
            groups = defaultdict(list)
            is_named = find_rows != self._find_by_elimination
            for mask in remaining:
                found = self._remove_conflicts(mask, find_rows(mask), is_named)
                groups[found, self._parts[mask.path][:-1]].append(mask)
            remaining = []
            paired_rows = set(masks_by_row)
            for (found, _), masks in groups.items():
                indices = [index for index in found if index not in paired_rows]
                remaining += [] if indices else masks
                files = tuple(masks)
                for index in self._select_owner(masks[0], indices):
                    masks_by_row[index] = masks_by_row.get(index, ()) + files
        self._check_eliminated(masks_by_row, set(masks_by_row) - paired_rows)
        rows = [
            row._replace(masks=masks_by_row.get(index, ())) for index, row in enumerate(self._rows)
        ]
        return rows, [mask.path for mask in remaining]

    def _find_by_name(self, mask: ImageFile) -> list[int]:
        """Match x_mask and x_mask_2 to x, and mask7 to image7."""
        scope = self._get_scope(mask)
        name = self._get_name(mask)
        for length in range(len(name), 0, -1):
            ends_number = length == len(name) or not name[length].isdigit()
            if ends_number and name[:length] in scope.by_name:
                return scope.by_name[name[:length]]
        return scope.by_distinctive_words.get(_remove_words(name, self._mask_words), [])

    def _find_by_prefix(self, mask: ImageFile) -> list[int]:
        """Match p7_seg to the volumes p7_t1 and p7_flair."""
        by_prefix = self._get_scope(mask).by_prefix
        name = self._get_name(mask)
        while name and name not in by_prefix and name[-1] in self._mask_words:
            name = name[:-1]
        return by_prefix.get(name, [])

    def _find_by_elimination(self, mask: ImageFile) -> list[int]:
        """Match a mask to its subject's volumes, or to the only scan if the glob has its name."""
        scope = self._get_scope(mask)
        if not (scope.indices and scope.is_one_examination):
            return []
        row = self._rows[scope.indices[0]]
        if row.subject and row.file.file_format != "raster":
            words = split_words("/".join(self._parts[mask.path]))
            if _is_subsequence(split_words(row.subject), words):
                return scope.indices
        known_words = split_words("/".join((*row.parts, self._glob)))
        return scope.indices if set(self._get_name(mask)) <= set(known_words) else []

    def _remove_conflicts(
        self, mask: ImageFile, indices: list[int], is_named: bool
    ) -> tuple[int, ...]:
        """Omit rows with another number than the mask, or fewer of its words than another scan."""
        *directories, name = self._parts[mask.path]
        terms = _find_terms([*directories, get_stem(name)])
        # The numbers in a name that matches a scan's are its own, or count its masks.
        compared_terms = (_find_terms(directories) if is_named else terms) - self._stated_terms

        def has_conflict(scan_terms: _Terms) -> bool:
            numbered_words = {word for word, digits in scan_terms - terms if digits}
            if any(
                digits and word in numbered_words for word, digits in compared_terms - scan_terms
            ):
                return True
            for term in terms - scan_terms - self._stated_terms:
                sets = [self._scans_by_term[key] for key in (term, *(terms & scan_terms))]
                sets += [self._excluded_terms] * is_named
                if set.intersection(*sorted(sets, key=len)):
                    return True
            return False

        conflicts = set(filter(has_conflict, {self._row_terms[index] for index in indices}))
        return tuple(index for index in indices if self._row_terms[index] not in conflicts)

    def _get_scan_terms(self, file: ImageFile) -> _Terms:
        """Return the terms of a path, without the file's name if it is part of a DICOM series."""
        *directories, name = self._parts[file.path]
        row_count = len(self._rows_by_directory.get(tuple(directories), ()))
        is_series = file.file_format == "dicom" and row_count > 1
        return _find_terms(directories if is_series else [*directories, get_stem(name)])

    def _check_eliminated(
        self, masks_by_row: dict[int, tuple[ImageFile, ...]], indices: set[int]
    ) -> None:
        """Raise if several masks were left for several scans, so that nothing pairs them."""
        masks_by_image = {self._get_image_key(index): masks_by_row[index] for index in indices}
        for masks, image_count in Counter(masks_by_image.values()).items():
            keys = {mask.path.parent if mask.file_format == "dicom" else mask for mask in masks}
            if len(keys) > 1 and image_count > 1:
                raise ValueError(
                    f"The masks {format_list(mask.path for mask in masks)} match several scans. "
                    "Name each after its scan, or state the pairs with load_image_table."
                )

    def _select_owner(self, mask: ImageFile, indices: list[int]) -> list[int]:
        """Prefer the scans beside the mask, and raise unless they have one subject or directory."""
        directories = {index: self._rows[index].parts[:-1] for index in indices}
        if len(set(directories.values())) > 1 and not self._rows[indices[0]].channel:
            beside = [
                index for index in indices if directories[index] == self._parts[mask.path][:-1]
            ]
            indices = beside or indices
        owners = {
            (self._rows[index].label, self._rows[index].subject or self._get_image_key(index)[0])
            for index in indices
        }
        if len(owners) > 1:
            raise ValueError(
                f"The mask {mask.path} matches scans of several subjects or classes: "
                f"{format_list(self._rows[index].file.path for index in indices)}. Repeat their "
                "directories in the mask's path, or state the pairs with load_image_table."
            )
        return indices

    def _get_name(self, file: ImageFile, channel: str | None = None) -> Parts:
        return split_words(remove_channel(get_stem(self._parts[file.path][-1]), channel))

    def _get_image_key(self, index: int) -> tuple[str, Parts]:
        """Return what the files of a series, and the channels of an image, have in common."""
        row = self._rows[index]
        directory = remove_channel("/".join(row.parts[:-1]), row.channel)
        return directory, () if row.file.file_format == "dicom" else self._names[index]

    def _get_scope(self, mask: ImageFile) -> _Scope:
        """Return the rows below the mask's directories, and of the subject that it is named for."""
        directory = _remove_words(self._parts[mask.path][:-1], self._mask_directories)
        if (directory, ()) not in self._scopes:
            candidates = min(
                (self._directories_by_name.get(name, []) for name in directory),
                key=len,
                default=list(self._rows_by_directory),
            )
            directories = [parts for parts in candidates if _is_subsequence(directory, parts)]
            indices = [index for parts in directories for index in self._rows_by_directory[parts]]
            self._scopes[directory, ()] = self._make_scope(indices)
        scope = self._scopes[directory, ()]
        name = self._get_name(mask)
        prefixes = [name[:length] for length in range(len(name), 0, -1)]
        subject = next(filter(scope.by_subject.__contains__, prefixes), ())
        if len(scope.by_subject.get(subject, ())) == len(scope.indices):
            return scope
        if (directory, subject) not in self._scopes:
            self._scopes[directory, subject] = self._make_scope(scope.by_subject[subject])
        return self._scopes[directory, subject]

    def _make_scope(self, indices: list[int]) -> _Scope:
        rows = [self._rows[index] for index in indices]
        subjects = {row.subject if row.file.file_format != "raster" else None for row in rows}
        is_one_examination = (len(subjects) == 1 and None not in subjects) or all(
            self._get_image_key(index) == self._get_image_key(indices[0]) for index in indices
        )
        indexes: list[dict[Parts, list[int]]] = [defaultdict(list) for _ in range(4)]
        scope = _Scope(indices, is_one_examination, *indexes)
        for index, row in zip(indices, rows, strict=True):
            name = self._names[index]
            for key in {name, self._get_name(row.file) if row.channel else name}:
                scope.by_name[key].append(index)
            if words := _remove_words(name, self._scan_words):
                scope.by_distinctive_words[words].append(index)
            if row.file.file_format != "raster":
                for length in range(1, len(name)):
                    scope.by_prefix[name[:length]].append(index)
            directories = row.parts[:-1]
            owners = {row.subject or "", *(() if row.subject in directories else directories)}
            for key in set(map(split_words, owners)):
                scope.by_subject[key].append(index)
        return scope


def _find_terms(names: Iterable[str]) -> _Terms:
    """Return the words and numbers. The 1 of "t1" has a word, and that of "ses-1" also has none."""
    terms: set[tuple[str, str]] = set()
    for name in names:
        terms.update((word, "") for word in split_words(name) if not word.isdigit())
        for word, separator, digits in _NUMBER.findall(name.lower()):
            terms.update(
                (key, digits.lstrip("0") or "0") for key in (word, "" if separator else word)
            )
    return frozenset(terms)


def _find_shared_words(names: Iterable[Parts]) -> set[str]:
    return {word for word in set.intersection(*map(set, names)) if not word.isdigit()}


def _remove_words(words: Parts, removed: set[str]) -> Parts:
    return tuple(word for word in words if word not in removed)


def _is_subsequence(names: Parts, parts: Parts) -> bool:
    remaining = iter(parts)
    return all(name in remaining for name in names)
