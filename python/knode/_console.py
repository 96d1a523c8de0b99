"""Warnings and progress messages, and the place in the user's code that they refer to."""

import os
import sys
import warnings
from collections.abc import Iterable
from types import FrameType

from ._errors import ResultWarning

shows_progress = True


def _user_frame() -> tuple[FrameType, int]:
    """Returns the innermost frame outside this package, and its stack level for the caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return frame, level


def place() -> str:
    """Returns the line of the user's code that is running, such as "fit.py:12"."""
    frame, _ = _user_frame()
    file = os.path.basename(frame.f_code.co_filename).encode(errors="replace").decode()
    return f"{file}:{frame.f_lineno}"


def calling_package() -> str:
    """Returns the package whose code has called knode, such as "scipy"."""
    return str(_user_frame()[0].f_globals.get("__name__")).partition(".")[0]


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, ResultWarning, stacklevel=_user_frame()[1])


def is_terminal() -> bool:
    """Returns whether a carriage return restarts the line, as in a terminal or a notebook."""
    try:
        return type(sys.stderr).__module__.startswith("ipykernel") or bool(sys.stderr.isatty())
    except (AttributeError, ValueError):  # There is no such stream, or it is closed.
        return False


def write_progress(text: str) -> None:
    """Writes to standard error. A failure is ignored, so that the computation is not lost."""
    try:
        if shows_progress:
            sys.stderr.write(text)
            sys.stderr.flush()
    except (AttributeError, OSError, ValueError):
        pass
