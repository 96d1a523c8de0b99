"""Writes the HDF5 file, by the rules of io/knode/io/output_file.cpp."""

import errno
import os
import secrets
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise

import numpy as np

from .. import _core
from .._errors import InputError
from ._branches import Branch
from ._messages import valid_text
from ._selection import Selection
from ._trees import Tree

FORMAT_VERSION = 1


def checked_destination(given: str, source: str) -> str:
    """Returns the path to write. If `given` is a link, its target is replaced, and not the link."""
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
def draft_of(destination: str) -> Iterator[str]:
    """Yields a temporary path, whose file replaces the destination if the block succeeds."""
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


def write(
    destination: str, tree: Tree, branches: list[Branch], selection: Selection, command: str
) -> None:
    import h5py

    # Through a Python file, HDF5 takes no lock, and a full disk is an OSError with its cause.
    with draft_of(destination) as draft, open(draft, "x+b") as raw, h5py.File(raw, "w") as file:
        file.attrs["format_version"] = np.int32(FORMAT_VERSION)
        file.attrs["knode_version"] = _core.version
        file.attrs["command_line"] = valid_text(command)
        for branch in branches:
            shape = selection.count, *branch.shape
            dataset = file.create_dataset(_core.path_part(branch.name), shape, branch.dtype)
            row = 0
            for start, stop in pairwise(branch.edges(tree.entries)):
                if (passed := selection.between(start, stop)).any():
                    values = tree.read(branch, start, stop)
                    values = values if passed.all() else values[passed]
                    dataset[row : row + len(values)] = values
                    row += len(values)
