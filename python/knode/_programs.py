"""Runs the compiled programs that belong to this package.

A wheel installs this file a second time, as the module _knode_programs, for the commands `knode`
and `knode-dayabay`. They then start without importing the package, so this file must not import it.
"""

import importlib.util
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

# The paths from the package's folder to the programs: in a wheel, in a build folder, and under an
# installation prefix.
_PLACES = ("bin", "../../bin", "../../../../bin")


def find(name: str) -> str | None:
    """Returns the path of a program that was built with this package, or None if there is none."""
    package = importlib.util.find_spec("knode")
    folders = list(package.submodule_search_locations or []) if package else []
    if not __package__:  # the wheel's copy lies beside the package
        folders.insert(0, os.path.join(os.path.dirname(__file__), "knode"))
    for folder in folders:
        for place in _PLACES:
            path = os.path.abspath(os.path.join(folder, place, name))
            if os.path.isfile(path):
                return path
    return None


def run(name: str, arguments: Sequence[str]) -> NoReturn:
    """Replaces this process with the program, which therefore gets its signals and its MPI rank."""
    path = find(name)
    problem = "the program was not installed with this Python package"
    if path is not None:
        # Python ignores these signals, and the program would inherit that.
        for number in signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(number, signal.SIG_DFL)
        try:
            os.execv(path, [name, *arguments])
        except OSError as error:
            problem = f"{path}: {error.strerror}"
    print(f"{name}: {problem}", file=sys.stderr)
    sys.exit(1)


def knode() -> NoReturn:
    """Runs the command `knode`."""
    run("knode", sys.argv[1:])


def dayabay() -> NoReturn:
    """Runs the command `knode-dayabay`."""
    run("knode-dayabay", sys.argv[1:])
