"""The `layout` parameter: a template of the paths in a tree."""

import re
from collections.abc import Sequence
from typing import Any

from ._tree import Parts, get_stem

_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*)")
_FIELD = re.compile(r"\{(?P<name>[^\W\d]\w*)(?P<digits>:d)?\}")
# Matched against a whole file name, these would make each file a subject, class or split.
_DIRECTORY_FIELDS = ("{subject}", "{label}", "{split}")


class PathTemplate:
    """Matches a file's path, with or without its extension, or one of its directories."""

    def __init__(self, layout: Any, channel_names: Sequence[str]) -> None:
        if not (isinstance(layout, str) and layout.strip("/")):
            raise ValueError(
                f"layout must be a template such as '{{label}}/{{subject}}'; got {layout!r}."
            )
        self.layout = layout
        text = layout.removeprefix("./").removesuffix("/**").strip("/")
        self._matches_files = text.rpartition("/")[2] not in _DIRECTORY_FIELDS
        self._matches_files &= not layout.endswith(("/", "/**"))
        # A path has one reading if the shortest and the longest matches of the fields agree.
        self._shortest = self._compile(text, channel_names, "?")
        self._longest = self._compile(text, channel_names, "")
        self.field_names = list(self._shortest.groupindex)

    def _compile(self, text: str, channel_names: Sequence[str], modifier: str) -> re.Pattern[str]:
        pattern = ""
        for token in _TOKEN.split(text):
            field = _FIELD.fullmatch(token)
            if token in ("*", "**/"):
                pattern += ("[^/]*" if token == "*" else "(?:[^/]+/)*") + modifier
            elif "{" not in token and "}" not in token:
                pattern += re.escape(token)
            elif not field or field["name"] in ("path", "mask"):
                raise ValueError(
                    f"layout={self.layout!r} has the invalid field {token!r}. A field is {{name}}, "
                    "or {name:d} for digits; the masks parameter selects masks."
                )
            elif f"(?P<{field['name']}>" in pattern:
                pattern += f"(?P={field['name']})"
            else:
                value = r"(?<!\d)\d+(?!\d)" if field["digits"] else "[^/]+" + modifier
                if field["name"] == "channel" and channel_names:
                    names = sorted(channel_names, key=len, reverse=not modifier)
                    value = "|".join(map(re.escape, names))
                pattern += f"(?P<{field['name']}>{value})"
        return re.compile(pattern)

    def match(self, parts: Parts) -> dict[str, str] | None:
        """Return the fields of a file, or None if the template does not describe it."""
        candidates = ["/".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]
        if self.layout.endswith(".*"):  # any extension, of which .nii.gz is one
            candidates = ["/".join((*parts[:-1], parts[-1][: len(get_stem(parts[-1])) + 1]))]
        elif self._matches_files:
            candidates += ["/".join((*parts[:-1], get_stem(parts[-1]))), "/".join(parts)]
        for text in candidates:
            if match := self._shortest.fullmatch(text):
                fields = match.groupdict()
                other_fields = (self._longest.fullmatch(text) or match).groupdict()
                if fields != other_fields:
                    raise ValueError(
                        f"layout={self.layout!r} reads {text!r} as {fields} and as "
                        f"{other_fields}. Add fixed text to layout, write a number as {{name:d}}, "
                        "or pass channels or subjects."
                    )
                return fields
        return None
