"""Times the four examples of general densities beside JAX and RooFit, and fits toys of them."""

import importlib
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from python_tables import check_build, median_ms
from runs import Lines, header, row

HERE = Path(__file__).resolve().parent
#: The events of each example in a benchmark, and in a toy.
SIZES = {
    "mixing": (10**5, 20000),
    "angular": (10**6, 20000),
    "dalitz": (10**6, 8000),
    "lineshape": (10**6, 30000),
}
TRUTHS = {
    "mixing": {
        "tau": 1.519,
        "delta_m": 0.5065,
        "p0": 0.27,
        "p1": 0.92,
        "bias": -0.04,
        "scale": 1.15,
        "height": 0.6,
    },
    "angular": {
        "f_l": 0.62,
        "s3": -0.03,
        "s4": -0.14,
        "s5": -0.19,
        "a_fb": 0.09,
        "s7": -0.05,
        "s8": 0.03,
        "s9": -0.02,
    },
    "dalitz": {
        "kstar_magnitude": 0.4,
        "kstar_phase": 2.8,
        "scalar_magnitude": 2.2,
        "scalar_phase": -0.9,
        "kstar_mass": 0.8917,
        "kstar_width": 0.0514,
    },
    "lineshape": {
        "n_signal": 26000,
        "n_background": 4000,
        "pole": 91.19,
        "width": 2.495,
        "sigma": 1.35,
        "alpha": 1.2,
        "slope": -0.045,
    },
}
#: The starts of the yields in `lineshape`.
YIELDS = {"n_signal": 25000, "n_background": 5000}
Sample = dict[str, Any]


def example(name: str) -> ModuleType:
    sys.path.insert(0, str(HERE.parent / "examples/densities"))
    return importlib.import_module(name)


def scale_yields(name: str, scale: int) -> dict[str, float]:
    """Multiplies the starts and limits of an example's yields, and returns the truth to match."""
    truth: dict[str, float] = dict(TRUTHS[name])
    for key in YIELDS.keys() & truth.keys():
        parameter = getattr(example(name), key)
        parameter.max = 1e5 * scale
        parameter.value = YIELDS[key] * scale
        truth[key] *= scale
    return truth


def sample_of(name: str, events: int, simulated: int) -> Sample:
    """Events at the true values. A Dalitz plot also gets so many simulated ones."""
    import knode as kn

    module, rng = example(name), np.random.default_rng(1)
    model, given = module.model, None
    if name == "mixing":
        given = {
            "sigma_t": 0.1 + rng.gamma(4, 0.06, events),
            "eta": 0.1 + 0.35 * rng.beta(2, 2.5, events),
        }
    if name == "dalitz":
        model *= kn.pdf.acceptance(module.decay.inside)
    sample = kn.evaluate(kn.generate(model, events, seed=1, at=TRUTHS[name], given=given))
    del sample["species"]
    if name == "dalitz":
        flat = kn.evaluate(module.decay.phase_space(simulated, seed=2))
        sample |= {"mc_s12": flat["s12"], "mc_s13": flat["s13"]}
    return dict(sample)


def gradients(benchmarks: str) -> Lines:
    import density_jax

    import knode as kn

    check_build(benchmarks)
    yield header(
        "Model", "Events", "knode, ms", "JAX, ms", "Times JAX", "First call, s", "JAX's, s"
    )
    for name in SIZES:
        sample = sample_of(name, events := SIZES[name][0], events)
        start = density_jax.START[name]
        points = [
            {key: x * (1 + 1e-9 * k) + 1e-12 * k for key, x in start.items()}
            for k in range(203 if kn.info()["backend"] == "CUDA" else 17)
        ]
        marks = [time.perf_counter()]
        cost = example(name).likelihood(sample)
        value, gradient = kn.value_and_gradient(cost, start)
        marks.append(time.perf_counter())
        peer = density_jax.value_and_gradient(name, sample)
        nll, slopes = peer(np.array(list(start.values())))
        marks.append(time.perf_counter())
        np.testing.assert_allclose(value / 2, nll, rtol=1e-8)
        np.testing.assert_allclose([gradient[key] / 2 for key in start], slopes, rtol=1e-4)
        ours = median_ms(partial(kn.value_and_gradient, cost), points)
        theirs = median_ms(peer, [np.array(list(at.values())) for at in points])
        yield row(name, events, ours, theirs, theirs / ours, *np.diff(marks).tolist())


def roofit(name: str, sample: Sample) -> dict[str, Any]:
    """KNODE_ROOT_PYTHON is the command of a Python that has ROOT, if this one does not."""
    python = shlex.split(os.environ.get("KNODE_ROOT_PYTHON", sys.executable))
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "events.npz", **sample)
        printed = subprocess.check_output([*python, HERE / "density_roofit.py", name, file])
    return dict(json.loads(printed.splitlines()[-1]))


def whole_fit(model: Any, sample: Sample) -> Any:
    import knode as kn

    return kn.fit(kn.unbinned_nll(model, sample))


def fits(benchmarks: str) -> Lines:
    check_build(benchmarks)
    yield header(
        "Model", "Events", "knode, s", "RooFit, s", "Times RooFit", "Largest difference, σ"
    )
    for name in "mixing", "lineshape":
        for events in sorted(SIZES[name]):
            sample, module = sample_of(name, events, 0), example(name)
            scale_yields(name, round(events / SIZES[name][1]))
            ours = 1e-3 * median_ms(partial(whole_fit, module.model), [sample] * 7)
            peer, fit = roofit(name, sample), whole_fit(module.model, sample)
            shift = max(
                abs(fit.values[key] - x) / fit.errors[key] for key, x in peer["values"].items()
            )
            yield row(name, events, ours, peer["seconds"], peer["seconds"] / ours, float(shift))
    yield f"\nRooFit is that of ROOT {peer['root']}."


def toys(benchmarks: str, scale: int = 1, count: int = 500) -> Lines:
    """Each toy has `scale` times as many events as its example."""
    import knode as kn

    check_build(benchmarks)
    yield header(
        "Model",
        "Events",
        "Converged",
        "Seconds",
        "Means of the pulls",
        "Their widths",
        "Largest deviation, σ",
    )
    for name in SIZES:
        events, truth = scale * SIZES[name][1], scale_yields(name, scale)
        cost = example(name).likelihood(sample_of(name, events, 5 * events))
        start = time.perf_counter()
        found = kn.toys(cost, count, seed=1, at=truth)
        seconds, good = time.perf_counter() - start, np.asarray(found.converged, dtype=bool)
        pulls = np.array(
            [((found.values[key] - x) / found.errors[key])[good] for key, x in truth.items()]
        )
        means, widths = pulls.mean(axis=1), pulls.std(axis=1, ddof=1)
        worst = math.sqrt(good.sum()) * max(abs(means).max(), math.sqrt(2) * abs(widths - 1).max())
        spans = (f"{each.min():.3f} to {each.max():.3f}" for each in (means, widths))
        yield row(name, events, int(good.sum()), seconds, *spans, float(worst))
