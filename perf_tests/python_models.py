"""Five models of user_models.py, written with Python's operators.

Each function takes that model's inputs as NumPy arrays, and its Parameters, by their names.
"""

from math import pi
from typing import Any

import knode as kn
from knode import cos, exp, log, sin, sqrt


def spectrum(
    energy: Any, baseline: Any, flux: Any, smear: Any, data: Any, **p: kn.Parameter
) -> kn.Cost:
    survival = 1 - p["amplitude"] * sin(1.267 * p["dm2"] * baseline / energy) ** 2
    rate = (survival * p["power"] / baseline**2 * flux).sum(1)
    seen = rate.reshape(8, 240, 5).sum(2) @ smear
    return kn.poisson(p["efficiency"] * seen, data, form="ratio")


def angular(k: Any, l: Any, p: Any, **s: kn.Parameter) -> kn.Cost:  # noqa: E741
    k, l, p = map(kn.asarray, (k, l, p))  # noqa: E741
    density = (
        0.75 * (1 - s["fl"]) * sin(k) ** 2
        + s["fl"] * cos(k) ** 2
        + 0.25 * (1 - s["fl"]) * sin(k) ** 2 * cos(2 * l)
        - s["fl"] * cos(k) ** 2 * cos(2 * l)
        + s["s3"] * sin(k) ** 2 * sin(l) ** 2 * cos(2 * p)
        + s["s4"] * sin(2 * k) * sin(2 * l) * cos(p)
        + s["s5"] * sin(2 * k) * sin(l) * cos(p)
        + 4 / 3 * s["afb"] * sin(k) ** 2 * cos(l)
        + s["s7"] * sin(2 * k) * sin(l) * sin(p)
        + s["s8"] * sin(2 * k) * sin(2 * l) * sin(p)
        + s["s9"] * sin(k) ** 2 * sin(l) ** 2 * sin(2 * p)
    )
    return kn.Cost((-2 * log(9 / (32 * pi) * density)).sum())


def dalitz(**known: Any) -> kn.Cost:
    def rate(sample: str) -> Any:
        real = imaginary = 0
        for j in range(3):
            m, g, a, f = (known[f"{key}{j}"] for key in "mgaf")
            pole = m**2 - known[f"s{j}{sample}"]
            below = pole**2 + (m * g) ** 2
            real += a * (cos(f) * pole - sin(f) * m * g) / below
            imaginary += a * (sin(f) * pole + cos(f) * m * g) / below
        return real**2 + imaginary**2

    events = rate("d")
    return kn.Cost(-2 * log(events).sum() + 2 * events.size * log(rate("m").mean()))


def own_shape(x: Any, u: Any, w: Any, **p: kn.Parameter) -> kn.Cost:
    observable = kn.Observable("x", -1, 1)
    z = (observable - p["mean"]) / p["width"]
    root = sqrt(1 + z**2)
    peak = kn.pdf.formula(
        observable, exp(-0.5 * (p["skew"] + p["tail"] * log(z + root)) ** 2) / root
    )
    model = p["n_peak"] * peak + p["n_flat"] * kn.pdf.exponential(observable, p["slope"])
    return kn.unbinned_nll(model, x)


def morphing(
    up: Any, down: Any, nominal: Any, data: Any, theta: kn.Parameter, strength: kn.Parameter
) -> kn.Cost:
    up, down = kn.asarray(up), kn.asarray(down)
    inner = theta**2 * (15 + theta**2 * (3 * theta**2 - 10)) / 8
    shifts = theta * (up - down) / 2 + (up + down) / 2 * kn.where(abs(theta) > 1, abs(theta), inner)
    return kn.poisson((strength * nominal * exp(shifts.sum(0))).sum(0), data, form="ratio")
