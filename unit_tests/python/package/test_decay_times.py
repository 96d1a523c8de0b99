"""The shape `decay` against closed forms, which one test here checks by direct integration."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from exact import bell_area, check_density, integral, mp

import knode as kn
from knode import pdf


@cache
def smeared(u, rate, sigma):
    """exp(-rate t) for t > 0, convolved with a Gaussian."""
    if sigma == 0:
        return mp.exp(-rate * u) if u >= 0 else 0
    edge = mp.erfc((rate * sigma - u / sigma) / mp.sqrt(2))
    return mp.exp(rate * (rate * sigma**2 / 2 - u)) * edge / 2


def moments(a, b, rate, sigma, count):
    """The integrals of u^n smeared(u) from a to b."""
    if sigma == 0:
        bell = [int(a < 0 <= b)] + [0] * count
    else:
        left, right = (sigma * mp.npdf(end / sigma) for end in (a, b))
        bell = [bell_area(a / sigma, b / sigma), left - right]
        for n in range(2, count):
            bell.append(
                (n - 1) * sigma**2 * bell[n - 2] + a ** (n - 1) * left - b ** (n - 1) * right
            )
    found = [0]
    for n in range(count):
        ends = b**n * smeared(b, rate, sigma) - a**n * smeared(a, rate, sigma)
        found.append((bell[n] + n * found[-1] - ends) / rate)
    return found[1:]


class Decay:
    """The rate before it is normalised. It takes the settings of `pdf.decay`."""

    def __init__(self, lifetime, delta_m=0, delta_gamma=0, cosh=1, sinh=0, cos=0, sin=0, **rest):
        gamma, half = 1 / mp.mpf(lifetime), mp.mpf(delta_gamma) / 2
        sigmas, biases = np.broadcast_arrays(
            np.atleast_1d(rest.get("sigma", 0)), rest.get("bias", 0)
        )
        weights = list(rest.get("weights", []))
        weights += [1 - sum(weights)] * (len(sigmas) - len(weights))
        self.terms = [
            (weight * factor, rate, mp.mpf(sigma), mp.mpf(bias), side)
            for weight, sigma, bias in zip(weights, sigmas.tolist(), biases.tolist(), strict=True)
            for side in ([1, -1] if rest.get("two_sided") else [1])
            for factor, rate in [
                (mp.mpf(cosh + side * sinh) / 2, gamma - half),
                (mp.mpf(cosh - side * sinh) / 2, gamma + half),
                (mp.mpc(cos, -side * sin), mp.mpc(gamma, -delta_m)),
            ]
            if factor != 0
        ]

    def __call__(self, t):
        return sum(
            mp.re(factor * smeared(side * (t - bias), rate, sigma))
            for factor, rate, sigma, bias, side in self.terms
        )

    def area(self, a, b, coefficients=(1,), origin=0):
        """Its integral with a polynomial in t - origin."""
        total = 0
        for factor, rate, sigma, bias, side in self.terms:
            ends = sorted([side * (a - bias), side * (b - bias)])
            powers = moments(*ends, rate, sigma, len(coefficients))
            total += factor * sum(
                c * mp.binomial(n, k) * (bias - origin) ** (n - k) * side**k * powers[k]
                for n, c in enumerate(coefficients)
                for k in range(n + 1)
            )
        return mp.re(total)

    def on(self, *ranges):
        norm = sum(self.area(a, b) for a, b in ranges)
        return lambda t: self(t) / norm

    def accepted(self, knots, pieces, *ranges):
        """The density under polynomial pieces, which go on as constants beyond the outer knots."""
        last = sum(c * (mp.mpf(knots[-1]) - knots[-2]) ** n for n, c in enumerate(pieces[-1]))
        parts = [(-np.inf, knots[0], pieces[0][:1], 0), (knots[-1], np.inf, [last], 0)]
        parts += [(a, b, p, a) for (a, b), p in zip(pairwise(knots), pieces, strict=True)]
        norm = sum(
            self.area(max(a, low), min(b, high), piece, origin)
            for a, b, piece, origin in parts
            for low, high in ranges
            if max(a, low) < min(b, high)
        )
        return lambda t: next(
            self(t) * sum(c * (t - origin) ** n for n, c in enumerate(piece)) / norm
            for a, b, piece, origin in parts
            if a <= t < b
        )


SIMPLE = {"lifetime": 1.5, "sigma": 0.3, "bias": 0.05}
RATE = {"lifetime": 1.5, "delta_m": 2.1, "delta_gamma": 0.3}
RATE |= {"cosh": 1.1, "sinh": -0.4, "cos": 0.5, "sin": -0.3}
FULL = RATE | SIMPLE


def test_the_closed_forms_against_direct_integration():
    exact = Decay(**FULL, two_sided=True)

    def integrand(t):
        even = 1.1 * mp.cosh(0.3 * t / 2) + 0.5 * mp.cos(2.1 * t)
        odd = -0.4 * mp.sinh(0.3 * t / 2) - 0.3 * mp.sin(2.1 * t)
        return mp.exp(-abs(t) / 1.5) * (even + odd) * mp.npdf(0.25, t + 0.05, 0.3)

    assert mp.almosteq(exact(mp.mpf(0.25)), integral(integrand, -3, -1, 0, 1, 3.5), 1e-15)
    direct = integral(lambda t: exact(t) * (1 + 2 * t - t**2 + 3 * t**3), -0.25, 0.5)
    assert mp.almosteq(exact.area(-0.25, 0.5, [1, 2, -1, 3]), direct, 1e-20)


CASES = {
    "simple": (SIMPLE, (-10, 900), [-10, -3, -0.2, 0.05, 0.11, 2, 40, 900]),
    "all terms": (FULL, (-6, 200), [-6, -1, 0, 0.3, 5, 200]),
    "no resolution": (RATE, (-1, 60), [0, 0.4, 60]),
    "a bias alone": ({"lifetime": 1.5, "bias": 0.2}, (0, 10), [0.21, 10]),
    "fast oscillation": (FULL | {"delta_m": 17.76, "sigma": 0.045}, (-1, 15), [-1, 0, 0.2, 14]),
    "washed out": (FULL | {"delta_m": 500}, (-2, 15), [-2, 0, 7]),
    "tiny sigma": (FULL | {"sigma": 1e-6, "bias": 0}, (-1, 15), [-2e-5, 0, 1e-6, 3]),
    "tiny lifetime": (SIMPLE | {"lifetime": 1e-3}, (-3, 3), [-3, 0, 0.4, 3]),
    "equal widths": (FULL | {"delta_gamma": 0, "delta_m": 0}, (-2, 15), [-1, 0.4, 12]),
    "long lifetime": (SIMPLE | {"lifetime": 1e3}, (-1, 5), [-1, 0, 5]),
    "far right": (FULL, (300, 310), [300, 304, 310]),
    "far left": (FULL, (-7, -6), [-7, -6.1, -6]),
}


@pytest.mark.parametrize("case", CASES)
def test_one_gaussian(case):
    settings, ends, events = CASES[case]
    x = kn.Observable("x", *ends)
    check_density(
        lambda **p: pdf.decay(x, **p), lambda **p: Decay(**p).on(ends), settings, events, 1e-11
    )


@pytest.mark.parametrize("settings", [FULL, RATE], ids=["smeared", "perfect"])
@pytest.mark.parametrize("ends", [(-40, 30), (-210, -200), (0, 5), (-5, 0)])
def test_two_sided(settings, ends):
    x = kn.Observable("x", *ends)
    check_density(
        lambda **p: pdf.decay(x, **p, two_sided=True),
        lambda **p: Decay(**p, two_sided=True).on(ends),
        settings,
        [ends[0], 0.43 * ends[0] + 0.57 * ends[1], ends[1]],
    )


@pytest.mark.parametrize("last", [[], [0.4]], ids=["fractions", "weights"])
def test_several_gaussians(last):
    def settings(core, tail, bias, share, **rest):
        resolution = {"sigma": [core, tail, 3], "bias": [bias, -0.1, 0]}
        return rest | resolution | {"weights": [share, 0.25, *last]}

    x = kn.Observable("x", -30, 30)
    check_density(
        lambda **p: pdf.decay(x, **settings(**p)),
        lambda **p: Decay(**settings(**p)).on((-30, 30)),
        RATE | {"core": 0.1, "tail": 0.5, "bias": 0.02, "share": 0.7},
        [-30, -0.1, 1, 30],
    )


def test_sub_ranges():
    x, ranges = kn.Observable("x", -3, 50), [(-2, -1), (0, 0.5), (40, 45)]
    check_density(
        lambda **p: pdf.decay(x, **p),
        lambda **p: Decay(**p).on(*ranges),
        FULL,
        [-1.5, 0.2, 44],
        ranges={"x": ranges},
    )


KNOTS = [-0.5, 0.25, 1, 3, 8]


def spline_pieces(y):
    """The natural cubic spline, from the dense system for its second derivatives."""
    h = [mp.mpf(b - a) for a, b in pairwise(KNOTS)]
    slopes = [(b - a) / step for (a, b), step in zip(pairwise(y), h, strict=True)]
    matrix, right = mp.eye(len(y)), mp.zeros(len(y), 1)
    for k in range(1, len(h)):
        matrix[k, k - 1], matrix[k, k], matrix[k, k + 1] = h[k - 1], 2 * (h[k - 1] + h[k]), h[k]
        right[k] = 6 * (slopes[k] - slopes[k - 1])
    m = mp.lu_solve(matrix, right)
    return [
        [y[k], slopes[k] - d * (2 * m[k] + m[k + 1]) / 6, m[k] / 2, (m[k + 1] - m[k]) / (6 * d)]
        for k, d in enumerate(h)
    ]


def acceptance(kind, height):
    """The settings of an acceptance on KNOTS, and a function that gives its pieces."""
    y = [0.25, height, 0.875, 1, 0.75]
    if kind == "steps":
        return {"values": y[:-1], "degree": 0}, lambda: [[each] for each in y[:-1]]
    if kind == "spline":
        return {"values": y, "degree": 3}, lambda: spline_pieces(y)
    if kind == "coefficients":
        rows = [[y[k], 0.1, -0.02 * k, 0.01, 0.001 * height] for k in range(4)]
        return {"coefficients": rows}, lambda: rows
    return {"values": y}, lambda: [
        [y[k], mp.mpf(y[k + 1] - y[k]) / (KNOTS[k + 1] - KNOTS[k])] for k in range(4)
    ]


@pytest.mark.parametrize(
    ("kind", "settings", "two_sided", "ranges"),
    [
        ("polyline", FULL, False, [(-2, 12)]),
        ("steps", FULL, False, [(-2, 12)]),
        ("spline", FULL, False, [(-2, 12)]),
        ("coefficients", FULL, False, [(-2, 12)]),
        ("spline", RATE, False, [(0, 8)]),
        ("spline", RATE, True, [(-2, 12)]),
        ("spline", FULL, True, [(0.25, 3)]),
        ("spline", SIMPLE, False, [(-0.4, 0.1), (1, 2), (9, 12)]),
        ("spline", SIMPLE | {"lifetime": 0.1, "sigma": 0.02}, False, [(5, 12)]),
        ("spline", SIMPLE | {"lifetime": 50}, False, [(-2, 12)]),
        ("polyline", SIMPLE | {"sigma": 0.03}, False, [(-0.6, -0.4)]),
    ],
)
def test_piecewise_acceptances(kind, settings, two_sided, ranges):
    x = kn.Observable("x", -2, 12)

    def model(height, **p):
        efficiency = pdf.acceptance(x, knots=KNOTS, **acceptance(kind, height)[0])
        return pdf.decay(x, **p, two_sided=two_sided) * efficiency

    def exact(height, **p):
        pieces = acceptance(kind, height)[1]()
        return Decay(**p, two_sided=two_sided).accepted(KNOTS, pieces, *ranges)

    (a, b), end = ranges[0], ranges[-1][1]
    events = [a, 0.8 * a + 0.2 * b, end - 0.01]
    # With a cubic, rounding errors grow as the fourth power of the lifetime.
    tolerance = 1e-9 if settings["lifetime"] > 10 else 1e-11
    check_density(model, exact, settings | {"height": 0.6}, events, tolerance, ranges={"x": ranges})


@pytest.mark.parametrize("case", ["simple", "all terms", "no resolution", "fast oscillation"])
def test_a_formula_as_the_acceptance(case):
    x = kn.Observable("x", -1, 15)
    check_density(
        lambda a, **p: pdf.decay(x, **p) * pdf.acceptance(1 + a * (x + 1) + 0.01 * (x + 1) ** 3),
        lambda a, **p: Decay(**p).accepted([-1, 15], [[1, a, 0, 0.01]], (-1, 15)),
        CASES[case][0] | {"a": 0.3},
        [0.1, 14],
        1e-8,
    )


@pytest.mark.parametrize("kind", [None, "polyline", "spline", "formula"])
def test_tags_and_an_error_for_each_event(kind):
    x, q = kn.Observable("x", -2, 12), kn.Category("q", [-1, 1])
    error = kn.Observable("error", 0, 10, conditional=True)

    def model(scale, cos, height, **p):
        rate = pdf.decay([x, q], **p, cos=q * cos, sigma=scale * error)
        if kind in (None, "formula"):
            return rate * pdf.acceptance(1 + height * (x + 2) ** 2 if kind else height + 0 * q)
        return rate * pdf.acceptance(x, knots=KNOTS, **acceptance(kind, height)[0])

    def exact(scale, cos, height, **p):
        if kind in (None, "formula"):
            pieces = [-2, 12], [[1, 0, height if kind else 0]]
        else:
            pieces = KNOTS, acceptance(kind, height)[1]()

        def density(t, tag, sigma):
            # The oscillation cancels in the sum over the tags.
            untagged = Decay(**p, sigma=scale * sigma)
            share = Decay(**p, cos=tag * cos, sigma=scale * sigma)(t) / (2 * untagged(t))
            return share * untagged.accepted(*pieces, (-2, 12))(t)

        return density

    rows = [(-2, 1, 0.1), (0.01, -1, 0.004), (0.6, -1, 0.4), (11, 1, 5)]
    check_density(
        model,
        exact,
        {"lifetime": 1.5, "delta_m": 0.5, "bias": 0.02, "scale": 1.2, "cos": 0.6, "height": 0.6},
        [dict(zip(["x", "q", "error"], row, strict=True)) for row in rows],
        1e-8 if kind == "formula" else 1e-11,
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cos": 0.5}, "'cos' and 'sin' need 'delta_m'"),
        ({"sinh": 0.5}, "'sinh' needs 'delta_gamma'"),
        ({"sigma": [0.1] * 9}, "'sigma' needs 1 to 8 widths"),
        ({"sigma": [0.1, 0.2]}, "'weights' is missing"),
        ({"sigma": [0.1, 0.2], "weights": [1, 2, 3]}, "1 fractions or 2 weights, not 3"),
        ({"sigma": 0.1, "bias": [0, 1]}, "'bias' needs one number, or one for each sigma"),
        ({"sigma": -0.1}, "each sigma must be positive"),
        ({"lifetime": -1}, "the lifetime and each sigma must be positive"),
        ({"lifetime": 0}, "the lifetime and each sigma must be positive"),
        ({"delta_gamma": 3}, "less than 2 / lifetime"),
        ({"delta_m": 3, "cos": 2}, "negative|not positive"),
        ({"sigmas": 0.1}, "did you mean 'sigma'"),
    ],
)
def test_bad_settings(settings, message):
    x = kn.Observable("x", 0, 10)
    with pytest.raises(kn.Error, match=message):
        float(kn.unbinned_nll(pdf.decay(x, **{"lifetime": 1.5} | settings), {"x": [1.0]}))
