"""Checks of plain arguments, whose errors name the argument."""

import operator
import os
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import InputError

Numbers = NDArray[Any]
Path = str | os.PathLike[str]


def described(given: object) -> str:
    text = repr(given) if isinstance(given, str | Real | None) else ""
    return text if 0 < len(text) <= 40 else f"an object of type {type(given).__name__}"


def number(what: str, given: Any) -> float:
    if isinstance(given, Real) or (isinstance(given, np.ndarray) and given.shape == ()):
        return float(given)
    raise InputError(f"{what} must be a number, not {described(given)}")


def integer(what: str, given: Any, least: int = -(2**62), most: int = 2**62) -> int:
    try:
        whole = int(given) if isinstance(given, float) and given.is_integer() else given
        whole = operator.index(whole)
    except TypeError:
        raise InputError(f"{what} must be a whole number, not {described(given)}") from None
    if not least <= whole <= most:
        bound = f"at least {least}" if whole < least else f"at most {most}"
        raise InputError(f"{what} must be {bound}, not {whole}")
    return whole


def text(what: str, given: Any) -> str:
    if not isinstance(given, str) or not given or "\0" in given:
        raise InputError(f"{what} must be a text that is not empty, not {described(given)}")
    return unicode(what, given)


def unicode(what: str, given: str) -> str:
    """Refuses a text with lone surrogates, by which Python keeps bytes that it cannot decode."""
    try:
        given.encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} has bytes that are not UTF-8: {given!a}") from None
    return given


def name_of(key: object) -> str:
    """Returns the name that a key stands for. A Parameter or an Observable can be a key."""
    return str(getattr(key, "name", key))


def doubles(what: str, given: Any) -> Numbers:
    """Returns a contiguous copy of the given numbers, as doubles."""
    try:
        if given is None or np.asarray(given).dtype.kind not in "biufO":
            raise TypeError
        return np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers, not {described(given)}") from None


def unknown(what: str, word: object, known: Iterable[str]) -> str:
    """Returns a message such as "there is no parameter 'mean'; did you mean 'means'?"."""
    word = str(word).encode(errors="replace").decode()
    return f"{what} '{word}'{_core.suggestion(word, [str(each) for each in known])}"
