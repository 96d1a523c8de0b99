"""The tables of docs/performance.md. Each function takes the paths of knode-benchmarks."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor

import plain_tracker
from five_species import RooFit
from peers import cholesky_inverse, fastest_peer, median_ms
from runs import Lines, Times, all_threads, header, knode_runs, knode_times, row, spelled

GPU_ROWS = [
    ("weighted_sum", 10**7),
    ("weighted_sum", 10**5),
    ("exp", 10**4),
    ("self_power", 10**4),
    ("normalize", 10**4),
    ("poisson", 10**4),
    ("exp", 10**8),
    ("self_power", 10**8),
    ("normalize", 10**8),
    ("poisson", 10**8),
    ("transpose", 8192),
    ("renormalize", 8192),
    ("matrix_product", 4096),
    ("cholesky", 4096),
    ("spectrum_value", 1),
    ("spectrum_gradient", 1),
    ("spectrum_value", 4096),
    ("spectrum_gradient", 4096),
    ("nll_value", 10**6),
    ("nll_gradient", 10**6),
    ("nll_value", 10**8),
    ("nll_gradient", 10**8),
    ("nll_fit", 10**6),
    ("dayabay_fit", 208),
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
    ours = knode_times(program, [("copy", 1), ("copy", 10**8), *GPU_ROWS])
    yield (
        f"A plain launch and wait takes {ours['copy', 1]:.2g} ms, "
        f"and a plain copy moves {1.6 / ours['copy', 10**8]:.2g} TB/s.\n"
    )
    yield header("Workload", "Size", "knode ms", "Peer", "Peer ms", "Speed-up")
    for name, size in GPU_ROWS:
        ms = ours[name, size]
        beside: tuple[object, ...] = ("", "", "")
        if not name.endswith("_fit"):  # which has no peer on a GPU
            peer, peer_ms = fastest_peer(name, size, gpu=True)
            beside = (peer, peer_ms, peer_ms / ms)
        yield row(name, size, ms, *beside)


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
    yield header("Workload", "knode ms", "RooFit ms", "Speed-up")
    for name, peer in ("nll_value", model.value), ("nll_fit", model.fit):
        ms, peer_ms = knode_times(program, [(name, events)])[name, events], median_ms(peer())
        yield row(name, ms, peer_ms, peer_ms / ms)


def dayabay_gpu(program: str) -> Lines:
    toys = [("dayabay_toys", 4000), ("dayabay_toys_no_errors", 4000)]
    yield header("Workload", "Size", "ms", "Fits a second")
    for (name, size), ms in knode_times(program, [*toys, ("dayabay_covariance_fit", 546)]).items():
        yield row(name, size, ms, 1e3 * size / ms if (name, size) in toys else "")


def dayabay_cpu(program: str) -> Lines:
    from dayabay import official_ms

    workloads = [("dayabay_chi2", 208), ("dayabay_fit", 208), ("dayabay_covariance_fit", 546)]
    yield header("Workload", "Size", "knode ms", "Official ms", "Speed-up")
    for (name, size), ms in knode_times(program, workloads).items():
        peer_ms = official_ms(name, size)
        yield row(name, size, ms, peer_ms, peer_ms / ms)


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
    yield header(
        "Workload", "On", "Tracks", "ms", "99% end within, µm", "Plain RK4, ms", "Speed-up"
    )
    on_gpu = [("propagate", 10**7), ("propagate_texture", 10**7), ("propagate", 5000)]
    plain = {size: median_ms(plain_tracker.in_cupy(size)) for size in (10**7, 5000)}
    for (name, size), run in zip(on_gpu, knode_runs(gpu_program, on_gpu), strict=True):
        ms = run["real_time"]
        yield row(name, "GPU", size, ms, run["error_um"], plain[size], plain[size] / ms)
    run, peer = knode_runs(cpu_program, [("propagate", 10**5), ("propagate_plain", 10**5)], 1)
    ms, peer_ms = run["real_time"], peer["real_time"]
    yield row("propagate", "One thread", 10**5, ms, run["error_um"], peer_ms, peer_ms / ms)
    yield f"\nOn the CPU, 99% of the plain loop's tracks end within {peer['error_um']:.2g} µm."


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
