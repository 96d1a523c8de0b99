"""The command's arguments, its summary and its exit status."""

import argparse
import os
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NoReturn

from .._errors import ComputeError, Error, InputError
from ._branches import Branch
from ._messages import one_line, valid_text, warn
from ._selection import Selection, choose_branches
from ._trees import Tree, is_root_file, open_tree, split_source
from ._writing import checked_destination, write


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


def command_parser() -> argparse.ArgumentParser:
    parser = Parser(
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
    """Returns whether these arguments of `convert` are for this module, and not for the program."""
    for before, word in pairwise(["", *arguments]):
        if word.partition("=")[0] in ("--branches", "--cut", "--where", "-h", "--help"):
            return True
        if not word.startswith("-") and before not in ("-o", "--output"):
            path = split_source(word)[0]
            with suppress(OSError):
                if path.lower().endswith(".root") or is_root_file(path):
                    return True
    return False


def summary(tree: Tree, branches: list[Branch], rows: int) -> str:
    of_all = f", of the {tree.entries} in" if rows < tree.entries else ", from"
    lines = [f"A table of {rows} {'row' if rows == 1 else 'rows'}{of_all} {tree.place}"]
    for branch in branches:
        shape = f" {list(branch.shape)}" if branch.shape else ""
        lines.append(f"  {branch.name}: {branch.dtype.name}{shape}")
    return valid_text("\n".join(lines))


def convert(arguments: Sequence[str]) -> None:
    options = command_parser().parse_args(arguments)
    path, tree_name = split_source(options.source)
    destination = checked_destination(options.output, path)
    patterns = re.findall(r"[^,\s]+", valid_text(" ".join(options.branches or ["*"])))
    if not patterns:
        raise InputError("--branches names no branch")
    with open_tree(path, tree_name) as tree:
        if not tree.branches:
            raise InputError(f"{tree.place}: it has no branches")
        branches, left_out = choose_branches(tree, patterns)
        selection = Selection(tree, [valid_text(text) for text in options.cut])
        command = f"python -m knode convert {shlex.join(arguments)}"
        try:
            write(destination, tree, branches, selection, command)
        except OSError as error:
            why = error.strerror or str(error)
            raise ComputeError(f"{options.output}: it cannot be written: {why}") from error
    for message in left_out:
        warn(message)
    if tree.entries and not selection.count:
        warn(f"{tree.place}: no entry passes the cut")
    if not options.quiet:
        try:
            print(summary(tree, branches, selection.count), flush=True)
        except BrokenPipeError:  # Python would otherwise try to print the rest again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str]) -> int:
    """Runs the command with the words after `convert`, and returns its exit status."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C then prints no traceback
    warnings.showwarning = lambda message, *_, **__: warn(str(message))
    try:
        convert(arguments)
    except ModuleNotFoundError as error:
        message, status = f"{error}; ROOT files need 'pip install uproot h5py'", 2
    except MemoryError:
        message, status = "out of memory", 1
    except Error as error:
        message, status = str(error), 2 if isinstance(error, InputError) else 1
    else:
        return 0
    print(f"knode: {one_line(message)}", file=sys.stderr)
    return status
