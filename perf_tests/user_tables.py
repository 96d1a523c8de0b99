"""Times the models of user_models.py beside the same expressions in JAX."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runs import Lines, all_threads, header, row

if TYPE_CHECKING:
    from user_models import Model, Names


def in_jax(node: "Names", known: "Names") -> Any:
    from jax import numpy as jnp

    if node["op"] == "formula":  # Those of user_models.py are Python too.
        return eval(node["formula"].replace("^", "**"), dict(vars(jnp)), known)
    if node["op"] == "sum_axis":
        return known[node["in"]].sum(node.get("axis"))
    if node["op"] == "reshape":
        return known[node["in"]].reshape(node["shape"])
    a, b = (known[name] for name in node["in"])
    return a @ b if node["op"] == "matrix_product" else 2 * jnp.sum(a - b + b * jnp.log(b / a))


def time_jax(model: "Model") -> dict[str, Any]:
    import jax
    import numpy as np

    jax.config.update("jax_enable_x64", True)
    values = model.parameters.values()
    cuts = np.cumsum([np.size(value) for value in values])[:-1]

    def objective(point: Any, inputs: "Names") -> Any:
        parts = zip(model.parameters, jax.numpy.split(point, cuts), values, strict=True)
        known = inputs | {name: part.reshape(np.shape(value)) for name, part, value in parts}
        for name, node in (model.peer_nodes or model.nodes).items():
            known[name] = in_jax(node, known)
        return known["stat"]

    points = np.tile(np.concatenate([np.ravel(value) for value in values]), (model.batch, 1))
    both = jax.jit(jax.vmap(jax.value_and_grad(objective), (0, None)))
    inputs, times = jax.device_put(model.inputs), []
    for _ in range(23):
        start = time.perf_counter()
        value, gradient = jax.device_get(both(points, inputs))
        times.append(1e3 * (time.perf_counter() - start))
    return {"objective": value[0], "gradient": gradient[0], "ms": statistics.median(times[2:])}


def write_job(model: "Model", folder: Path) -> Path:
    import h5py
    import numpy as np

    with h5py.File(folder / "in.h5", "w") as file:
        file.update(model.inputs)
    job = {
        "inputs": {name: f"in.h5:/{name}" for name in model.inputs},
        "parameters": {k: {"value": np.asarray(v).tolist()} for k, v in model.parameters.items()},
        "nodes": model.nodes,
        "minimize": "stat",
    }
    (folder / "job.json").write_text(json.dumps(job))
    return folder / "job.json"


def time_knode(model: "Model", program: Path) -> list[dict[str, Any]]:
    """One run with an empty cache of kernels, and one with a full one."""
    with tempfile.TemporaryDirectory() as folder:
        job = write_job(model, Path(folder))
        command = [
            str(program),
            str(job),
            str(model.batch),
            f"--kokkos-num-threads={all_threads()}",
        ]
        # NVRTC has a cache of its own, which would hide the time to compile.
        caches = {"KNODE_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}
        environment = {"OMP_PROC_BIND": "spread", **os.environ, **caches}
        return [json.loads(subprocess.check_output(command, env=environment)) for _ in range(2)]


def table(benchmarks: str, scale: float, compiles: bool) -> Lines:
    import numpy as np
    from user_models import MODELS

    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    first_calls = ["First call, ms", "With a full cache"][: 1 + compiles]
    yield header("Model", "knode ms", "JAX ms", "Speed-up", *first_calls, "Inputs, MB", "All, MB")
    for make in MODELS:
        model = make(scale)
        cold, warm = time_knode(model, Path(benchmarks).with_name("knode-time-job"))
        peer = time_jax(model)
        for key, tolerance in ("objective", 1e-9), ("gradient", 1e-8):
            if np.max(np.abs(warm[key] - peer[key])) > tolerance * np.max(np.abs(peer[key])):
                raise RuntimeError(f"{make.__name__}: the {key} is {warm[key]}, not {peer[key]}")
        inputs = sum(array.nbytes for array in model.inputs.values())
        times = warm["ms"], peer["ms"], peer["ms"] / warm["ms"]
        firsts = [cold["first_ms"], warm["first_ms"]][: 1 + compiles]
        yield row(make.__name__, *times, *firsts, inputs / 1e6, warm["bytes"] / 1e6)


def gpu(benchmarks: str) -> Lines:
    return table(benchmarks, 1, compiles=True)


def cpu(benchmarks: str) -> Lines:
    os.environ["JAX_PLATFORMS"] = "cpu"
    return table(benchmarks, 0.1, compiles=False)
