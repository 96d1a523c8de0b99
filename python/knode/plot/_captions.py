"""Texts in pictures. A name is shown as it is, and only an explicit label may hold mathtext."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.mathtext import MathTextParser

from .._errors import InputError
from ._source import listing


@dataclass(frozen=True)
class Caption:
    """A text, and whether matplotlib is to parse what stands between its dollar signs."""

    text: str
    is_math: bool = False

    @property
    def style(self) -> dict[str, Any]:
        """The properties that a matplotlib Text needs to show it."""
        return {"parse_math": True} if self.is_math else {"parse_math": False, "usetex": False}


def plain(name: str) -> Caption:
    """Returns a text that is never parsed.

    Control characters become spaces, since SVG cannot hold them.
    """
    return Caption(re.sub(r"[\x00-\x1f\x7f]", " ", name))


def formatted(label: str) -> Caption:
    """Returns a label with mathtext, or a plain text if it has none or does not parse."""
    text = plain(label).text
    dollars = len(re.findall(r"(?<!\\)\$", text))
    if dollars == 0 or dollars % 2:
        return Caption(text)
    try:
        MathTextParser("path").parse(text)
    except (ValueError, RecursionError):
        return Caption(text)
    return Caption(text, is_math=True)


def joined(*parts: Caption | str) -> Caption:
    """Joins the parts into one caption. Plain parts stay plain beside mathtext."""
    captions = [plain(part) if isinstance(part, str) else part for part in parts]
    if not any(each.is_math for each in captions):
        return Caption("".join(each.text for each in captions))
    texts = (each.text if each.is_math else each.text.replace("$", r"\$") for each in captions)
    return Caption("".join(texts), is_math=True)


def captions_of(
    names: Collection[str], rename: Mapping[str, str] | None, blind: Collection[str] = ()
) -> dict[str, Caption]:
    """Returns each name's caption, which is its label in `rename` or else the name itself.

    A blind parameter is marked as such.
    """
    rename = {} if rename is None else rename
    if not isinstance(rename, Mapping) or not all(isinstance(v, str) for v in rename.values()):
        raise InputError(f"rename must map names to texts; the names are {listing(names)}")
    for name in rename:
        if name not in names:
            raise InputError(f"there is no {name!r} to rename; the choices are {listing(names)}")
    return {
        name: joined(
            formatted(rename[name]) if name in rename else name, " (blind)" if name in blind else ""
        )
        for name in names
    }


def resolved(value: float, step: float) -> str:
    """Formats the value with at least four digits, and with enough to show two of the step."""
    if not (value and step and math.isfinite(value * step)):
        return f"{value:.4g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(abs(step))) + 2
    return f"{value:.{min(max(digits, 4), 17)}g}"
