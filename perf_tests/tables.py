"""The tables of docs/performance.md. Each function takes the paths of knode-benchmarks."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor

from five_species import RooFit
from peers import cholesky_inverse, fastest_peer, median_ms
from runs import Lines, Times, all_threads, header, knode_runs, knode_times, row, spelled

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


def gpu(program: str) -> Lines:
    ours = knode_times(program, [("copy", 1), ("copy", 10**8)] + [each[:2] for each in GPU_ROWS])
    yield (
        f"A plain launch and wait takes {ours['copy', 1]:.2g} ms, "
        f"and a plain copy moves {1.6 / ours['copy', 10**8]:.2g} TB/s.\n"
    )
    yield header("Workload", "Size", "knode ms", "Peer", "Peer ms", "Speed-up", "Target ms", "Met")
    for name, size, target in GPU_ROWS:
        ms = ours[name, size]
        beside: tuple[object, ...] = ("", "", "")
        if not name.endswith("_fit"):  # which has no peer on a GPU
            peer, peer_ms = fastest_peer(name, size, gpu=True)
            beside = (peer, peer_ms, peer_ms / ms)
        yield row(name, size, ms, *beside, target, ms <= target)


def cpu(program: str) -> Lines:
    # Each is set against a copy of as many bytes, of which the cache then holds the same share.
    copies = sorted({("copy", doubles // 2) for _, _, doubles in CPU_ROWS if doubles})
    ours = knode_times(program, copies + [each[:2] for each in CPU_ROWS])
    rates = [16e-6 * n / ours["copy", n] for _, n in copies]
    yield f"A plain parallel copy moves {min(rates):.0f} to {max(rates):.0f} GB/s.\n"
    yield header(
        "Workload", "Size", "knode ms", "Peer", "Peer ms", "Speed-up", "Of a copy's bandwidth"
    )
    for name, size, doubles in CPU_ROWS:
        ms, (peer, peer_ms) = ours[name, size], fastest_peer(name, size, gpu=False)
        share = f"{ours['copy', doubles // 2] / ms:.0%}" if doubles else ""
        yield row(name, size, ms, peer, peer_ms, peer_ms / ms, share)


def roofit(program: str) -> Lines:
    events = 10**6
    model = RooFit(events, instructions="avx2")
    yield header("Workload", "knode ms", "RooFit ms", "Speed-up", "Target", "Met")
    for name, peer, target in ("nll_value", model.value, 4), ("nll_fit", model.fit, 8):
        ms, peer_ms = knode_times(program, [(name, events)])[name, events], median_ms(peer())
        yield row(name, ms, peer_ms, peer_ms / ms, target, peer_ms >= target * ms)


def dayabay_gpu(program: str) -> Lines:
    toys = [("dayabay_toys", 4000), ("dayabay_toys_no_errors", 4000)]
    yield header("Workload", "Size", "ms", "Fits a second")
    for (name, size), ms in knode_times(program, [*toys, ("dayabay_covariance_fit", 546)]).items():
        yield row(name, size, ms, 1e3 * size / ms if (name, size) in toys else "")


def dayabay_cpu(program: str) -> Lines:
    from dayabay import official_ms

    targets = {("dayabay_chi2", 208): 10, ("dayabay_fit", 208): 50}
    yield header("Workload", "Size", "knode ms", "Official ms", "Speed-up", "Target")
    for (name, size), ms in knode_times(
        program, [*targets, ("dayabay_covariance_fit", 546)]
    ).items():
        peer_ms = official_ms(name, size)
        yield row(name, size, ms, peer_ms, peer_ms / ms, targets.get((name, size), ""))


def large_fit_cells(program: str, name: str, size: int) -> tuple[str, int, float, int]:
    (run,) = knode_runs(program, [(name, size)])
    return name, size, run["real_time"], round(run["resident_bytes"] / 1e6)


def large_fits_gpu(program: str) -> Lines:
    yield header("Workload", "Parameters", "ms")
    for name, size in ("large_fit", 2000), ("large_fit", 4000), ("large_fit_no_errors", 20000):
        yield row(*large_fit_cells(program, name, size)[:3])


def large_fits_cpu(program: str) -> Lines:
    yield header("Workload", "Parameters", "ms", "Peak MB", "SciPy's inverse, ms")
    for size in 2000, 4000:
        yield row(*large_fit_cells(program, "large_fit", size), median_ms(cholesky_inverse(size)))
    yield row(*large_fit_cells(program, "large_fit_no_errors", 20000), "")


def side_by_side(program: str, processes: int) -> float:
    """The mean time of a fit in so many independent processes of one thread, all at once."""
    workload = ("nll_fit", 10**5)
    with ThreadPoolExecutor(processes) as pool:
        runs = pool.map(lambda _: knode_times(program, [workload], 1, bind=False), range(processes))
        return statistics.harmonic_mean([run[workload] for run in runs])


def threads(program: str) -> Lines:
    yield header(
        "Threads", *(f"{name}, {spelled(size)}" for name, size in THREAD_ROWS), "Independent fits"
    )
    alone, one_process = knode_times(program, THREAD_ROWS, 1), side_by_side(program, 1)
    yield row(1, *alone.values(), "")
    for count in (2**k for k in range(1, all_threads().bit_length())):
        ms = knode_times(program, THREAD_ROWS, count)
        cells = [f"{spelled(ms[w])} ({alone[w] / ms[w] / count:.0%})" for w in THREAD_ROWS]
        yield row(count, *cells, f"{one_process / side_by_side(program, count):.0%}")


def hybrid(program: str) -> Lines:
    yield header("Events", "GPU alone", "With 1% on the host", "With `--balance`")
    for size in 10**6, 10**7, 10**8:
        names = ["nll_gradient", "nll_gradient_hybrid", "nll_gradient_balanced"]
        yield row(size, *knode_times(program, [(name, size) for name in names]).values())


def events(gpu_program: str, cpu_program: str) -> Lines:
    sizes = [50, 100, 1000, 2000]
    copied = [("event", size) for size in sizes]
    columns = [
        knode_times(cpu_program, copied, 1),
        knode_times(cpu_program, copied),
        knode_times(gpu_program, copied),
        knode_times(gpu_program, [("event_zero_copy", size) for size in sizes]),
    ]
    yield header("Tracks", "1 thread", f"{all_threads()} threads", "GPU", "GPU, zero copy")
    for cells in zip(sizes, *(column.values() for column in columns), strict=True):
        yield row(*cells)


def reconstruction(gpu_program: str, cpu_program: str) -> Lines:
    yield header("On", "Tracks", "ms", "µs for each track")
    for program, on, size in (gpu_program, "GPU", 10**6), (cpu_program, "One thread", 10**4):
        ms = knode_times(program, [("reconstruct", size)], 1)["reconstruct", size]
        yield row(on, size, ms, 1e3 * ms / size)


def propagation(gpu_program: str, cpu_program: str) -> Lines:
    yield header("Workload", "On", "Tracks", "ms", "99% end within, µm")
    for program, on, size, names in [
        (gpu_program, "GPU", 10**7, ["propagate", "propagate_texture"]),
        (cpu_program, "One thread", 10**5, ["propagate", "propagate_plain"]),
    ]:
        runs = knode_runs(program, [(name, size) for name in names], 1)
        for name, run in zip(names, runs, strict=True):
            yield row(name, on, size, run["real_time"], run["error_um"])


def overtaking_size(name: str, gpu: Times, cpu: Times) -> str:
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


def crossover(gpu_program: str, cpu_program: str) -> Lines:
    workloads = [(name, size) for name, sizes in CROSSOVER_ROWS.items() for size in sizes]
    on_gpu = knode_times(gpu_program, workloads)
    on_cpu = [knode_times(cpu_program, workloads, count) for count in (1, all_threads())]
    yield header("Workload", "Against 1 thread", f"Against {all_threads()} threads")
    for name in CROSSOVER_ROWS:
        yield row(name, *(overtaking_size(name, on_gpu, times) for times in on_cpu))
