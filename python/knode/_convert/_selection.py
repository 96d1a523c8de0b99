"""Chooses the branches by their names, and the entries by cuts."""

import fnmatch
import sys
from itertools import pairwise
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._checks import Numbers, unknown
from .._errors import ComputeError, InputError
from .._evaluation import evaluate
from .._written_ops import formula
from ._branches import JAGGED, PIECE_BYTES, Branch
from ._messages import listed, warn
from ._trees import Tree

Mask = NDArray[np.bool_]


def refuse(tree: Tree, branch: Branch, why: str) -> NoReturn:
    advice = "; flatten it with uproot and awkward first" if branch.unsuitable == JAGGED else ""
    holds = branch.unsuitable or f"an array {list(branch.shape)} for each entry"
    raise InputError(f"{tree.place}: the branch '{branch.name}' holds {holds}, but {why}{advice}")


def choose_branches(tree: Tree, patterns: list[str]) -> tuple[list[Branch], list[str]]:
    """Returns the branches to write, and the warnings about those that match but are left out."""
    chosen: dict[str, Branch] = {}
    for pattern in patterns:
        if branch := tree.branches.get(pattern):
            if branch.unsuitable:
                refuse(tree, branch, "knode reads only rectangular arrays of numbers")
            chosen[pattern] = branch
            continue
        matches = {
            name: branch
            for name, branch in tree.branches.items()
            if fnmatch.fnmatchcase(name, pattern) or pattern in branch.parents
        }
        if not matches:
            raise InputError(unknown(f"{tree.place}: no branch matches", pattern, tree.branches))
        chosen.update(matches)
    left_out: dict[str, list[str]] = {}
    for branch in chosen.values():
        left_out.setdefault(branch.unsuitable, []).append(branch.name)
    written = [chosen[name] for name in left_out.pop("", [])]
    if not written:
        kinds = "; ".join(f"{holds} in {listed(names)}" for holds, names in left_out.items())
        raise InputError(f"{tree.place}: no chosen branch can be written, since they hold {kinds}")
    return written, [
        f"{tree.place}: left out, since they hold {holds}: {listed(names)}"
        for holds, names in left_out.items()
    ]


class Cut:
    """A formula of branches that have one number for each entry."""

    def __init__(self, tree: Tree, text: str) -> None:
        self._text, self._place = text, f"{tree.place}: the cut '{text}'"
        try:
            self.names = _core.formula_names(text, list(tree.branches))
        except InputError as error:
            raise InputError(self._place + str(error).removeprefix("formula")) from error
        for name in self.names:
            if (branch := tree.branches.get(name)) is None:
                raise InputError(unknown(f"{self._place}: there is no branch", name, tree.branches))
            if branch.unsuitable or branch.shape:
                refuse(tree, branch, "a cut needs one number for each entry")

    def passes(self, piece: dict[str, Numbers], start: int) -> Mask:
        """Returns which entries pass, in a piece of the tree that begins at the entry `start`."""
        try:
            return np.asarray(evaluate(formula(self._text, **piece)) != 0)
        except ComputeError as error:
            is_finite = evaluate(formula(f"abs({self._text}) <= {sys.float_info.max}", **piece))
            if is_finite.all():
                raise
            entry = start + int(np.argmin(is_finite))
            raise InputError(
                f"{self._place} is NaN or infinite at entry {entry}, but must be true or false"
            ) from error


class Selection:
    """The entries that pass all cuts, as one bit for each entry. Without a cut, all pass."""

    def __init__(self, tree: Tree, formulas: list[str]) -> None:
        cuts = [Cut(tree, text) for text in formulas]
        self.count = 0 if cuts else tree.entries
        self._bits = np.zeros(-(-tree.entries // 8), np.uint8) if cuts else None
        if self._bits is None:
            return
        branches = {name: tree.branches[name] for cut in cuts for name in cut.names}
        edges = min(
            (branch.edges(tree.entries) for branch in branches.values()),
            key=len,
            default=[*range(0, tree.entries, PIECE_BYTES), tree.entries],
        )
        rounded: set[str] = set()
        for start, stop in pairwise(edges):
            piece = {name: tree.read(branch, start, stop) for name, branch in branches.items()}
            # knode refuses an integer that a double would round, so those are converted here.
            for name in [name for name, values in piece.items() if has_huge_integer(values)]:
                piece[name] = piece[name].astype(np.float64)
                rounded.add(name)
            passed = np.ones(stop - start, bool)
            for cut in cuts:
                passed &= cut.passes(piece, start)
            self.count += int(np.count_nonzero(passed))
            self._bits[start // 8 : -(-stop // 8)] |= np.packbits(np.pad(passed, (start % 8, 0)))
        for name in sorted(rounded):
            warn(f"{tree.place}: a cut computes in doubles, which round '{name}' above 2^53")

    def between(self, start: int, stop: int) -> Mask:
        if self._bits is None:
            return np.ones(stop - start, bool)
        bits = np.unpackbits(self._bits[start // 8 : -(-stop // 8)])
        return bits[start % 8 :][: stop - start].astype(bool)


def has_huge_integer(values: Numbers) -> bool:
    return values.dtype.kind in "iu" and max(int(values.max()), -int(values.min())) > 2**53
