"""Opens a ROOT file, and finds the tree in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .._checks import Numbers, unknown
from .._errors import Error, InputError
from ._branches import Branch, ntuple_branches, tree_branches
from ._messages import listed, valid_text, warn

MOST_AXES = 8


@dataclass
class Tree:
    place: str  # FILE:TREE
    entries: int
    branches: dict[str, Branch] = field(default_factory=dict)

    def read(self, branch: Branch, start: int, stop: int) -> Numbers:
        assert branch.reader is not None
        with reading(f"{self.place}: entries {start} to {stop - 1} of the branch '{branch.name}'"):
            values = branch.reader(start, stop)
            if values.shape != (stop - start, *branch.shape):
                raise ValueError(f"they have the shape {list(values.shape)}")
        return values


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns errors into an InputError. For a damaged file, uproot raises errors of many types."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(f"{what} cannot be read; is the file damaged? ({cause})") from error


def split_source(source: str) -> tuple[str, str]:
    """Returns the file and the tree of FILE:TREE. The name of a file may have colons too."""
    colons = [at for at, character in enumerate(source) if character == ":"]
    for at in [len(source), *reversed(colons)]:
        if os.path.exists(source[:at]):
            return source[:at], source[at + 1 :]
    return (source[: colons[-1]], source[colons[-1] + 1 :]) if colons else (source, "")


def is_root_file(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(5) == b"root\0"


def choose_tree(directory: Any, path: str, name: str) -> str:
    classes = directory.classnames(cycle=True)
    classes.update({key.rpartition(";")[0]: kind for key, kind in classes.items()})
    tabular = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
    trees = [key for key, kind in classes.items() if kind in tabular and ";" not in key]
    if classes.get(name) in tabular:
        return name
    if not trees:
        raise InputError(f"{path}: it has no TTree and no RNTuple")
    if name in classes:
        raise InputError(f"{path}: '{name}' is a {classes[name]}; its trees are {listed(trees)}")
    if name:
        raise InputError(unknown(f"{path}: it has no tree", name, trees))
    if len(trees) > 1:
        raise InputError(
            f"{path}: it has the trees {listed(trees)}; choose one, as in {path}:{trees[0]}"
        )
    return str(trees[0])


@contextmanager
def open_tree(path: str, name: str) -> Iterator[Tree]:
    import uproot

    try:
        if not is_root_file(path):
            os.stat(path)
            raise InputError(f"{path}: it is not a ROOT file")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    # Given a name, uproot would look for a URL and a tree in it.
    with open(path, "rb") as file:
        with reading(f"{path}: it"):
            directory = uproot.open(file, array_cache=None)
            if (size := os.path.getsize(path)) < directory.file.fEND:
                raise InputError(
                    f"{path}: it is cut off, after {size} of its {directory.file.fEND} bytes"
                )
            name = choose_tree(directory, path, valid_text(name).strip("/"))
        with reading(f"{path}: the tree '{name}'"):
            source = directory[name]
            tree = Tree(f"{path}:{name}", int(source.num_entries))
            is_tree = isinstance(source, uproot.TTree)
            for branch in tree_branches(source) if is_tree else ntuple_branches(source):
                branch.name = valid_text(branch.name)
                if len(branch.shape) >= MOST_AXES:
                    branch.unsuitable = f"arrays of more than {MOST_AXES - 1} axes"
                if tree.branches.setdefault(branch.name, branch) is not branch:
                    warn(f"{tree.place}: only the first branch named '{branch.name}' is read")
        yield tree
