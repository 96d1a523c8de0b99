"""Runs knode-benchmarks, and writes its times as Markdown."""

import json
import math
import os
import subprocess
from collections.abc import Iterator

Workload = tuple[str, int]
Times = dict[Workload, float]
Lines = Iterator[str]


def all_threads() -> int:
    return len(os.sched_getaffinity(0))


def knode_runs(
    program: str, workloads: list[Workload], threads: int | None = None, bind: bool = True
) -> list[dict[str, float]]:
    flags = [f"--kokkos-num-threads={threads or all_threads()}", "--benchmark_format=json"]
    binding = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"} if bind else {}
    output = subprocess.run(
        [program, *flags, *(f"{name}/{size}" for name, size in workloads)],
        env={**binding, **os.environ},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return list(json.loads(output.stdout)["benchmarks"])


def knode_times(
    program: str, workloads: list[Workload], threads: int | None = None, bind: bool = True
) -> Times:
    medians = [run["real_time"] for run in knode_runs(program, workloads, threads, bind)]
    return dict(zip(workloads, medians, strict=True))


def spelled(cell: object) -> str:
    """A float has three digits, and a large size is a power if it is one."""
    if isinstance(cell, float):
        rounded = float(f"{cell:.3g}")
        return f"{rounded:,.0f}" if rounded >= 1000 else f"{rounded:g}"
    if isinstance(cell, int) and cell >= 10**4:
        for base in 10, 2:
            if base ** (exponent := round(math.log(cell, base))) == cell:
                return str(base) + "".join("⁰¹²³⁴⁵⁶⁷⁸⁹"[int(digit)] for digit in str(exponent))
        return f"{cell:,}"
    return str(cell)


def row(*cells: object) -> str:
    return "| " + " | ".join(map(spelled, cells)) + " |"


def header(*titles: str) -> str:
    return row(*titles) + "\n|" + "---|" * len(titles)
