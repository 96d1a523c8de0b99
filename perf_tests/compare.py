#!/usr/bin/env python3
"""Times knode beside its peers, and rewrites the tables of docs/performance.md.

A table is left as it is if its build is not given or its peer is not installed.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import density_tables
import python_tables
import search_tables
import tables
import text_table
import user_tables
import workspace_tables
from runs import Lines, all_threads

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
PEERS = {"jax": "JAX", "torch": "PyTorch", "cupy": "CuPy", "scipy": "SciPy", "ROOT": "ROOT"}
PEERS |= {"pyhf": "pyhf", "nextstat": "NextStat", "sklearn": "scikit-learn"}


@dataclass
class Table:
    measure: Callable[..., Lines]
    builds: tuple[str, ...]
    one_thread: bool = False


TABLES = {
    "gpu": Table(tables.gpu, ("gpu",)),
    "cpu": Table(tables.cpu, ("cpu",)),
    "models_gpu": Table(user_tables.gpu, ("gpu",)),
    "models_cpu": Table(user_tables.cpu, ("cpu",), one_thread=True),
    "python_gpu": Table(python_tables.gpu, ("gpu",)),
    "python_cpu": Table(python_tables.cpu, ("cpu",), one_thread=True),
    "roofit": Table(tables.roofit, ("cpu",), one_thread=True),
    "densities_gpu": Table(density_tables.gradients, ("gpu",)),
    "densities_cpu": Table(density_tables.gradients, ("cpu",), one_thread=True),
    "density_fits": Table(density_tables.fits, ("cpu",), one_thread=True),
    "density_toys": Table(density_tables.toys, ("gpu",)),
    "large_density_toys": Table(partial(density_tables.toys, scale=10), ("cpu",)),
    "large_fits_gpu": Table(tables.large_fits_gpu, ("gpu",)),
    "large_fits_cpu": Table(tables.large_fits_cpu, ("cpu",), one_thread=True),
    "workspaces_cpu": Table(workspace_tables.cpu, ("cpu",), one_thread=True),
    "workspaces_gpu": Table(workspace_tables.gpu, ("gpu",)),
    "dayabay_gpu": Table(tables.dayabay_gpu, ("gpu",)),
    "dayabay_cpu": Table(tables.dayabay_cpu, ("cpu",), one_thread=True),
    "events": Table(tables.events, ("gpu", "cpu")),
    "reconstruction": Table(tables.reconstruction, ("gpu", "cpu")),
    "propagation": Table(tables.propagation, ("gpu", "cpu")),
    "search_gpu": Table(search_tables.gpu, ("gpu",)),
    "search_inputs": Table(search_tables.inputs, ("gpu",)),
    "search_neighbours": Table(search_tables.neighbours, ("gpu",)),
    "search_dimensions": Table(search_tables.dimensions, ("gpu",)),
    "search_scaling": Table(search_tables.scaling, ("gpu",)),
    "search_one_thread": Table(search_tables.cpu, ("cpu",), one_thread=True),
    "search_cpu": Table(search_tables.cpu, ("cpu",)),
    "text_one_thread": Table(text_table.cpu, ("cpu",), one_thread=True),
    "threads": Table(tables.threads, ("cpu",)),
    "hybrid": Table(tables.hybrid, ("gpu",)),
    "crossover": Table(tables.crossover, ("gpu", "cpu")),
}


def setting(table: Table) -> str:
    """The hardware, and the peers that this process has loaded."""
    facts = dict(
        re.findall(r"^(model name|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    )
    processor = re.sub(r"\((R|TM)\)", "", facts.get("model name", "a CPU"))
    threads = "one thread" if all_threads() == 1 else f"{all_threads()} threads"
    words = f"{processor} (model {facts.get('model', 'unknown')}), {threads}"
    if "gpu" in table.builds:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        words = f"{subprocess.check_output(query, text=True).splitlines()[0]}; host: {words}"
    peers = [
        f"{name} {sys.modules[key].__version__}"
        for key, name in PEERS.items()
        if key in sys.modules
    ]
    return f"On {words}{'; with ' if peers else ''}{', '.join(peers)}."


def measure(name: str, programs: list[str]) -> str:
    table = TABLES[name]
    if table.one_thread:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    lines = []
    for line in table.measure(*programs):
        print(line, flush=True)
        lines.append(line)
    return "\n".join([*lines, "", setting(table)])


def with_table(page: str, name: str, content: str) -> str:
    start, end = f"<!-- {name} -->\n", "<!-- end -->"
    before, rest = page.split(start)
    return f"{before}{start}{content}\n{rest[rest.index(end) :]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TABLE", help=", ".join(TABLES) + " (all)")
    parser.add_argument("--gpu", metavar="PROGRAM", help="knode-benchmarks of a CUDA build")
    parser.add_argument("--cpu", metavar="PROGRAM", help="that of an OpenMP build")
    parser.add_argument("--page", type=Path, default=PAGE, help="a copy to write to instead")
    flags = parser.parse_args()
    if unknown := set(flags.names) - set(TABLES):
        parser.error(f"there is no table {', '.join(sorted(unknown))}")
    if not flags.gpu and not flags.cpu:
        parser.error("give --gpu, --cpu or both")
    status = 0
    for name in flags.names or TABLES:
        programs, start = [getattr(flags, build) for build in TABLES[name].builds], time.monotonic()
        if None in programs:
            print(f"{name}: left as it is, without --{' and --'.join(TABLES[name].builds)}\n")
            continue
        try:
            # A process each, since JAX chooses its device once and the peers keep their memory.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                content = pool.submit(measure, name, programs).result()
        except ImportError as error:
            print(f"{name}: left as it is: {error}\n")
            continue
        except (MemoryError, OSError, RuntimeError, subprocess.CalledProcessError) as error:
            print(f"{name}: failed: {error}\n", file=sys.stderr)
            status = 1
            continue
        print(f"{name}: measured in {time.monotonic() - start:.0f} s\n", flush=True)
        flags.page.write_text(with_table(flags.page.read_text(), name, content))
    try:
        from chart import draw_chart

        draw_chart(flags.page)
    except ImportError as error:
        print(f"The chart is left as it is: {error}")
    return status


if __name__ == "__main__":
    sys.exit(main())
