"""Selection, neighbours and co-occurrence in PyTorch, CuPy, NumPy and SciPy."""

import os
from typing import Any

import numpy as np
from five_species import Call

RNG = np.random.default_rng(1)
PREFIXES = ("top_", "kd_build", "knn", "cooccurrence")


def on_gpu(name: str, n: int) -> dict[str, Call]:
    if name in ("kd_build", "knn"):
        import cupy
        from cupyx.scipy.spatial import KDTree

        points, wait = cupy.asarray(RNG.random((n, 3))), cupy.cuda.Device().synchronize
        if name == "kd_build":
            return {"CuPy": lambda: (KDTree(points), wait())}
        tree = KDTree(points)
        return {"CuPy": lambda: (tree.query(points, 16), wait())}

    import torch

    number = int(name.split("_")[1])
    if name.startswith("top_"):
        values = torch.randn(n, device="cuda", dtype=torch.float32)
        return {"PyTorch": lambda: (torch.topk(values, number), torch.cuda.synchronize())}

    def matrix() -> Any:
        return (torch.rand(n, number, device="cuda", dtype=torch.float32) < 0.1).to(torch.int8)

    a, b = matrix(), matrix()
    return {"PyTorch int8": lambda: (torch._int_mm(a, b.T), torch.cuda.synchronize())}


def on_cpu(name: str, n: int) -> dict[str, Call]:
    threads = len(os.sched_getaffinity(0))
    if name in ("kd_build", "knn"):
        from scipy.spatial import cKDTree

        points = RNG.random((n, 3))
        if name == "kd_build":
            return {"SciPy": lambda: cKDTree(points)}
        tree = cKDTree(points)
        return {"SciPy": lambda: tree.query(points, 16, workers=threads)}
    if not name.startswith("top_"):
        return {}

    import torch

    torch.set_num_threads(threads)
    values, k = RNG.standard_normal(n, dtype=np.float32), int(name.split("_")[1])
    tensor = torch.from_numpy(values)
    return {"NumPy": lambda: np.argpartition(values, -k), "PyTorch": lambda: torch.topk(tensor, k)}
