"""The tables of docs/performance.md for selection, neighbours and co-occurrence."""

from pathlib import Path

import search_peers
from peers import median_ms
from runs import Lines, header, knode_runs, knode_times, row

GPU_ROWS = [
    ("top_32", 2**28),
    ("top_1024", 2**28),
    ("top_1048576", 2**28),
    ("top_1024", 2**20),
    ("top_32_rows", 2**28),
    ("kd_build", 10**7),
    ("knn", 10**7),
    ("cooccurrence_512000", 5000),
    ("cooccurrence_128000", 8000),
]

# The workload, its size, and its peer if knode-benchmarks has one.
CPU_ROWS = [
    ("top_1024", 2**26, None),
    ("kd_build", 10**6, "kd_build_nanoflann"),
    ("knn", 10**6, "knn_nanoflann"),
    ("cooccurrence_avx2", 1024, "cooccurrence_plain"),
    ("cooccurrence_avx512", 1024, "cooccurrence_plain"),
]

INPUT_ROWS = [
    *((f"top_1024{kind}", 2**28) for kind in ("_equal", "_rising", "_falling", "_narrow")),
    ("median", 2**28),
    ("kd_build_clustered", 10**7),
    ("knn_clustered", 10**7),
    ("knn_other_points", 10**7),
    ("kd_build_median", 10**7),
    ("knn_median", 10**7),
    ("cooccurrence_self", 8000),
]

# The second of each pair has ten times the input.
SCALING_ROWS = [
    (("top_1024", 10**8), ("top_1024", 10**9)),
    (("kd_build", 3 * 10**6), ("kd_build", 3 * 10**7)),
    (("knn", 3 * 10**6), ("knn", 3 * 10**7)),
    (("cooccurrence_128000", 6000), ("cooccurrence_1280000", 6000)),
]


TITLES = ("Workload", "Size", "knode ms", "Peer", "Peer ms", "Speed-up")


def beside_fastest(name: str, size: int, ms: float, peers: dict[str, float]) -> str:
    peer = min(peers, key=lambda each: peers[each])
    return row(name, size, ms, peer, peers[peer], peers[peer] / ms)


def gpu(program: str) -> Lines:
    search_peers.load_cub()  # A missing peer is then noticed before anything is timed.
    yield header(*TITLES)
    for (name, size), ms in knode_times(program, GPU_ROWS).items():
        peers = {peer: median_ms(call) for peer, call in search_peers.on_gpu(name, size).items()}
        yield beside_fastest(name, size, ms, peers)


def cpu(program: str) -> Lines:
    has_avx512 = "avx512_vpopcntdq" in Path("/proc/cpuinfo").read_text()
    rows = [each for each in CPU_ROWS if has_avx512 or not each[0].endswith("avx512")]
    workloads = {(name, each[1]) for each in rows for name in (each[0], each[2]) if name}
    times = knode_times(program, sorted(workloads))
    yield header(*TITLES)
    for name, size, compiled in rows:
        peers = {peer: median_ms(call) for peer, call in search_peers.on_cpu(name, size).items()}
        if compiled:
            peers[compiled.split("_")[-1]] = times[compiled, size]
        yield beside_fastest(name, size, times[name, size], peers)


def inputs(program: str) -> Lines:
    yield header("Workload", "Size", "ms")
    for (name, size), ms in knode_times(program, INPUT_ROWS).items():
        yield row(name, size, ms)


def neighbours(program: str) -> Lines:
    yield header("k", "ms", "ns for each neighbour")
    ks, size = (1, 16, 32, 64, 128, 256, 512, 1024), 10**6
    times = knode_times(program, [("knn" if k == 16 else f"knn_{k}", size) for k in ks])
    for k, ms in zip(ks, times.values(), strict=True):
        yield row(k, ms, 1e6 * ms / (size * k))


def dimensions(program: str) -> Lines:
    yield header("Dimensions", "Tree, ms", "Brute force, ms")
    for d in 8, 12, 16:
        workloads = [(f"knn_{how}_{d}d", 10**5) for how in ("tree", "brute_force")]
        yield row(d, *knode_times(program, workloads).values())


def scaling(program: str) -> Lines:
    yield header(
        "Workload", "Size", "ms", "Ten times the input, ms", "MB", "Ten times the input, MB"
    )
    runs = knode_runs(program, [workload for pair in SCALING_ROWS for workload in pair])
    for (workload, _), small, large in zip(SCALING_ROWS, runs[::2], runs[1::2], strict=True):
        times, megabytes = (
            (small["real_time"], large["real_time"]),
            (small["bytes"], large["bytes"]),
        )
        yield row(*workload, *times, *(each / 1e6 for each in megabytes))
