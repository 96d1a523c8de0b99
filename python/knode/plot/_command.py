"""The command knode-plot. It imports no other library until it can report a missing one."""

import argparse
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save(figure: "Figure", path: Path) -> None:
    """Saves a figure, whose file appears complete or not at all.

    A symbolic link is followed, and not replaced.
    """
    from matplotlib import rc_context

    target = Path(os.path.realpath(path))
    with (
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".knode-") as folder,
        rc_context({"svg.fonttype": "none"}),
    ):
        figure.savefig(draft := Path(folder) / path.name, dpi=110)
        os.replace(draft, target)


def announce(path: Path) -> None:
    """Prints the path. If the reader of a pipe has left, the other pictures are still drawn."""
    try:
        print(path, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def plot(flags: argparse.Namespace) -> None:
    from ._find_spectra import unused
    from ._pictures import pictures
    from ._source import opened

    folder = flags.output or flags.result.parent
    taken: set[str] = set()
    with opened(flags.result) as source:
        for name, figure in pictures(source, flags.outputs, flags.log, flags.rebin):
            stem = re.sub(r"[^\w.-]", "_", f"{flags.result.stem}_{name}").encode()[:200]
            taken.add(name := unused(stem.decode(errors="ignore"), taken))
            folder.mkdir(parents=True, exist_ok=True)
            save(figure, path := folder / f"{name}.{flags.format}")
            announce(path)
    if not taken:
        raise ValueError("it holds nothing to draw")


def bins_to_merge(word: str) -> int:
    if not word.isdecimal() or int(word) < 1:
        raise argparse.ArgumentTypeError(f"'{word}' is not a whole number of at least 1")
    return int(word)


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="knode-plot",
        description="Draws what an output file of knode holds, one picture a file, and prints "
        "their names.",
    )
    add = parser.add_argument
    add("result", type=Path, metavar="RESULT.h5")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: the folder of the result")
    add("--format", choices=["png", "svg", "pdf"], default="png", help="default: png")
    add("--outputs", action="store_true", help="also draw each vector and matrix")
    add("--log", action="store_true", help="draw data and model on a logarithmic axis")
    add("--rebin", type=bins_to_merge, default=1, metavar="N", help="merge each N bins into one")
    return parser.parse_args(words)


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main(words: Sequence[str] | None = None) -> int:
    """Runs the command with these arguments, or with the process's. Returns the exit status."""
    flags = parse(words)
    try:
        for library in "h5py", "matplotlib", "yaml":
            import_module(library)
    except ImportError as missing:
        print(f"knode-plot: {missing}: pip install h5py matplotlib pyyaml", file=sys.stderr)
        return 2
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            plot(flags)
    except (OSError, KeyError, ValueError) as error:
        place = f"{getattr(error, 'filename', None) or flags.result}: "
        reason = str(getattr(error, "strerror", None) or error).removeprefix(place)
        print(f"knode-plot: {place}{reason}", file=sys.stderr)
        return 2
    return 0
