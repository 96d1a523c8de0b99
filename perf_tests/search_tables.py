"""The tables of docs/performance.md for selection, neighbours and co-occurrence."""

from pathlib import Path

import search_peers
from peers import median_ms
from runs import Lines, header, knode_runs, knode_times, row

# Workload, size, the peer that knode-benchmarks has, and the target for the speed-up.
CPU_ROWS = [
    ("top_1024", 2**26, None, 3),
    ("kd_build", 10**6, "kd_build_nanoflann", 1.5),
    ("knn", 10**6, "knn_nanoflann", 1.5),
    ("cooccurrence_avx2", 1024, "cooccurrence_plain", 2),
    ("cooccurrence_avx512", 1024, "cooccurrence_plain", 6),
]

INPUT_ROWS = [
    *((f"top_1024{kind}", 2**28) for kind in ("_equal", "_rising", "_falling", "_narrow")),
    ("top_32_rows", 2**28),
    ("median", 2**28),
    ("kd_build_clustered", 10**7),
    ("knn_clustered", 10**7),
    ("knn_other_points", 10**7),
    ("knn_1024", 10**5),
    ("cooccurrence_self", 8000),
]

# The second of each pair has ten times the input.
SCALING_ROWS = [
    (("top_1024", 10**8), ("top_1024", 10**9)),
    (("kd_build", 3 * 10**6), ("kd_build", 3 * 10**7)),
    (("knn", 3 * 10**6), ("knn", 3 * 10**7)),
    (("cooccurrence_128000", 8000), ("cooccurrence_1280000", 8000)),
]


def cpu(program: str) -> Lines:
    has_avx512 = "avx512_vpopcntdq" in Path("/proc/cpuinfo").read_text()
    rows = [each for each in CPU_ROWS if has_avx512 or not each[0].endswith("avx512")]
    workloads = {(name, each[1]) for each in rows for name in (each[0], each[2]) if name}
    times = knode_times(program, sorted(workloads))
    yield header("Workload", "Size", "knode ms", "Peer", "Peer ms", "Speed-up", "Target", "Met")
    for name, size, compiled, target in rows:
        peers = {peer: median_ms(call) for peer, call in search_peers.on_cpu(name, size).items()}
        if compiled:
            peers[compiled.split("_")[-1]] = times[compiled, size]
        ms, (peer, peer_ms) = times[name, size], min(peers.items(), key=lambda entry: entry[1])
        yield row(name, size, ms, peer, peer_ms, peer_ms / ms, target, peer_ms >= target * ms)


def inputs(program: str) -> Lines:
    yield header("Workload", "Size", "ms")
    for (name, size), ms in knode_times(program, INPUT_ROWS).items():
        yield row(name, size, ms)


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
