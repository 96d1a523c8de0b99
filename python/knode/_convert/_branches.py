"""Describes the branches of uproot's TTrees and RNTuples in one form, and reads their entries."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._checks import Numbers

PIECE_BYTES = 8 << 20  # of one branch, unless a basket of the file is larger

# What a branch may hold in place of numbers.
JAGGED, TEXT, OPTIONAL, OBJECTS = "rows of different lengths", "text", "optional values", "objects"


@dataclass
class Branch:
    """A branch of a TTree, a leaf of a branch that has several, or a field of an RNTuple."""

    name: str
    parents: list[str]  # the names of the branches that it is a part of
    unsuitable: str = ""  # what it holds, if that is not an array of numbers
    dtype: np.dtype[Any] = np.dtype(np.float64)
    shape: tuple[int, ...] = ()  # of one entry
    baskets: Sequence[int] = ()  # the entries at which its compressed blocks start
    reader: Callable[[int, int], Numbers] | None = None

    @property
    def entry_bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)

    def edges(self, entries: int) -> list[int]:
        """Returns the entries at which the pieces start and end.

        Each basket lies in one piece, so it is unpacked only once.
        """
        step = max(PIECE_BYTES // max(self.entry_bytes, 8), 1)
        edges = [0]
        for start in self.baskets:
            if edges[-1] + step <= start < entries:
                edges.append(int(start))
        return [*edges, entries] if entries else []


def read_branch(branch: Any, leaf: str | None, start: int, stop: int) -> Numbers:
    values = branch.array(entry_start=start, entry_stop=stop, library="np")
    return np.asarray(values if leaf is None else values[leaf])


def tree_branches(tree: Any) -> Iterator[Branch]:
    from uproot import AsJagged, AsStridedObjects, AsStrings
    from uproot.containers import AsArray, AsMap, AsSet, AsString, AsVector
    from uproot.interpretation.numerical import Numerical
    from uproot.interpretation.objects import AsObjects

    def walk(parent: Any, parents: list[str]) -> Iterator[tuple[Any, list[str]]]:
        for branch in parent.branches:
            if branch.branches:
                yield from walk(branch, [*parents, branch.name])
            else:
                yield branch, parents

    found = list(walk(tree, []))
    uses = Counter(branch.name for branch, _ in found)
    for branch, parents in found:
        name = branch.name
        if uses[name] > 1:  # as for the members of two split objects of one class
            for parent in reversed(parents):
                name = name if name.startswith(f"{parent}.") else f"{parent}.{name}"
        try:
            how = branch.interpretation
        except Exception:  # uproot does not know the type, which is no reason to give up the others
            how = None
        model = how.model if isinstance(how, AsObjects) else None
        if isinstance(how, AsStrings) or isinstance(model, AsString):
            yield Branch(name, parents, TEXT)
        elif isinstance(how, AsJagged) or isinstance(model, AsArray | AsMap | AsSet | AsVector):
            yield Branch(name, parents, JAGGED)
        elif not isinstance(how, Numerical) or isinstance(how, AsStridedObjects):
            yield Branch(name, parents, OBJECTS)
        else:
            whole = how.to_dtype
            for leaf in whole.base.names or [None]:
                part = whole.base if leaf is None else whole.base[leaf]
                yield Branch(
                    name if leaf is None else f"{name}.{leaf}",
                    parents if leaf is None else [*parents, name],
                    "" if part.base.kind in "biuf" else TEXT,
                    part.base.newbyteorder("="),
                    whole.shape + part.shape,
                    branch.entry_offsets,
                    partial(read_branch, branch, leaf),
                )


def read_field(ntuple: Any, path: list[str], start: int, stop: int) -> Numbers:
    def is_wanted(candidate: Any) -> bool:
        return bool(candidate.path == ".".join(path))

    values = ntuple.arrays(filter_field=is_wanted, entry_start=start, entry_stop=stop)
    for name in path:
        values = values[name]
    return np.asarray(values.to_numpy())


def ntuple_branches(ntuple: Any) -> Iterator[Branch]:
    from awkward import types

    clusters = [cluster.num_first_entry for cluster in ntuple.cluster_summaries]

    def walk(kind: Any, path: list[str]) -> Iterator[Branch]:
        if isinstance(kind, types.RecordType) and not kind.is_tuple:
            for name, content in zip(kind.fields, kind.contents, strict=True):
                yield from walk(content, [*path, name])
            return
        branch = Branch(".".join(path), [".".join(path[:n]) for n in range(1, len(path))])
        while isinstance(kind, types.RegularType):
            branch.shape, kind = (*branch.shape, kind.size), kind.content
        if kind.parameter("__array__") in ("string", "bytestring"):
            branch.unsuitable = TEXT
        elif isinstance(kind, types.NumpyType):
            branch.dtype, branch.baskets = np.dtype(kind.primitive), clusters
            branch.reader = partial(read_field, ntuple, path)
        else:
            known = {types.ListType: JAGGED, types.OptionType: OPTIONAL}
            branch.unsuitable = known.get(type(kind), OBJECTS)
        yield branch

    return walk(ntuple.to_akform()[0].type, [])
