"""The scans, channels and masks that a table of files describes."""

from collections.abc import Sequence
from pathlib import Path

from ._channels import group_channels
from ._masks import open_mask
from ._messages import format_list, warn_omitted
from ._placement import place_scan
from ._readers import ReadOptions, Scan, open_scans
from ._row import Row
from ._slicing import orient_scan
from ._stacking import LoadOptions, Sample


def open_rows(rows: Sequence[Row], options: LoadOptions) -> list[Scan]:
    """Read the headers of the requested channels. A series has one subject and one channel."""
    found_channels = [row.channel for row in rows if row.channel is not None]
    if found_channels and not options.channel_names:
        raise ValueError(
            f"The files have the channels {format_list(found_channels)}. Pass those to load, in "
            f"order, as in channels={list(dict.fromkeys(found_channels))[:8]}."
        )
    if missing := [name for name in options.channel_names if name not in found_channels]:
        raise ValueError(
            f"No file has the channel(s) {missing} of channels={list(options.channel_names)}. "
            f"The channels found are: {format_list(found_channels) or 'none'}."
        )
    files = []
    unselected_paths = []
    for file, _, subject, channel, *_ in rows:
        if options.channel_names and channel not in options.channel_names:
            unselected_paths.append(file.path)
        elif file.file_format == "dicom":
            files.append(file._replace(series_scope=(file.series_scope, subject, channel)))
        else:
            files.append(file)
    warn_omitted(unselected_paths, f"have none of channels={list(options.channel_names)}")
    return open_scans(files, ReadOptions(options.volume, is_rgb=options.is_rgb), options.verbose)


def make_samples(
    scans: Sequence[Scan],
    rows: dict[Path, Row],
    options: LoadOptions,
    has_masks: bool,
    drop_constant: bool,
) -> list[Sample]:
    """Join the channels of `scans`, and place them and the masks on the first one's grid."""
    channel_sets: Sequence[Sequence[Scan]] = [(scan,) for scan in scans]
    if options.channel_names:
        channel_sets = group_channels(
            scans, [rows[scan.path] for scan in scans], options.channel_names
        )
    samples = []
    unmasked_paths = []
    for channels in channel_sets:
        view = orient_scan(channels[0], options.plane)
        others = (place_scan(scan, view, options.plane, is_mask=False) for scan in channels[1:])
        unlabeled = {path for scan in channels for path in scan.paths if rows[path].label is None}
        omitted_paths = () if unlabeled.issuperset(view.scan.paths) else unlabeled
        mask_view = None
        if has_masks:
            masks_by_path = {path: rows[path].masks for scan in channels for path in scan.paths}
            mask_view, paths = open_mask(view, masks_by_path, options)
            unmasked_paths += [path for path in paths if not (mask_view and path in omitted_paths)]
        samples.append(Sample((view, *others), mask_view, drop_constant, omitted_paths))
    if unmasked_paths and not options.allow_missing_masks:
        raise ValueError(
            "Scans without a mask (allow_missing_masks=True gives them empty ones): "
            f"{format_list(unmasked_paths)}."
        )
    return samples
