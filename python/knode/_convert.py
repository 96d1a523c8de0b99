"""`python -m knode convert`: writes the branches of a TTree or an RNTuple as HDF5 datasets.

The file is read twice, in pieces. The first pass applies the cut and keeps one bit for each entry.
The second copies one branch after another into datasets that have their final size from the start.
NumPy computes the cut, so that a CUDA build of knode can convert files on a machine without a GPU.
"""

import argparse
import difflib
import errno
import fnmatch
import math
import os
import re
import secrets
import shlex
import shutil
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import __version__
from ._errors import ComputeError, Error, InputError

_FORMAT_VERSION = 1
_PIECE_BYTES = 8 << 20  # of one branch, unless a basket of the file is larger
_MOST_AXES = 8

_Array = NDArray[Any]


def _warn(message: str) -> None:
    print(f"warning: {_one_line(message)}", file=sys.stderr)


def _one_line(text: str) -> str:
    return re.sub(r"\s*[\x00-\x1f\x7f]+\s*", " ", text).strip()


def _valid_text(text: str) -> str:
    """Names of files and branches can have bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()


def _listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def _suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"; did you mean '{by_lower_case[close[0]]}'?"
    return f"; the choices are {_listed(by_lower_case.values())}" if by_lower_case else ""


# The cut, in the syntax of formulas. src/knode/expression/detail/parser.cpp defines that syntax.


def _log_gamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


_Operation = tuple[Callable[..., Any], int]  # a function, and the number of its arguments

_NAMED_AS_IN_NUMPY = "abs sign floor sqrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh"
_FUNCTIONS: dict[str, _Operation] = {
    **{name: (getattr(np, name), 1) for name in _NAMED_AS_IN_NUMPY.split()},
    **{
        f"a{name}": (getattr(np, f"arc{name}"), 1)
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    "ln": (np.log, 1),
    "erf": (np.frompyfunc(math.erf, 1, 1), 1),
    "erfc": (np.frompyfunc(math.erfc, 1, 1), 1),
    "lgamma": (np.frompyfunc(_log_gamma, 1, 1), 1),
    "pow": (np.power, 2),
    "atan2": (np.arctan2, 2),
    "hypot": (np.hypot, 2),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "where": (np.where, 3),
}
_COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_NAME = re.compile(r"[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_.\x80-\U0010ffff]*")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|{_NAME.pattern}|[<>=!]=|\*\*|&&|\|\||\S", re.ASCII)
_ADVICE = {
    **dict.fromkeys(["&", "&&", "|", "||"], "; join conditions with 'and' and 'or'"),
    "!": "; negate a condition with 'not'",
    "=": "; compare with '=='",
    "[": "; a cut cannot pick the elements of an array",
}
_MOST_NESTING = 64


class _Formula:
    """A parsed formula. Its steps are numbers, names and operations, in postfix order."""

    def __init__(self, text: str, known: Iterable[str]) -> None:
        self.text = text
        self._known = dict.fromkeys(known)
        self._tokens = [(match[0], match.start()) for match in _TOKEN.finditer(text)]
        self._tokens.append(("", len(text)))
        self._next = self._depth = 0
        self._steps: list[float | str | _Operation] = []
        self._disjunction()
        if self._peek():
            self._expected("an operator")

    @property
    def names(self) -> list[str]:
        return [step for step in self._steps if isinstance(step, str)]

    def evaluate(self, values: dict[str, _Array]) -> _Array:
        """Computes in doubles, as knode does."""
        stack: list[_Array] = []
        for step in self._steps:
            if isinstance(step, tuple):
                function, count = step
                with np.errstate(all="ignore"):
                    result = function(*stack[-count:])
                del stack[-count:]
            else:
                result = values[step] if isinstance(step, str) else step
            stack.append(np.asarray(result, dtype=np.float64))
        return stack[0]

    def _peek(self) -> str:
        return self._tokens[self._next][0]

    def _take(self, *choices: str) -> str:
        if (token := self._peek()) not in choices:
            return ""
        self._next += 1
        return token

    def _fail(self, message: str, token: int | None = None) -> NoReturn:
        position = self._tokens[self._next if token is None else token][1] + 1
        raise InputError(f"the cut '{self.text}', character {position}: {message}")

    def _expected(self, what: str) -> NoReturn:
        token = self._peek()
        found = f"'{token}'" if token else "the end"
        self._fail(f"expected {what} but found {found}{_ADVICE.get(token, '')}")

    def _chain(self, operand: Callable[[], None], operators: dict[str, Any]) -> None:
        operand()
        while token := self._take(*operators):
            operand()
            self._steps.append((operators[token], 2))

    def _disjunction(self) -> None:
        self._chain(self._conjunction, {"or": np.logical_or})

    def _conjunction(self) -> None:
        self._chain(self._negation, {"and": np.logical_and})

    def _negation(self) -> None:
        count = 0
        while "not" not in self._known and self._take("not"):
            count += 1
        self._sum()
        if token := self._take(*_COMPARISONS):
            self._sum()
            self._steps.append((_COMPARISONS[token], 2))
            if self._peek() in _COMPARISONS:
                self._fail("comparisons cannot be chained; write 'a < b and b < c'")
        self._steps += [(np.logical_not, 1)] * count

    def _sum(self) -> None:
        self._chain(self._product, {"+": np.add, "-": np.subtract})

    def _product(self) -> None:
        self._chain(self._signed_power, {"*": np.multiply, "/": np.divide})

    def _signed_power(self) -> None:
        # Every recursion passes through here.
        if self._depth > _MOST_NESTING:
            self._fail(f"it is nested more than {_MOST_NESTING} deep")
        self._depth += 1
        if sign := self._take("+", "-"):
            self._signed_power()
            self._steps.append((np.negative if sign == "-" else np.positive, 1))
        else:
            self._atom()
            if self._take("^", "**"):
                self._signed_power()
                self._steps.append((np.power, 2))
        self._depth -= 1

    def _atom(self) -> None:
        token, start = self._peek(), self._next
        if self._take("("):
            self._disjunction()
            if not self._take(")"):
                self._expected("')'")
        elif _NUMBER.fullmatch(token):
            if math.isinf(float(token)):
                self._expected("a number in the range of a double")
            self._steps.append(float(self._take(token)))
        elif _NAME.fullmatch(token):
            self._take(token)
            if self._take("("):
                self._call(token, start)
            elif token in self._known:
                self._steps.append(token)
            elif token == "pi":
                self._steps.append(math.pi)
            else:
                self._fail(f"there is no branch '{token}'{_suggestion(token, self._known)}", start)
        else:
            self._expected("a name, a number or '('")

    def _call(self, name: str, start: int) -> None:
        if name not in _FUNCTIONS:
            self._fail(f"unknown function '{name}'{_suggestion(name, _FUNCTIONS)}", start)
        count = 0
        while count == 0 or self._take(","):
            self._disjunction()
            count += 1
        if not self._take(")"):
            self._expected("',' or ')'")
        if count != (wanted := _FUNCTIONS[name][1]):
            arguments = "1 argument" if wanted == 1 else f"{wanted} arguments"
            self._fail(f"'{name}' takes {arguments}, not {count}", start)
        self._steps.append(_FUNCTIONS[name])


# The input.

_JAGGED, _TEXT, _OPTIONAL = "rows of different lengths", "text", "optional values"
_OBJECTS, _TOO_MANY_AXES = "objects", f"arrays of more than {_MOST_AXES - 1} axes"


@dataclass
class _Branch:
    """A branch of a TTree, a leaf of a branch that has several, or a field of an RNTuple."""

    name: str
    parents: list[str]  # the names of the branches that it is a part of
    unsuitable: str = ""  # what it holds, if that is not an array of numbers
    dtype: np.dtype[Any] = np.dtype(np.float64)
    shape: tuple[int, ...] = ()  # of one entry
    baskets: Sequence[int] = ()  # the entries at which its compressed blocks start
    reader: Callable[[int, int], _Array] | None = None

    @property
    def entry_bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)

    def edges(self, entries: int) -> list[int]:
        """Where its pieces start and end. Each basket is in one piece, so it is unpacked once."""
        step = max(_PIECE_BYTES // max(self.entry_bytes, 8), 1)
        edges = [0]
        for start in self.baskets:
            if edges[-1] + step <= start < entries:
                edges.append(int(start))
        return [*edges, entries] if entries else []


@dataclass
class _Tree:
    place: str  # FILE:TREE
    entries: int
    branches: dict[str, _Branch] = field(default_factory=dict)

    def read(self, branch: _Branch, start: int, stop: int) -> _Array:
        assert branch.reader is not None
        with _reading(f"{self.place}: entries {start} to {stop - 1} of the branch '{branch.name}'"):
            values = branch.reader(start, stop)
            if values.shape != (stop - start, *branch.shape):
                raise ValueError(f"they have the shape {list(values.shape)}")
        return values


@contextmanager
def _reading(what: str) -> Iterator[None]:
    """uproot and its decompressors raise errors of many types when a file is damaged."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(f"{what} cannot be read; is the file damaged? ({cause})") from error


def _read_branch(branch: Any, leaf: str | None, start: int, stop: int) -> _Array:
    values = branch.array(entry_start=start, entry_stop=stop, library="np")
    return np.asarray(values if leaf is None else values[leaf])


def _tree_branches(tree: Any) -> Iterator[_Branch]:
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
            yield _Branch(name, parents, _TEXT)
        elif isinstance(how, AsJagged) or isinstance(model, AsArray | AsMap | AsSet | AsVector):
            yield _Branch(name, parents, _JAGGED)
        elif not isinstance(how, Numerical) or isinstance(how, AsStridedObjects):
            yield _Branch(name, parents, _OBJECTS)
        else:
            whole = how.to_dtype
            for leaf in whole.base.names or [None]:
                part = whole.base if leaf is None else whole.base[leaf]
                yield _Branch(
                    name if leaf is None else f"{name}.{leaf}",
                    parents if leaf is None else [*parents, name],
                    "" if part.base.kind in "biuf" else _TEXT,
                    part.base.newbyteorder("="),
                    whole.shape + part.shape,
                    branch.entry_offsets,
                    partial(_read_branch, branch, leaf),
                )


def _read_field(ntuple: Any, path: list[str], start: int, stop: int) -> _Array:
    def is_wanted(candidate: Any) -> bool:
        return bool(candidate.path == ".".join(path))

    values = ntuple.arrays(filter_field=is_wanted, entry_start=start, entry_stop=stop)
    for name in path:
        values = values[name]
    return np.asarray(values.to_numpy())


def _ntuple_branches(ntuple: Any) -> Iterator[_Branch]:
    from awkward import types

    clusters = [cluster.num_first_entry for cluster in ntuple.cluster_summaries]

    def walk(kind: Any, path: list[str]) -> Iterator[_Branch]:
        if isinstance(kind, types.RecordType) and not kind.is_tuple:
            for name, content in zip(kind.fields, kind.contents, strict=True):
                yield from walk(content, [*path, name])
            return
        branch = _Branch(".".join(path), [".".join(path[:n]) for n in range(1, len(path))])
        while isinstance(kind, types.RegularType):
            branch.shape, kind = (*branch.shape, kind.size), kind.content
        if kind.parameter("__array__") in ("string", "bytestring"):
            branch.unsuitable = _TEXT
        elif isinstance(kind, types.NumpyType):
            branch.dtype, branch.baskets = np.dtype(kind.primitive), clusters
            branch.reader = partial(_read_field, ntuple, path)
        else:
            known = {types.ListType: _JAGGED, types.OptionType: _OPTIONAL}
            branch.unsuitable = known.get(type(kind), _OBJECTS)
        yield branch

    return walk(ntuple.to_akform()[0].type, [])


def _split_source(source: str) -> tuple[str, str]:
    """The file and the tree of FILE:TREE. The name of a file may have colons too."""
    colons = [at for at, character in enumerate(source) if character == ":"]
    for at in [len(source), *reversed(colons)]:
        if os.path.exists(source[:at]):
            return source[:at], source[at + 1 :]
    return (source[: colons[-1]], source[colons[-1] + 1 :]) if colons else (source, "")


def _is_root_file(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(5) == b"root\0"


def _choose_tree(directory: Any, path: str, name: str) -> str:
    classes = directory.classnames(cycle=True)
    classes.update({key.rpartition(";")[0]: kind for key, kind in classes.items()})
    tabular = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
    trees = [key for key, kind in classes.items() if kind in tabular and ";" not in key]
    if classes.get(name) in tabular:
        return name
    if not trees:
        raise InputError(f"{path}: it has no TTree and no RNTuple")
    if name in classes:
        raise InputError(f"{path}: '{name}' is a {classes[name]}; its trees are {_listed(trees)}")
    if name:
        raise InputError(f"{path}: it has no tree '{name}'{_suggestion(name, trees)}")
    if len(trees) > 1:
        raise InputError(
            f"{path}: it has the trees {_listed(trees)}; choose one, as in {path}:{trees[0]}"
        )
    return str(trees[0])


@contextmanager
def _open_tree(path: str, name: str) -> Iterator[_Tree]:
    import uproot

    try:
        if not _is_root_file(path):
            os.stat(path)
            raise InputError(f"{path}: it is not a ROOT file")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    # Given a name, uproot would look for a URL and a tree in it.
    with open(path, "rb") as file:
        with _reading(f"{path}: it"):
            directory = uproot.open(file, array_cache=None)
            if (size := os.path.getsize(path)) < directory.file.fEND:
                raise InputError(
                    f"{path}: it is cut off, after {size} of its {directory.file.fEND} bytes"
                )
            name = _choose_tree(directory, path, name.strip("/"))
        with _reading(f"{path}: the tree '{name}'"):
            source = directory[name]
            tree = _Tree(f"{path}:{name}", int(source.num_entries))
            is_tree = isinstance(source, uproot.TTree)
            for branch in _tree_branches(source) if is_tree else _ntuple_branches(source):
                if len(branch.shape) >= _MOST_AXES:
                    branch.unsuitable = _TOO_MANY_AXES
                if tree.branches.setdefault(branch.name, branch) is not branch:
                    _warn(f"{tree.place}: only the first branch named '{branch.name}' is read")
        yield tree


def _refuse(tree: _Tree, branch: _Branch, why: str) -> NoReturn:
    advice = "; flatten it with uproot and awkward first" if branch.unsuitable == _JAGGED else ""
    holds = branch.unsuitable or f"an array {list(branch.shape)} for each entry"
    raise InputError(f"{tree.place}: the branch '{branch.name}' holds {holds}, but {why}{advice}")


def _choose_branches(tree: _Tree, patterns: list[str]) -> tuple[list[_Branch], list[str]]:
    """The branches to write, and the warnings about those that match but are left out."""
    chosen: dict[str, _Branch] = {}
    for pattern in patterns:
        if branch := tree.branches.get(pattern):
            if branch.unsuitable:
                _refuse(tree, branch, "knode reads only rectangular arrays of numbers")
            chosen[pattern] = branch
            continue
        matches = {
            name: branch
            for name, branch in tree.branches.items()
            if fnmatch.fnmatchcase(name, pattern) or pattern in branch.parents
        }
        if not matches:
            advice = _suggestion(pattern, tree.branches)
            raise InputError(f"{tree.place}: no branch matches '{pattern}'{advice}")
        chosen.update(matches)
    left_out: dict[str, list[str]] = {}
    for branch in chosen.values():
        left_out.setdefault(branch.unsuitable, []).append(branch.name)
    written = [chosen[name] for name in left_out.pop("", [])]
    if not written:
        kinds = "; ".join(f"{holds} in {_listed(names)}" for holds, names in left_out.items())
        raise InputError(f"{tree.place}: no chosen branch can be written, since they hold {kinds}")
    return written, [
        f"{tree.place}: left out, since they hold {holds}: {_listed(names)}"
        for holds, names in left_out.items()
    ]


class _Selection:
    """The entries that pass all cuts, as one bit for each entry."""

    def __init__(self, tree: _Tree, cuts: list[_Formula]) -> None:
        self.count = 0
        self._bits = np.zeros(-(-tree.entries // 8), np.uint8)
        branches = {name: tree.branches[name] for cut in cuts for name in cut.names}
        for branch in branches.values():
            if branch.unsuitable or branch.shape:
                _refuse(tree, branch, "a cut needs one number for each entry")
        edges = min(
            (branch.edges(tree.entries) for branch in branches.values()),
            key=len,
            default=[*range(0, tree.entries, _PIECE_BYTES), tree.entries],
        )
        rounded: set[str] = set()
        for start, stop in pairwise(edges):
            values = {name: tree.read(branch, start, stop) for name, branch in branches.items()}
            rounded.update(name for name, each in values.items() if _has_huge_integer(each))
            passed = np.ones(stop - start, bool)
            for cut in cuts:
                result = np.broadcast_to(cut.evaluate(values), passed.shape)
                if (faults := np.flatnonzero(~np.isfinite(result))).size:
                    raise InputError(
                        f"{tree.place}: the cut '{cut.text}' is {result[faults[0]]}"
                        f" at entry {start + faults[0]}, which is neither true nor false"
                    )
                passed &= result != 0
            self.count += int(np.count_nonzero(passed))
            self._bits[start // 8 : -(-stop // 8)] |= np.packbits(np.pad(passed, (start % 8, 0)))
        for name in sorted(rounded):
            _warn(f"{tree.place}: a cut computes in doubles, which round '{name}' above 2^53")

    def between(self, start: int, stop: int) -> NDArray[np.bool_]:
        bits = np.unpackbits(self._bits[start // 8 : -(-stop // 8)])
        return bits[start % 8 :][: stop - start].astype(bool)


def _has_huge_integer(values: _Array) -> bool:
    return values.dtype.kind in "iu" and max(int(values.max()), -int(values.min())) > 2**53


# The output, which follows the rules of io/knode/io/output_file.cpp.


def _checked_destination(given: str, source: str) -> str:
    """If `given` is a link, the file that it leads to is replaced, and not the link."""
    path = os.path.realpath(given)
    folder, exists = os.path.dirname(path), os.path.lexists(path)
    if not os.path.basename(given) or (exists and not os.path.isfile(path)):
        why = "it is not a regular file"
    elif exists and os.path.exists(source) and os.path.samefile(path, source):
        why = "it is also an input"
    elif not os.path.isdir(folder):
        why = os.strerror(errno.ENOENT)
    elif not os.access(folder, os.W_OK) or (exists and not os.access(path, os.W_OK)):
        why = os.strerror(errno.EACCES)
    else:
        return path
    raise InputError(f"{given}: it cannot be written: {why}")


@contextmanager
def _draft_of(destination: str) -> Iterator[str]:
    """A path beside the destination. Its file replaces the destination if the block succeeds."""
    draft = os.path.join(os.path.dirname(destination), f".knode-{secrets.randbits(64)}.partial")

    def remove() -> None:
        with suppress(OSError):
            os.remove(draft)

    def end_by(number: int, _frame: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, end_by)
    try:
        yield draft
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        if os.path.exists(destination):
            shutil.copymode(destination, draft)
        os.replace(draft, destination)
    finally:
        remove()


def _path_part(name: str) -> str:
    return "%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")


def _write(
    path: str, tree: _Tree, branches: list[_Branch], selection: _Selection | None, command: str
) -> None:
    import h5py

    rows = selection.count if selection else tree.entries
    # Through a Python file, HDF5 takes no lock, and a full disk is an OSError with its cause.
    with open(path, "x+b") as raw, h5py.File(raw, "w") as file:
        file.attrs["format_version"] = np.int32(_FORMAT_VERSION)
        file.attrs["knode_version"] = __version__
        file.attrs["command_line"] = _valid_text(command)
        for branch in branches:
            name = _valid_text(_path_part(branch.name))
            dataset = file.create_dataset(name, (rows, *branch.shape), branch.dtype)
            row = 0
            for start, stop in pairwise(branch.edges(tree.entries)):
                passed = selection.between(start, stop) if selection else None
                if passed is None or passed.any():
                    values = tree.read(branch, start, stop)
                    values = values if passed is None else values[passed]
                    dataset[row : row + len(values)] = values
                    row += len(values)


def _summary(tree: _Tree, branches: list[_Branch], selection: _Selection | None) -> str:
    rows = selection.count if selection else tree.entries
    of_all = f", of the {tree.entries} in" if selection else ", from"
    lines = [f"A table of {rows} {'row' if rows == 1 else 'rows'}{of_all} {tree.place}"]
    for branch in branches:
        shape = f" {list(branch.shape)}" if branch.shape else ""
        lines.append(f"  {branch.name}: {branch.dtype.name}{shape}")
    return _valid_text("\n".join(lines))


# The command.


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="python -m knode convert",
        description="Writes the branches of a ROOT file's TTree or RNTuple as HDF5 datasets.",
        epilog="Tables, field maps and texts have the options of 'knode convert --help'.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "source", metavar="FILE.root[:TREE]", help="The tree may be left out if there is only one"
    )
    parser.add_argument("-o", "--output", required=True, metavar="OUT.h5", help="The HDF5 file")
    parser.add_argument(
        "--branches",
        action="extend",
        nargs="+",
        metavar="NAME",
        help="The branches to write, set apart by blanks or commas. A name may have the wildcards"
        " *, ? and [...]. Default: all that hold numbers",
    )
    parser.add_argument(
        "--cut",
        "--where",
        action="append",
        default=[],
        metavar="FORMULA",
        help="Keeps the entries for which a formula such as 'pt > 25 and abs(eta) < 2.4' is true."
        " With several cuts, an entry must pass all",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="Prints no summary")
    return parser


def is_for_root(arguments: Sequence[str]) -> bool:
    """Whether these arguments of `convert` are for this module, and not for the program `knode`."""
    for before, word in pairwise(["", *arguments]):
        if word.partition("=")[0] in ("--branches", "--cut", "--where", "-h", "--help"):
            return True
        if not word.startswith("-") and before not in ("-o", "--output"):
            path = _split_source(word)[0]
            with suppress(OSError):
                if path.lower().endswith(".root") or _is_root_file(path):
                    return True
    return False


def _convert(arguments: Sequence[str]) -> None:
    options = _parser().parse_args(arguments)
    path, tree_name = _split_source(options.source)
    destination = _checked_destination(options.output, path)
    patterns = [part for word in options.branches or ["*"] for part in re.split(r"[,\s]+", word)]
    if not any(patterns):
        raise InputError("--branches names no branch")
    with _open_tree(path, tree_name) as tree:
        if not tree.branches:
            raise InputError(f"{tree.place}: it has no branches")
        branches, left_out = _choose_branches(tree, list(filter(None, patterns)))
        cuts = [_Formula(text, tree.branches) for text in options.cut]
        selection = _Selection(tree, cuts) if cuts else None
        command = f"python -m knode convert {shlex.join(arguments)}"
        try:
            with _draft_of(destination) as draft:
                _write(draft, tree, branches, selection, command)
        except OSError as error:
            why = error.strerror or str(error)
            raise ComputeError(f"{options.output}: it cannot be written: {why}") from error
    for message in left_out:
        _warn(message)
    if selection and tree.entries and not selection.count:
        _warn(f"{tree.place}: no entry passes the cut")
    if not options.quiet:
        try:
            print(_summary(tree, branches, selection), flush=True)
        except BrokenPipeError:  # Python would otherwise try to print the rest again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str]) -> int:
    """Runs the command with the words after `convert`, and returns its exit status."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C then prints no traceback
    warnings.showwarning = lambda message, *_, **__: _warn(str(message))
    try:
        _convert(arguments)
    except ModuleNotFoundError as error:
        message, status = f"{error}; ROOT files need 'pip install uproot h5py'", 2
    except MemoryError:
        message, status = "out of memory", 1
    except Error as error:
        message, status = str(error), 2 if isinstance(error, InputError) else 1
    else:
        return 0
    print(f"knode: {_one_line(message)}", file=sys.stderr)
    return status
