"""The workloads of knode-benchmarks in JAX, PyTorch, CuPy and NumPy.

A time is the median wall-clock time of one call, with the inputs on the device and the device
synchronised. Each library is imported only if a workload needs it.
"""

import os
import statistics
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import five_species
import numpy as np
from five_species import Call

RNG = np.random.default_rng(1)


def median_ms(call: Call) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    if (first := once()) > 10:  # seconds, against which a warm-up counts for nothing
        return 1e3 * statistics.median([first, once(), once()])
    once()
    calls = int(min(max(0.1 / once(), 9), 1001))
    return 1e3 * statistics.median(once() for _ in range(calls))


def load_jax(gpu: bool) -> Any:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAX_PLATFORMS"] = "cuda" if gpu else "cpu"
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def transformation(
    name: str, n: int, xp: ModuleType, lgamma: Callable[[Any], Any]
) -> tuple[Callable[..., Any], list[Any]]:
    """A function in the array library xp, and its arguments."""

    def uniform(*shape: int) -> Any:
        return xp.asarray(RNG.uniform(0.5, 50.5, shape))

    def renormalize(c: Any, scale: float) -> Any:
        index = xp.arange(n)
        scaled = xp.where(index[:, None] == index[None, :], scale * c, c)
        return scaled / scaled.sum(axis=0)

    def weighted_sum(terms: list[Any], weights: Any) -> Any:
        return sum(weights[k] * term for k, term in enumerate(terms))

    match name:
        case "sum":
            return xp.add, [uniform(n), uniform(n)]
        case "product":
            return xp.multiply, [uniform(n), uniform(n)]
        case "weighted_sum":
            return weighted_sum, [[uniform(n) for _ in range(50)], uniform(50)]
        case "exp":
            return xp.exp, [uniform(n)]
        case "self_power":
            return lambda x: (x / 7) ** (x / 7), [uniform(n)]
        case "normalize":
            return lambda x: x / x.sum(), [uniform(n)]
        case "poisson":
            x = uniform(n)
            return lambda mu, k: 2 * xp.sum(mu - k * xp.log(mu) + lgamma(k + 1)), [x, xp.round(x)]
        case "transpose":
            return lambda a: a.T.copy(), [uniform(n, n)]
        case "renormalize":
            return renormalize, [uniform(n, n), 1.1]
        case "matrix_product":
            return lambda a, b, c: a @ b @ c, [uniform(n, n) for _ in range(3)]
        case "cholesky":
            a = uniform(n, n) / 50
            return xp.linalg.cholesky, [a @ a.T + n * xp.eye(n)]
    raise ValueError(f"no peer for '{name}'")


def spectrum(jax: Any, gradient: bool, batch: int) -> Call:
    """One point goes from host to host. A batch stays on the device."""
    xp = jax.numpy
    energy = xp.linspace(1.8, 12, 1200)
    baseline = xp.asarray(RNG.uniform(350, 1950, (8, 6, 1)))
    flux = 1e9 * xp.exp(-0.5 * (energy - 4) ** 2 / 2.25)
    smearing = xp.asarray(RNG.uniform(0, 1 / 120, (240, 240)))

    def predict(p: Any) -> Any:
        survival = 1 - p[0] * xp.sin(1.267 * p[1] * baseline / energy) ** 2
        rate = (survival * (p[2:8, None] / baseline**2)).sum(axis=1) * flux
        return p[8:, None] * (rate.reshape(8, 240, 5).sum(axis=2) @ smearing.T)

    truth = np.array([0.085, 2.5e-3] + 14 * [1.0])
    data = xp.round(predict(truth))

    def statistic(p: Any) -> Any:
        mu = predict(p)
        return 2 * xp.sum(mu - data + data * xp.log(data / mu)) + xp.sum(((p[2:] - 1) / 0.01) ** 2)

    function = jax.value_and_grad(statistic) if gradient else statistic
    points = truth * RNG.uniform(0.98, 1.02, (batch, 16))
    if batch == 1:
        one, point, fetch = jax.jit(function), points[0], jax.device_get if gradient else float
        return lambda: fetch(one(point))
    many, on_device = jax.jit(jax.vmap(function)), xp.asarray(points)
    return lambda: jax.block_until_ready(many(on_device))


def in_jax(name: str, n: int, gpu: bool) -> Call:
    jax = load_jax(gpu)
    if name.startswith("spectrum"):
        return spectrum(jax, name == "spectrum_gradient", n)
    if name.startswith("nll"):
        return five_species.in_jax(jax, name == "nll_gradient", n)
    function, arguments = transformation(name, n, jax.numpy, jax.lax.lgamma)
    compiled = jax.jit(function)
    return lambda: jax.block_until_ready(compiled(*arguments))


def in_torch(name: str, n: int) -> Call:
    import torch

    torch.set_default_device("cuda")
    torch.set_default_dtype(torch.float64)
    function, arguments = transformation(name, n, torch, torch.lgamma)
    return lambda: (function(*arguments), torch.cuda.synchronize())


def in_numpy(name: str, n: int) -> Call:
    from scipy.special import gammaln

    function, arguments = transformation(name, n, np, gammaln)
    return lambda: function(*arguments)


def cholesky_inverse(n: int) -> Call:
    """By dpotrf and dpotri, which takes less than half the work of cho_solve on the identity."""
    from scipy.linalg import lapack

    matrix = np.asfortranarray(np.random.default_rng(1).random((n, n)) + n * np.eye(n))
    return lambda: lapack.dpotri(lapack.dpotrf(matrix)[0], overwrite_c=True)


def fastest_peer(name: str, n: int, gpu: bool) -> tuple[str, float]:
    """The peer's name and its milliseconds."""
    if gpu and name in ("matrix_product", "cholesky"):
        return "PyTorch", median_ms(in_torch(name, n))
    times = {"JAX": median_ms(in_jax(name, n, gpu))}
    if not gpu and not name.startswith("spectrum"):
        times["NumPy"] = median_ms(in_numpy(name, n))
    return min(times.items(), key=lambda entry: entry[1])
