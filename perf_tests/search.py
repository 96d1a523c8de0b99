#!/usr/bin/env python3
"""Prints the tables of docs/performance.md for selection, neighbours and co-occurrence.

search.py cpu OPENMP_BENCHMARKS      (limit both sides alike with taskset)
search.py inputs BENCHMARKS
search.py scaling BENCHMARKS
"""

import os
import sys

import search_peers
from compare import knode_runs, knode_times, print_header, print_row
from peers import median_ms

# Workload, size, the peer that knode-benchmarks has, and the target for the speed-up.
CPU_ROWS = [
    ("top_1024", 2**26, None, 3),
    ("kd_build", 10**6, "kd_build_nanoflann", 1.5),
    ("knn", 10**6, "knn_nanoflann", 1.5),
    ("cooccurrence_avx2", 1024, "cooccurrence_plain", 2),
    ("cooccurrence_avx512", 1024, "cooccurrence_plain", 6),
]

INPUT_ROWS = [
    *((f"top_1024{kind}", 2**28) for kind in ("", "_equal", "_rising", "_falling", "_narrow")),
    ("top_32_rows", 2**28),
    ("median", 2**28),
    ("kd_build_clustered", 10**7),
    ("knn_clustered", 10**7),
    ("knn_other_points", 10**7),
    ("knn_1024", 10**5),
    *((f"knn_{how}_{d}d", 10**5) for d in (8, 12, 16) for how in ("tree", "brute_force")),
    ("cooccurrence_self", 8000),
]

# The second of each pair has ten times the input.
SCALING_ROWS = [
    (("top_1024", 10**8), ("top_1024", 10**9)),
    (("kd_build", 3 * 10**6), ("kd_build", 3 * 10**7)),
    (("knn", 3 * 10**6), ("knn", 3 * 10**7)),
    (("cooccurrence_128000", 8000), ("cooccurrence_1280000", 8000)),
]


def cpu_table(program: str) -> None:
    print(f"Threads: {len(os.sched_getaffinity(0))}.\n")
    print_header("Workload", "Size", "knode ms", "Peers, ms", "Speed-up", "Target", "Met")
    rows = CPU_ROWS
    with open("/proc/cpuinfo") as description:
        if "avx512_vpopcntdq" not in description.read():
            rows = [row for row in rows if not row[0].endswith("avx512")]
    workloads = {(name, row[1]) for row in rows for name in (row[0], row[2]) if name}
    times = knode_times(program, sorted(workloads))
    for name, size, compiled, target in rows:
        peers = {peer: median_ms(call) for peer, call in search_peers.on_cpu(name, size).items()}
        if compiled:
            peers[compiled.split("_")[-1]] = times[compiled, size]
        ms = times[name, size]
        ratio = min(peers.values()) / ms
        beside = ", ".join(f"{peer} {float(f'{each:.3g}'):g}" for peer, each in peers.items())
        print_row(
            name, size, f"{ms:.4g}", beside, ratio, target, "yes" if ratio >= target else "no"
        )


def inputs_table(program: str) -> None:
    print_header("Workload", "Size", "ms")
    for (name, size), ms in knode_times(program, INPUT_ROWS).items():
        print_row(name, size, ms)


def scaling_table(program: str) -> None:
    print_header("Workload", "Size", "ms", "Allocates, MB")
    workloads = [workload for pair in SCALING_ROWS for workload in pair]
    for (name, size), run in zip(workloads, knode_runs(program, workloads), strict=True):
        print_row(name, size, run["real_time"], f"{run['bytes'] / 1e6:.4g}")


if __name__ == "__main__":
    tables = {"cpu": cpu_table, "inputs": inputs_table, "scaling": scaling_table}
    if len(sys.argv) != 3 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]](sys.argv[2])
