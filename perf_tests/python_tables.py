"""Times the Python package beside jobs of the same models, which C++ evaluates."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runs import Lines, all_threads, header, row
from user_tables import write_job

if TYPE_CHECKING:
    from user_models import Model

    import knode as kn


def median_ms(call: Callable[[Any], object], arguments: Iterable[Any]) -> float:
    """Without the first two calls, as in knode-time-job."""
    times = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def compare(model: "Model", cost: "kn.Cost", program: Path, calls: int) -> list[Any]:
    """The times of the job, of value_and_gradient and of an Objective."""
    import numpy as np

    import knode as kn

    with tempfile.TemporaryDirectory() as folder:
        words = [program, write_job(model, Path(folder)), model.batch, calls]
        command = [*map(str, words), f"--kokkos-num-threads={all_threads()}"]
        job = json.loads(subprocess.check_output(command))
    objective = kn.Objective(cost)
    found = objective.value_and_gradient(objective.start)
    for key, ours in zip(("objective", "gradient"), found, strict=True):
        if np.max(np.abs(ours - job[key])) > 1e-9 * np.max(np.abs(job[key])):
            raise RuntimeError(f"the {key} is {ours}, not {job[key]}")

    factors = [1 + 1e-9 * k for k in range(1, calls + 3)]
    start = np.tile(objective.start, (model.batch, 1)) if model.batch > 1 else objective.start
    by_vector = median_ms(objective.value_and_gradient, (start * factor for factor in factors))
    if model.batch > 1:
        return [job["ms"], "", by_vector]
    points = ({name: value * f for name, value in model.parameters.items()} for f in factors)
    return [job["ms"], median_ms(lambda at: kn.value_and_gradient(cost, at), points), by_vector]


def import_seconds() -> float:
    code = "import time; t = time.perf_counter(); import knode; print(time.perf_counter() - t)"
    command = [sys.executable, "-c", code]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(9))


def check_build(benchmarks: str) -> None:
    import knode as kn

    if not Path(kn.__file__).is_relative_to(Path(benchmarks).absolute().parents[1]):
        raise ImportError(f"Python imports {kn.__file__}, which is not of the same build")


def table(benchmarks: str, scale: float) -> Lines:
    import python_models
    import user_models

    import knode as kn

    check_build(benchmarks)
    yield f"`import knode`, with NumPy, takes {import_seconds():.2f} s.\n"
    yield header("Model", "Job, µs", "`value_and_gradient`, µs", "`Objective`, µs")
    program = Path(benchmarks).with_name("knode-time-job")
    sizes = [
        (name, scale, 101) for name in ("spectrum", "angular", "dalitz", "own_shape", "morphing")
    ]
    for name, size, calls in [*sizes, ("angular", 1e-5, 10001)]:
        model = getattr(user_models, name)(size)
        parameters = {key: kn.Parameter(key, value) for key, value in model.parameters.items()}
        cost = getattr(python_models, name)(**model.inputs, **parameters)
        times = [ms and 1e3 * ms for ms in compare(model, cost, program, calls)]
        yield row(name if size == scale else f"{name}, 100 events", *times)


def gpu(benchmarks: str) -> Lines:
    return table(benchmarks, 1)


def cpu(benchmarks: str) -> Lines:
    return table(benchmarks, 0.01)
