"""The table of files that a directory tree gives."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ._channels import find_channel
from ._layout import PathTemplate
from ._mask_pairing import MaskMatcher, has_mask_word, omit_unstated_masks, select_masks
from ._messages import format_list, warn_omitted
from ._readers import ImageFile, holds_images
from ._row import Row
from ._tree import Tree


def build_rows(
    root: Path,
    tree: Tree,
    template: PathTemplate | None,
    masks: Any,
    channel_names: Sequence[str],
    complete_fields: Callable[[dict[ImageFile, dict[str, str]]], None],
) -> tuple[list[Row], list[str]]:
    """Return a row for each scan, and the names of their `fields`.

    `complete_fields` receives each scan's fields from `template`, and can add others or remove
    scans.
    """
    mask_files = select_masks(tree, masks)
    mask_paths = {file.path for file in mask_files}
    files = [file for file in tree.files if file.path not in mask_paths]
    matches = {file: template.match(tree.parts[file.path]) if template else {} for file in files}
    fields = {file: match for file, match in matches.items() if match is not None}
    if template and files and not fields:
        examples = format_list(("/".join(tree.parts[file.path]) for file in files), 5)
        condition = f" with channels={list(channel_names)}" if channel_names else ""
        raise ValueError(
            f"layout={template.layout!r}{condition} matches no file in {root}, which has "
            f"{examples}. A {{subject}} or {{label}} at its end is a directory; for a file, add "
            "an extension, as in '{subject}.*'."
        )
    unmatched_paths = [file.path for file in files if file not in fields]
    if masks is not False:
        stated_text = " ".join([template.layout if template else "", *channel_names])
        suspects = [
            file
            for file, values in fields.items()
            if has_mask_word(tree.parts[file.path], stated_text, values.get("label"))
            and holds_images(file)
        ]
        fields = {
            file: fields[file] for file in omit_unstated_masks(tree, list(fields), suspects, masks)
        }
    if not fields:
        raise ValueError(f"{root} holds no images{' other than masks' * bool(mask_files)}.")
    complete_fields(fields)
    rows = []
    for file, values in fields.items():
        label = values.pop("label", None)
        subject = values.pop("subject", None)
        channel = values.pop("channel", None)
        if channel_names and channel is None:
            channel = find_channel("/".join(tree.parts[file.path]), channel_names)
        rows.append(
            Row(file, label, subject, channel, (), tuple(values.values()), tree.parts[file.path])
        )
    if mask_files:
        candidates = [row for row in rows if row.channel or not channel_names]
        loaded = {row.file for row in candidates}
        excluded = [
            file for file in files if not (file in loaded or has_mask_word(tree.parts[file.path]))
        ]
        matcher = MaskMatcher(tree, candidates or rows, mask_files, masks, excluded)
        paired_rows, unused_paths = matcher.pair()
        if unused_paths and not unmatched_paths:
            raise ValueError(
                f"masks={masks!r} selects masks without a scan: {format_list(unused_paths)}. Name "
                "each after its scan, write out in masks the words that name no scan, or state "
                "the pairs with load_image_table."
            )
        rows = list({row.file: row for row in (*rows, *paired_rows)}.values())
        unmatched_paths += unused_paths
    if template:
        warn_omitted(unmatched_paths, f"do not match layout={template.layout!r}")
    return rows, list(values)
