"""The texts that the command prints."""

import re
import sys
from collections.abc import Iterable


def warn(message: str) -> None:
    print(f"warning: {one_line(message)}", file=sys.stderr)


def one_line(text: str) -> str:
    return re.sub(r"\s*[\x00-\x1f\x7f]+\s*", " ", text).strip()


def valid_text(text: str) -> str:
    """Replaces the bytes that are not UTF-8, which names of files and branches can have."""
    return text.encode(errors="replace").decode()


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
