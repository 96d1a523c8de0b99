#!/usr/bin/env python3
"""Times knode beside its peers and prints the tables of docs/performance.md.

  compare.py gpu CUDA_BENCHMARKS [PREFIX...]  (only the workloads whose names start so)
  compare.py cpu OPENMP_BENCHMARKS      (limit both sides alike with taskset)
  compare.py crossover CUDA_BENCHMARKS OPENMP_BENCHMARKS
  compare.py roofit OPENMP_BENCHMARKS          (with a Python that has ROOT)
  compare.py threads OPENMP_BENCHMARKS [PREFIX...]
  compare.py hybrid CUDA_BENCHMARKS
  compare.py tracks CUDA_BENCHMARKS OPENMP_BENCHMARKS

The arguments are the paths of knode-benchmarks in those builds.
"""

import json
import math
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from five_species import RooFit
from peers import fastest_peer, median_ms

# Workload, size and the target in milliseconds on an H100.
GPU_ROWS = [
    ("weighted_sum", 10**7, 1.55),
    ("weighted_sum", 10**5, 0.035),
    ("exp", 10**4, 0.02),
    ("self_power", 10**4, 0.02),
    ("normalize", 10**4, 0.02),
    ("poisson", 10**4, 0.02),
    ("exp", 10**8, 0.62),
    ("self_power", 10**8, 0.95),
    ("normalize", 10**8, 0.92),
    ("poisson", 10**8, 0.70),
    ("transpose", 8192, 0.45),
    ("renormalize", 8192, 0.65),
    ("matrix_product", 4096, 5.0),
    ("cholesky", 4096, 2.4),
    ("spectrum_value", 1, 0.05),
    ("spectrum_gradient", 1, 0.10),
    ("spectrum_value", 4096, 0.90),
    ("spectrum_gradient", 4096, 3.0),
    ("nll_value", 10**6, 0.06),
    ("nll_gradient", 10**6, 0.12),
    ("nll_value", 10**8, 1.8),
    ("nll_gradient", 10**8, 4.5),
    ("nll_fit", 10**6, 30),
    ("dayabay_fit", 208, 1000),
    ("propagate", 10**7, 12),
    ("propagate", 5000, 0.05),
    ("reconstruct", 10**6, 20),
    ("event", 2000, 0.5),
    ("top_32", 2**28, 0.50),
    ("top_1024", 2**28, 0.50),
    ("top_1048576", 2**28, 0.90),
    ("top_1024", 2**20, 0.06),
    ("kd_build", 10**7, 40),
    ("knn", 10**7, 90),
    ("cooccurrence_512000", 5000, 6),
    ("cooccurrence_128000", 8000, 4),
]

# Workload, size and, if memory bounds it, about how many doubles it has to read and write.
CPU_ROWS = [
    ("sum", 10**7, 3 * 10**7),
    ("product", 10**7, 3 * 10**7),
    ("weighted_sum", 10**7, 51 * 10**7),
    ("exp", 10**7, None),
    ("self_power", 10**7, None),
    ("normalize", 10**7, 3 * 10**7),
    ("poisson", 10**7, None),
    ("transpose", 3162, 2 * 10**7),
    ("renormalize", 3162, 3 * 10**7),
    ("matrix_product", 2048, None),
    ("cholesky", 4096, None),
    ("spectrum_value", 1, None),
    ("spectrum_gradient", 1, None),
]

THREAD_ROWS = [
    ("nll_value", 10**6),
    ("nll_gradient", 10**6),
    ("nll_gradient", 10**7),
    ("propagate", 10**6),
    ("knn", 10**6),
    ("cooccurrence_128000", 2048),
]

VECTOR_SIZES = [round(10 ** (k / 2)) for k in range(4, 14)]
MATRIX_SIZES = [round(2 ** (k / 2)) for k in range(8, 23)]
CROSSOVER_ROWS = {
    "sum": VECTOR_SIZES,
    "product": VECTOR_SIZES,
    "weighted_sum": VECTOR_SIZES[:-2],
    "weighted_sum_fill": VECTOR_SIZES,
    "exp": VECTOR_SIZES,
    "self_power": VECTOR_SIZES,
    "self_power_minus": VECTOR_SIZES,
    "normalize": VECTOR_SIZES,
    "poisson": VECTOR_SIZES,
    "transpose": MATRIX_SIZES,
    "renormalize": MATRIX_SIZES,
    "renormalize_offdiagonal": MATRIX_SIZES,
    "matrix_product": MATRIX_SIZES[:-2],
    "cholesky": MATRIX_SIZES,
}

Times = dict[tuple[str, int], float]


def knode_runs(
    program: str, workloads: list[tuple[str, int]], threads: int | None = None, bind: bool = True
) -> list[dict[str, float]]:
    threads = threads or len(os.sched_getaffinity(0))
    words = [f"{name}/{size}" for name, size in workloads]
    output = subprocess.run(
        [program, f"--kokkos-num-threads={threads}", "--benchmark_format=json", *words],
        env={
            **({"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"} if bind else {}),
            **os.environ,
        },
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if output.returncode != 0:
        sys.exit(f"{program} failed with status {output.returncode}")
    return list(json.loads(output.stdout)["benchmarks"])


def knode_times(
    program: str, workloads: list[tuple[str, int]], threads: int | None = None, bind: bool = True
) -> Times:
    medians = [run["real_time"] for run in knode_runs(program, workloads, threads, bind)]
    return dict(zip(workloads, medians, strict=True))


def print_row(*cells: object) -> None:
    texts = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))


def gpu_table(program: str, *prefixes: str) -> None:
    rows = [row for row in GPU_ROWS if row[0].startswith(prefixes or "")]
    ours = knode_times(program, [("copy", 1), ("copy", 10**8)] + [row[:2] for row in rows])
    print(
        f"Launch and wait: {ours['copy', 1]:.3g} ms. Copy: {1.6 / ours['copy', 10**8]:.3g} TB/s.\n"
    )
    print_header("Workload", "Size", "knode ms", "Peer", "Peer ms", "Speed-up", "Target ms", "Met")
    for name, size, target in rows:
        ms, beside = ours[name, size], ["", "", ""]
        if not name.endswith(("_fit", "reconstruct", "event")):  # which have no peer on a GPU
            peer, peer_ms = fastest_peer(name, size, gpu=True)
            beside = [peer, f"{peer_ms:.3g}", f"{peer_ms / ms:.3g}"]
        print_row(name, size, ms, *beside, target, "yes" if ms <= target else "no")


def cpu_table(program: str) -> None:
    # Each is set against a copy of as many bytes, of which the cache then holds the same share.
    copies = sorted({("copy", doubles // 2) for _, _, doubles in CPU_ROWS if doubles})
    ours = knode_times(program, copies + [row[:2] for row in CPU_ROWS])
    rates = ", ".join(
        f"{16e-6 * n / ours['copy', n]:.3g} GB/s for {16e-6 * n:.0f} MB" for _, n in copies
    )
    print(f"Threads: {len(os.sched_getaffinity(0))}. Copy: {rates}.\n")
    print_header(
        "Workload", "Size", "knode ms", "Peer", "Peer ms", "Speed-up", "Of a copy's bandwidth"
    )
    for name, size, doubles in CPU_ROWS:
        ms, (peer, peer_ms) = ours[name, size], fastest_peer(name, size, gpu=False)
        share = f"{ours['copy', doubles // 2] / ms:.0%}" if doubles else ""
        print_row(name, size, ms, peer, peer_ms, peer_ms / ms, share)


def roofit_table(program: str) -> None:
    events = 10**6
    roofit = RooFit(events, instructions="avx2")
    print_header("Workload", "knode ms", "RooFit ms", "Speed-up", "Target", "Met")
    for name, peer, target in ("nll_value", roofit.value, 4), ("nll_fit", roofit.fit, 8):
        ms, peer_ms = knode_times(program, [(name, events)], 1)[name, events], median_ms(peer())
        met = "yes" if peer_ms >= target * ms else "no"
        print_row(name, f"{ms:.4g}", round(peer_ms), peer_ms / ms, target, met)


def side_by_side(program: str, processes: int) -> float:
    """The mean time of a fit in so many independent processes of one thread, all at once."""
    workload = ("nll_fit", 10**5)
    with ThreadPoolExecutor(processes) as pool:
        runs = pool.map(lambda _: knode_times(program, [workload], 1, bind=False), range(processes))
        return statistics.harmonic_mean([run[workload] for run in runs])


def threads_table(program: str, *prefixes: str) -> None:
    workloads = [row for row in THREAD_ROWS if row[0].startswith(prefixes or "")]
    titles = [f"{name}/{size} ms (efficiency)" for name, size in workloads]
    print_header("Threads", *titles, "Efficiency of as many processes")
    alone, one_process = knode_times(program, workloads, 1), side_by_side(program, 1)
    for threads in (2**k for k in range(len(os.sched_getaffinity(0)).bit_length())):
        ms = alone if threads == 1 else knode_times(program, workloads, threads)
        cells = [f"{ms[w]:.3g} ({alone[w] / ms[w] / threads:.0%})" for w in workloads]
        ceiling = 1 if threads == 1 else one_process / side_by_side(program, threads)
        print_row(threads, *cells, f"{ceiling:.0%}")


def hybrid_table(program: str) -> None:
    print_header("Events", "GPU alone, ms", "With 1% on the host", "Balanced")
    for size in 10**6, 10**7, 10**8:
        names = ["nll_gradient", "nll_gradient_hybrid", "nll_gradient_balanced"]
        print_row(size, *knode_times(program, [(name, size) for name in names]).values())


def track_tables(gpu_program: str, cpu_program: str) -> None:
    threads = len(os.sched_getaffinity(0))
    events = [("event", size) for size in (50, 100, 1000, 2000)]
    columns = [
        knode_times(cpu_program, events, 1),
        knode_times(cpu_program, events, threads),
        knode_times(gpu_program, events),
        knode_times(gpu_program, [("event_zero_copy", size) for _, size in events]),
    ]
    print_header("Tracks", "1 thread", f"{threads} threads", "GPU", "GPU, zero copy")
    for row in zip([size for _, size in events], *(c.values() for c in columns), strict=True):
        print_row(*row)

    print()
    print_header("Workload", "Size", "On", "ms")
    for program, on, size, names in [
        (gpu_program, "GPU", 10**7, ["propagate", "propagate_texture"]),
        (cpu_program, "1 thread", 10**5, ["propagate", "propagate_plain", "reconstruct"]),
    ]:
        for (name, _), ms in knode_times(program, [(name, size) for name in names], 1).items():
            print_row(name, size, on, ms)


def crossover(name: str, gpu: Times, cpu: Times) -> str:
    """The size from which the GPU stays ahead, interpolated on logarithmic scales."""
    sizes = CROSSOVER_ROWS[name]
    leads = [math.log(cpu[name, size] / gpu[name, size]) for size in sizes]
    behind = [k for k, lead in enumerate(leads) if lead <= 0]
    if not behind:
        return f"under {sizes[0]}"
    k = behind[-1]
    if k + 1 == len(sizes):
        return f"over {sizes[k]}"
    size = sizes[k] * (sizes[k + 1] / sizes[k]) ** (leads[k] / (leads[k] - leads[k + 1]))
    return f"{float(f'{size:.2g}'):,.0f}"


def crossover_table(gpu_program: str, cpu_program: str) -> None:
    workloads = [(name, size) for name, sizes in CROSSOVER_ROWS.items() for size in sizes]
    threads = len(os.sched_getaffinity(0))
    gpu = knode_times(gpu_program, workloads)
    cpus = [knode_times(cpu_program, workloads, count) for count in (1, threads)]
    print_header("Workload", "Against 1 thread", f"Against {threads} threads")
    for name in CROSSOVER_ROWS:
        print_row(name, *(crossover(name, gpu, cpu) for cpu in cpus))


def main() -> None:
    match sys.argv[1:]:
        case ["gpu", program, *prefixes]:
            gpu_table(program, *prefixes)
        case ["roofit", program]:
            roofit_table(program)
        case ["threads", program, *prefixes]:
            threads_table(program, *prefixes)
        case ["tracks", gpu_program, cpu_program]:
            track_tables(gpu_program, cpu_program)
        case ["hybrid", program]:
            hybrid_table(program)
        case ["cpu", program]:
            cpu_table(program)
        case ["crossover", gpu_program, cpu_program]:
            crossover_table(gpu_program, cpu_program)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
