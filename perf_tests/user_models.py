"""Models as users write them, from general nodes only. `scale` is a fraction of the full size."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

RNG = np.random.default_rng(1)
Names = dict[str, Any]


@dataclass
class Model:
    inputs: Names
    parameters: Names
    nodes: dict[str, Names]  # the last one is the objective
    batch: int = 1
    peer_nodes: dict[str, Names] = field(default_factory=dict)  # where JAX needs other ones


def formula(text: str) -> Names:
    return {"op": "formula", "formula": text}


def total(name: str, **axis: Any) -> Names:
    return {"op": "sum_axis", "in": name, **axis}


def spectrum(scale: float) -> Model:
    """8 detectors, 6 reactors and 1200 energies, without the neutrino nodes."""
    energy = np.linspace(1.8, 12, 1200)
    return Model(
        {
            "energy": energy,
            "baseline": RNG.uniform(350, 1950, (8, 6, 1)),
            "flux": np.exp(-0.5 * (energy - 4) ** 2 / 2.25) * 1e9,
            "smear": RNG.random((240, 240)) / 120,
            "data": RNG.poisson(5000, (8, 240)).astype(float),
        },
        {
            "amplitude": 0.085,
            "dm2": 2.5e-3,
            "power": np.ones((6, 1)),
            "efficiency": np.ones((8, 1)),
        },
        {
            "terms": formula(
                "(1 - amplitude * sin(1.267 * dm2 * baseline / energy)^2)"
                " * power / baseline^2 * flux"
            ),
            "rate": total("terms", axis=1),
            "points": {"op": "reshape", "in": "rate", "shape": [8, 240, 5]},
            "bins": total("points", axis=2),
            "seen": {"op": "matrix_product", "in": ["bins", "smear"]},
            "mu": formula("efficiency * seen"),
            "stat": {"op": "poisson", "in": ["mu", "data"], "form": "ratio"},
        },
        batch=max(1, int(4096 * scale)),
    )


def angular(scale: float) -> Model:
    """B -> K* mu mu in three angles, with eight free observables."""
    n = int(10**7 * scale)
    pdf = (
        "0.75 * (1 - fl) * sin(k)^2 + fl * cos(k)^2 + 0.25 * (1 - fl) * sin(k)^2 * cos(2 * l)"
        " - fl * cos(k)^2 * cos(2 * l) + s3 * sin(k)^2 * sin(l)^2 * cos(2 * p)"
        " + s4 * sin(2 * k) * sin(2 * l) * cos(p) + s5 * sin(2 * k) * sin(l) * cos(p)"
        " + 4 / 3 * afb * sin(k)^2 * cos(l) + s7 * sin(2 * k) * sin(l) * sin(p)"
        " + s8 * sin(2 * k) * sin(2 * l) * sin(p) + s9 * sin(k)^2 * sin(l)^2 * sin(2 * p)"
    )
    return Model(
        {
            "k": np.arccos(RNG.uniform(-0.95, 0.95, n)),
            "l": np.arccos(RNG.uniform(-0.95, 0.95, n)),
            "p": RNG.uniform(-np.pi, np.pi, n),
        },
        {"fl": 0.5, **dict.fromkeys(("s3", "s4", "s5", "afb", "s7", "s8", "s9"), 0.01)},
        {"terms": formula(f"-2 * log(9 / (32 * pi) * ({pdf}))"), "stat": total("terms")},
    )


def dalitz(scale: float) -> Model:
    """Three free Breit-Wigners that interfere, normalised on four times as many points."""
    n, nodes = int(10**6 * scale), {}
    inputs: Names = {}
    for sample, size in ("d", n), ("m", 4 * n):
        s = [f"s{j}{sample}" for j in range(3)]
        inputs |= {name: RNG.uniform(0.3, 3, size) for name in s}
        pole = [f"(m{j}^2 - {s[j]})" for j in range(3)]
        below = [f"({pole[j]}^2 + (m{j} * g{j})^2)" for j in range(3)]
        real = " + ".join(
            f"a{j} * (cos(f{j}) * {pole[j]} - sin(f{j}) * m{j} * g{j}) / {below[j]}"
            for j in range(3)
        )
        imaginary = " + ".join(
            f"a{j} * (sin(f{j}) * {pole[j]} + cos(f{j}) * m{j} * g{j}) / {below[j]}"
            for j in range(3)
        )
        nodes[f"rate_{sample}"] = formula(f"({real})^2 + ({imaginary})^2")
    nodes |= {
        "logs": formula("log(rate_d)"),
        "sum_logs": total("logs"),
        "norm": total("rate_m"),
        "stat": formula(f"-2 * sum_logs + 2 * {n} * log(norm / {4 * n})"),
    }
    values = {
        "m": (0.892, 0.775, 1.43),
        "g": (0.05, 0.149, 0.27),
        "a": (1, 0.7, 0.5),
        "f": (0.1, 1.2, -2),
    }
    return Model(
        inputs, {f"{key}{j}": each[j] for key, each in values.items() for j in range(3)}, nodes
    )


def own_shape(scale: float) -> Model:
    """A Johnson SU peak, given as a formula, on an exponential."""
    n, z = int(10**7 * scale), "((x - mean) / width)"
    peak = f"exp(-0.5 * (skew + tail * log({z} + sqrt(1 + {z}^2)))^2) / sqrt(1 + {z}^2)"
    grid, weights = np.polynomial.legendre.leggauss(400)
    species = [
        {"yield": "n_peak", "factors": [{"pdf": "formula", "formula": peak}]},
        {"yield": "n_flat", "factors": [{"pdf": "exponential", "slope": "slope"}]},
    ]
    return Model(
        {"x": RNG.uniform(-1, 1, n), "u": grid, "w": weights},
        {
            "mean": 0.05,
            "width": 0.2,
            "skew": 0.3,
            "tail": 1.5,
            "slope": -0.5,
            "n_peak": 0.2 * n,
            "n_flat": 0.8 * n,
        },
        {"stat": {"op": "unbinned_nll", "observables": {"x": [-1, 1]}, "species": species}},
        peer_nodes={
            "on_grid": formula(f"w * {peak.replace('(x ', '(u ')}"),
            "area": total("on_grid"),
            "logs": formula(
                f"log(n_peak / area * {peak}"
                " + n_flat * slope / (exp(slope) - exp(-slope)) * exp(slope * x))"
            ),
            "sum_logs": total("logs"),
            "stat": formula("2 * (n_peak + n_flat - sum_logs)"),
        },
    )


def morphing(scale: float) -> Model:
    """10 samples of 2000 bins, which 500 nuisance parameters move through their templates."""
    n = max(1, int(500 * scale))
    up, down = 0.01 * RNG.standard_normal((2, n, 10, 2000))
    return Model(
        {
            "up": up,
            "down": down,
            "nominal": RNG.uniform(5, 15, (10, 2000)),
            "data": RNG.poisson(100, 2000).astype(float),
        },
        {"theta": RNG.normal(0, 0.7, (n, 1, 1)), "strength": np.ones((10, 1))},
        {
            "shifts": formula(
                "theta * (up - down) / 2 + (up + down) / 2"
                " * where(abs(theta) > 1, abs(theta),"
                " theta^2 * (15 + theta^2 * (3 * theta^2 - 10)) / 8)"
            ),
            "shift": total("shifts", axis=0),
            "samples": formula("strength * nominal * exp(shift)"),
            "mu": total("samples", axis=0),
            "stat": {"op": "poisson", "in": ["mu", "data"], "form": "ratio"},
        },
    )


def resolution(scale: float) -> Model:
    """A Breit-Wigner, smeared with each event's own error by a Gauss-Hermite rule of 24 points."""
    n = int(10**6 * scale)
    points, weights = np.polynomial.hermite_e.hermegauss(24)
    return Model(
        {
            "m": RNG.normal(91, 4, (n, 1)),
            "error": RNG.uniform(0.3, 1.2, (n, 1)),
            "u": points,
            "w": weights / weights.sum(),
        },
        {"mass": 91.2, "width": 2.5, "stretch": 1.05, "tilt": 0.01},
        {
            "offset": formula("m - mass + stretch * error * u"),
            "terms": formula("w * width * exp(tilt * offset) / (offset^2 + width^2 / 4)"),
            "density": total("terms", axis=1),
            "logs": formula("-2 * log(density / (2 * pi))"),
            "stat": total("logs"),
        },
    )


def mixture(scale: float) -> Model:
    """40 Gaussians in two dimensions, with free places, widths and weights."""
    n, parts = int(10**6 * scale), (40, 1)
    return Model(
        {"x": RNG.normal(0, 2, n), "y": RNG.normal(0, 2, n)},
        {
            "x0": RNG.normal(0, 2, parts),
            "y0": RNG.normal(0, 2, parts),
            "width": RNG.uniform(0.5, 1.5, parts),
            "weight": RNG.uniform(0.5, 1.5, parts),
        },
        {
            "terms": formula(
                "weight / (2 * pi * width^2) * exp(-((x - x0)^2 + (y - y0)^2) / (2 * width^2))"
            ),
            "density": total("terms", axis=0),
            "norm": total("weight"),
            "logs": formula("-2 * log(density / norm)"),
            "stat": total("logs"),
        },
    )


def calibration(scale: float) -> Model:
    """The gains and pedestals of 4000 channels and the drifts of 5000 runs, with Cauchy errors."""
    channels, runs = max(1, int(4000 * scale)), 5000
    return Model(
        {"signal": RNG.normal(100, 5, (channels, runs)), "light": RNG.uniform(90, 110, runs)},
        {
            "gain": RNG.normal(1, 0.02, (channels, 1)),
            "pedestal": RNG.normal(0, 1, (channels, 1)),
            "drift": RNG.normal(0, 0.02, runs),
            "noise": 5.0,
        },
        {
            "pull": formula("(signal - pedestal - gain * light * exp(drift)) / noise"),
            "terms": formula("2 * log(noise * (1 + pull^2))"),
            "stat": total("terms"),
        },
    )


MODELS: list[Callable[[float], Model]] = [
    *(spectrum, angular, dalitz, own_shape, morphing),
    *(resolution, mixture, calibration),
]
