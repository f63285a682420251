"""Pairing of scans with their mask files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ._mask_alignment import align_mask, stack_masks
from ._mask_names import MaskGlob, PairingKey, has_mask_name
from ._readers import ImageFile, ReadOptions, Scan, open_scans
from ._slicing import SliceView, orient_scan
from ._stacking import LoadOptions
from ._tree import Parts, Tree, format_list


class MaskFiles(NamedTuple):
    """The `masks` parameter, and the files that it selects."""

    glob: MaskGlob
    files: list[ImageFile]


def separate_masks(tree: Tree, masks: Any) -> tuple[list[ImageFile], MaskFiles | None]:
    """Return the files that are scans, and those that the glob `masks` selects."""
    if masks is False:
        return tree.files, None
    scan_files = [file for file in tree.files if not has_mask_name(tree.parts[file.path])]
    if masks is None:
        return scan_files, None
    glob = MaskGlob(masks)
    mask_files = [file for file in tree.files if glob.matches(tree.parts[file.path])]
    mask_paths = {file.path for file in mask_files}
    return [file for file in scan_files if file.path not in mask_paths], MaskFiles(glob, mask_files)


def pair_masks(
    tree: Tree,
    scans: Sequence[Scan],
    subject_directories: Sequence[Parts | None],
    mask_files: MaskFiles,
    options: LoadOptions,
    allow_missing: bool,
) -> list[SliceView | None]:
    """Return the aligned mask of each scan, given the directory of each scan's subject."""
    read_options = ReadOptions(options.volume, is_mask=True)
    masks = open_scans(mask_files.files, read_options, skip_derived=False)
    requests = [
        _Request(scan, tree.parts[scan.path][:-1], is_subject=False)
        if directory is None
        else _Request(scan, directory, is_subject=True)
        for scan, directory in zip(scans, subject_directories, strict=True)
    ]
    matcher = _MaskMatcher(tree, mask_files.glob, masks, requests)
    paired: list[Scan | None] = [None] * len(scans)
    for match in matcher.match_name, matcher.match_prefix, matcher.match_only_mask:
        paired = [mask or match(request) for mask, request in zip(paired, requests, strict=True)]
    problems = []
    unmasked = [scan.path for scan, mask in zip(scans, paired, strict=True) if mask is None]
    if (unmasked or matcher.unmasked_frames) and not allow_missing:
        problems.append(
            "Scans without a mask (allow_missing_masks=True gives them empty ones): "
            f"{format_list(unmasked + matcher.unmasked_frames)}."
        )
    if unused := [mask.path for mask in masks if mask.path not in matcher.owners]:
        problems.append(f"Masks without a scan: {format_list(unused)}.")
    if problems:
        heading = f"masks={mask_files.glob.pattern!r} must pair each scan with one mask."
        raise ValueError(" ".join([heading, *problems]))
    return [
        align_mask(mask, orient_scan(scan, options.plane), options.plane) if mask else None
        for scan, mask in zip(scans, paired, strict=True)
    ]


class _Request(NamedTuple):
    """A scan, and its subject's directory or, if `is_subject` is False, its parent directory."""

    scan: Scan
    owner: Parts
    is_subject: bool


class _MaskMatcher:
    """Three rules, from strict to lenient. `owners` maps each matched mask to its directory."""

    def __init__(
        self, tree: Tree, glob: MaskGlob, masks: list[Scan], requests: list[_Request]
    ) -> None:
        self.owners: dict[Path, Parts] = {}
        self.unmasked_frames: list[Path] = []
        self._parts = tree.parts
        self._glob = glob
        self._scan_counts = Counter(request.owner for request in requests)
        self._named_paths: set[Path] = set()
        self._prefixed_paths: set[Path] = set()
        self._masks_by_key: dict[PairingKey, list[Scan]] = defaultdict(list)
        self._masks_by_directory: dict[PairingKey, list[Scan]] = defaultdict(list)
        for mask in masks:
            key = glob.get_key(tree.parts[mask.path], is_mask=True)
            self._masks_by_key[key if key[-1] else key[:-1]].append(mask)
            for length in range(len(key)):
                self._masks_by_directory[key[:length]].append(mask)

    def match_name(self, request: _Request) -> Scan | None:
        """Match the scan's name or, for a series, the name of each of its files."""
        paths = request.scan.paths
        masks = [self._find_mask(self._get_key(path)) for path in paths]
        if len(paths) > 1:  # a volume file that shares a name with one slice is a coincidence
            masks = [mask if mask and len(mask.paths) == mask.shape[0] else None for mask in masks]
        present = [self._assign(mask, request, self._named_paths) for mask in masks if mask]
        if len(paths) == 1 or all(mask.shape[0] > 1 for mask in present):
            return present[0] if present else None
        self.unmasked_frames += [path for path, mask in zip(paths, masks, strict=True) if not mask]
        return stack_masks(masks)

    def match_prefix(self, request: _Request) -> Scan | None:
        """Match the scan's directory, or the start of its name ("p1_mask" for "p1_flair")."""
        *directories, words = self._get_key(request.scan.path)
        if request.is_subject or not words:
            keys = self._list_directory_keys(request)
            for key in keys:
                # The key keeps the subject's name: "2/1/" must not match subject 1's mask.
                if mask := self._find_mask(key, min_length=len(key) - len(keys[-1]) + 1):
                    return self._assign(mask, request, self._prefixed_paths)
        for length in range(len(words) - 1, 0, -1):
            mask = self._find_mask((*directories, words[:length]))
            if mask and mask.path not in self._named_paths:
                return self._assign(mask, request, self._prefixed_paths)
        return None

    def match_only_mask(self, request: _Request) -> Scan | None:
        """Match a directory's only mask to its only scan, or to a subject's volumes beside it."""
        keys = self._list_directory_keys(request)
        if self._scan_counts[request.owner] > 1:
            keys = keys[:1] if request.is_subject and request.scan.is_volume else []
        for key in keys:
            masks = _find_by_suffix(self._masks_by_directory, key)
            if len(masks) == 1 and not any(
                masks[0].path in paths for paths in (self._named_paths, self._prefixed_paths)
            ):
                return self._assign(masks[0], request, set())
        return None

    def _get_key(self, path: Path) -> PairingKey:
        return self._glob.get_key(self._parts[path], is_mask=False)

    def _list_directory_keys(self, request: _Request) -> list[PairingKey]:
        """Return the keys of the directories from the scan's up to its owner."""
        parts = self._parts[request.scan.path]
        lengths = range(len(parts) - 1, len(request.owner) - 1, -1)
        return [self._glob.get_key((*parts[:length], ""), False)[:-1] for length in lengths]

    def _find_mask(self, key: PairingKey, min_length: int = 1) -> Scan | None:
        masks = _find_by_suffix(self._masks_by_key, key, min_length)
        if len(masks) > 1:
            raise ValueError(
                f"masks={self._glob.pattern!r} selects several masks for one scan: "
                f"{format_list(mask.path for mask in masks)}. Use a narrower glob."
            )
        return masks[0] if masks else None

    def _assign(self, mask: Scan, request: _Request, matched_paths: set[Path]) -> Scan:
        owner = self.owners.setdefault(mask.path, request.owner)
        if owner != request.owner:
            raise ValueError(
                f"The mask {mask.path} matches scans in both {'/'.join(owner)} and "
                f"{'/'.join(request.owner)}. Repeat those directories in the mask's path."
            )
        matched_paths.add(mask.path)
        return mask


def _find_by_suffix(
    masks_by_key: dict[PairingKey, list[Scan]], key: PairingKey, min_length: int = 1
) -> list[Scan]:
    """Look up `key`, then `key` without its leading names, which a separate mask tree may omit."""
    suffixes = (key[start:] for start in range(max(len(key) - min_length + 1, 1)))
    return next((masks_by_key[suffix] for suffix in suffixes if suffix in masks_by_key), [])
