"""Selection, neighbours and co-occurrence in CUB, PyTorch, CuPy, NumPy and SciPy."""

import ctypes
import functools
import importlib.resources
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from five_species import Call

RNG = np.random.default_rng(1)


@functools.cache
def load_cub() -> ctypes.CDLL:
    """Compiles cub_top_k.cu for this machine's GPU, unless the library in build/ is up to date."""
    source = Path(__file__).resolve().with_name("cub_top_k.cu")
    library = source.parent.parent / "build" / "cub_top_k.so"
    if not library.exists() or library.stat().st_mtime < source.stat().st_mtime:
        headers = importlib.resources.files("cuda.cccl.headers.include")
        library.parent.mkdir(exist_ok=True)
        flags = ["-std=c++20", "-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", f"-I{headers}"]
        subprocess.run(["nvcc", *flags, str(source), "-o", str(library)], check=True)
    return ctypes.CDLL(str(library))


def top_k_peers(values: Any, k: int) -> dict[str, Call]:
    """Returns PyTorch's and CUB's calls for a tensor of rows, after checking that they agree."""
    import torch

    rows, cub = len(values), load_cub()
    function = cub.top_k if rows == 1 else cub.top_32_rows
    best = torch.empty(2 * rows * k, device="cuda", dtype=torch.float32)
    indices, size = torch.empty_like(best, dtype=torch.int32), ctypes.c_size_t()
    given, *results = (ctypes.c_void_p(each.data_ptr()) for each in (values, best, indices))
    arguments = (ctypes.byref(size), given, values.numel(), k, *results)
    function(None, *arguments)
    workspace = torch.empty(size.value, device="cuda", dtype=torch.uint8)

    def in_cub() -> None:
        if error := function(ctypes.c_void_p(workspace.data_ptr()), *arguments):
            raise RuntimeError(f"CUB failed with CUDA's error {error}")
        torch.cuda.synchronize()

    in_cub()
    expected = torch.topk(values, k).values
    found = values.gather(1, indices[: rows * k].view(rows, k).long())
    if not (torch.equal(best[: rows * k].view(rows, k), expected) and torch.equal(found, expected)):
        raise RuntimeError("CUB and PyTorch disagree")
    version = cub.cub_version()
    return {
        f"CUB {version // 100000}.{version // 100 % 1000}": in_cub,
        "PyTorch": lambda: (torch.topk(values, k), torch.cuda.synchronize()),
    }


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
        return top_k_peers(values.view(-1, 4096 if name.endswith("_rows") else n), number)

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
