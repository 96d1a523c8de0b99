"""The shapes of general densities against exact values, in their bulk and in their far tails."""

from bisect import bisect_right
from itertools import pairwise
from math import comb

import numpy as np
import pytest
from exact import bell_area, check_density, integral, log_densities, mp, normalised
from numpy.testing import assert_allclose

import knode as kn
from knode import pdf

X = kn.Observable("x", 0, 10)


@pytest.mark.parametrize(
    ("gamma", "delta", "ends", "events"),
    [
        (0.7, 1.3, (-1e6, 1e6), [-1e6, -30, 0.4, 1, 5, 1e6]),
        (-3, 0.2, (0, 10), [0, 1, 10]),
        (0, 8, (-20, 20), [-20, 1.1, 20]),
        (0.7, 4, (100, 110), [100, 110]),
        (0.7, 4, (-110, -100), [-110, -100]),
    ],
)
def test_johnson_su(gamma, delta, ends, events):
    def exact(mu, scale, gamma, delta):
        def normal(x):
            return gamma + delta * mp.asinh((x - mu) / scale)

        norm = bell_area(*map(normal, ends))
        return lambda x: mp.npdf(normal(x)) * delta / mp.hypot(scale, x - mu) / norm

    x, settings = kn.Observable("x", *ends), {"mu": 1, "scale": 0.8, "gamma": gamma, "delta": delta}
    check_density(lambda **p: pdf.johnson_su(x, **p), exact, settings, events)


def bessel_k(order, z):
    """The trapezoidal rule converges geometrically here, and is faster than mpmath's series."""
    step = min(0.2, 0.6 / float(z + abs(order)) ** 0.5)
    growth, power = mp.exp(step), mp.exp(order * step)
    total, t, weight, term = mp.exp(-z) / 2, 1, 1, 1
    while term > 1e-19 * total:
        t, weight = t * growth, weight * power
        term = mp.exp(-z * (t + 1 / t) / 2) * (weight + 1 / weight) / 2
        total += term
    return total * step


def test_the_bessel_function_of_these_tests():
    for order, z in [(-3.1, 1e-4), (0.6, 1.5), (-12.3, 3), (1.2, 300)]:
        assert abs(bessel_k(mp.mpf(order), mp.mpf(z)) / mp.besselk(order, z) - 1) < 1e-15


def hypatia(ends, mean, sigma, lambda_, alpha_left, n_left, alpha_right, n_right, zeta=0, beta=0):
    nu = lambda_ - 0.5
    delta = sigma
    if zeta > 0:
        delta *= mp.sqrt(zeta * bessel_k(lambda_, zeta) / bessel_k(lambda_ + 1, zeta))

    def core(d):
        r = mp.hypot(1, d / delta)
        return mp.exp(beta * d) * r**nu * (bessel_k(nu, zeta * r) if zeta > 0 else r**nu)

    def tail(joint, n):
        """A / (B + d)^n with the core's value and slope, and an antiderivative of it."""
        r = mp.hypot(1, joint / delta)
        by_r = -zeta * bessel_k(nu - 1, zeta * r) / bessel_k(nu, zeta * r) if zeta else 2 * nu / r
        rate, height = -(beta + by_r * joint / (r * delta**2)) / n, core(joint)
        return (
            lambda d: height * (1 + rate * (d - joint)) ** -n,
            lambda d: height * (1 + rate * (d - joint)) ** (1 - n) / (rate * (1 - n)),
        )

    low, high, a, b = ends[0] - mean, ends[1] - mean, -alpha_left * sigma, alpha_right * sigma
    (left, left_area), (right, right_area) = tail(a, n_left), tail(b, n_right)
    norm = left_area(min(a, high)) - left_area(min(a, low))
    norm += right_area(max(b, high)) - right_area(max(b, low))
    if low < b and a < high:
        first, last = mp.asinh(max(a, low) / delta), mp.asinh(min(b, high) / delta)
        edges = mp.linspace(first, last, 3 + int((last - first) / 4))
        norm += integral(lambda u: core(delta * mp.sinh(u)) * delta * mp.cosh(u), *edges)
    return lambda x: (left if x - mean < a else right if x - mean > b else core)(x - mean) / norm


HYPATIA = {"mean": 5, "sigma": 0.5, "lambda_": -2.5}
HYPATIA |= {"alpha_left": 2, "n_left": 1.5, "alpha_right": 3, "n_right": 4}


@pytest.mark.parametrize(
    ("changes", "ends"),
    [
        ({}, (0, 10)),
        ({"beta": 0.4}, (-1e4, 1e4)),
        ({"lambda_": -40, "alpha_left": 0.2, "alpha_right": 0.5, "n_right": 60}, (0, 10)),
        ({"zeta": 1.5, "beta": -0.3}, (-1e3, 1e3)),
        ({"zeta": 1e-4}, (0, 10)),
        ({"zeta": 0.2, "lambda_": 0.5}, (0, 10)),
        ({"zeta": 2, "lambda_": 6, "alpha_right": 9}, (0, 10)),
        ({"zeta": 500, "lambda_": -1, "beta": 0.1}, (0, 10)),
        ({"zeta": 1.5}, (50, 60)),
        ({"zeta": 1.5, "alpha_right": 1e3}, (0, 10)),
    ],
    ids=str,
)
def test_hypatia(changes, ends):
    x = kn.Observable("x", *ends)
    events = [*ends, *(each for each in [3.99, 4.95, 5.01, 6.49] if ends[0] < each)]
    check_density(
        lambda **p: pdf.hypatia(x, **p),
        lambda **p: hypatia(ends, **p),
        HYPATIA | changes,
        events,
        1e-11,
    )


def test_hypatia_with_constant_settings_or_a_parameter_zeta_of_0():
    for zeta, setting in [(0, kn.Parameter("zeta", 0, min=0)), (1.5, 1.5)]:
        check_density(
            lambda setting=setting: pdf.hypatia(X, **HYPATIA, zeta=setting),
            lambda zeta=zeta: hypatia(
                (0, 10), **{k: mp.mpf(v) for k, v in HYPATIA.items()}, zeta=zeta
            ),
            {},
            [0, 5.2, 10],
            1e-11,
        )


@pytest.mark.parametrize("degree", [0, 1, 4, 40])
def test_bernstein(degree):
    x, ranges = kn.Observable("x", 1000, 1010), [(1000, 1003), (1008, 1010)]

    def exact(**p):
        def term(k, x):
            return comb(degree, k) * ((x - 1000) / 10) ** k * ((1010 - x) / 10) ** (degree - k)

        def polynomial(x):
            return sum(c * term(k, x) for k, c in enumerate(p.values()))

        norm = sum(integral(polynomial, *ends) for ends in ranges)
        return lambda x: polynomial(x) / norm

    numbers = np.random.default_rng(degree).uniform(0.01, 1, degree + 1).tolist()
    check_density(
        lambda **p: pdf.bernstein(x, list(p.values())),
        exact,
        {f"c{k}": each for k, each in enumerate(numbers)},
        [1000, 1002.5, 1010],
        ranges={"x": ranges},
    )


DATA = [0.1, 0.5, 1.25, 1.5, 1.75, 2, 2.1, 2.5, 3.5, 4.5]
WEIGHTS = [1, 0.5, 2, 1, 3, 0.25, 1, 1, 0.5, 2]


def kde(data, bandwidth=None, weights=None, adaptive=False, mirror=False):
    data, weights = [mp.mpf(each) for each in data], weights or [1] * len(data)

    def mean(values):
        return mp.fdot(weights, values) / sum(weights)

    if bandwidth is None:
        events = sum(weights) / mean(weights)
        bandwidth = mp.sqrt(mean([(x - mean(data)) ** 2 for x in data])) * mp.root(
            4 / (3 * events), 5
        )

    def estimate(widths):
        kernels = [
            (weight, center, width)
            for x, weight, width in zip(data, weights, widths, strict=True)
            for center in ([x, -x, 20 - x] if mirror else [x])
        ]
        norm = sum(w * bell_area(-c / h, (10 - c) / h) for w, c, h in kernels)
        return lambda x: sum(w * mp.npdf(x, c, h) for w, c, h in kernels) / norm

    pilot = estimate([bandwidth] * len(data))
    if not adaptive:
        return pilot
    logs = [mp.log(pilot(x)) for x in data]
    return estimate([bandwidth * mp.exp((mean(logs) - each) / 2) for each in logs])


@pytest.mark.parametrize(
    ("options", "free"),
    [
        ({}, {"bandwidth": 0.4}),
        ({}, {}),
        ({"weights": WEIGHTS}, {}),
        ({"weights": WEIGHTS, "mirror": True}, {"bandwidth": 0.3}),
        ({"adaptive": True}, {"bandwidth": 0.3}),
        ({"weights": WEIGHTS, "adaptive": True, "mirror": True}, {}),
    ],
)
def test_kde(options, free):
    check_density(
        lambda **p: pdf.kde(X, np.array(DATA), **options, **p),
        lambda **p: kde(DATA, **options, **p),
        free,
        [0, 0.8, 2.03, 4, 7, 10],
        1e-4 if options.get("mirror") else 1e-9,
    )


@pytest.mark.parametrize("bandwidth", [0.1, 0.03, 0.005])
def test_kde_with_a_bandwidth_far_below_the_range(bandwidth):
    data = [2, 2 + 2.5 * bandwidth, 2 + 9 * bandwidth, 8]
    check_density(
        lambda **p: pdf.kde(X, data, **p),
        lambda **p: kde(data, **p),
        {"bandwidth": bandwidth},
        [2 + bandwidth * k for k in [-10, 0, 1, 5.5, 9]],
        1e-6,
    )


def test_an_adaptive_kde_with_an_event_outside_the_range():
    data = [1, 5, 5.2, 13]
    check_density(
        lambda **p: pdf.kde(X, data, **p, adaptive=True),
        lambda **p: kde(data, **p, adaptive=True),
        {"bandwidth": 0.5},
        [0, 5, 10],
        1e-6,
    )


EDGES = [0, 1, 2.5, 3, 4, 6, 7, 10]
CONTENTS = [1, 4, 9, 20, 12, 3, 2]


class Line:
    """The line through a histogram's heights, with an area of 1 in the histogram."""

    def __init__(self, contents, edges):
        self.centers = [mp.mpf(a + b) / 2 for a, b in pairwise(edges)]
        shares = [mp.mpf(each) / sum(contents) for each in contents]
        self.heights = [c / (b - a) for c, (a, b) in zip(shares, pairwise(edges), strict=True)]
        self.mean = mp.fdot(shares, self.centers)
        self.spread = mp.sqrt(mp.fdot(shares, [(c - self.mean) ** 2 for c in self.centers]))

    def move(self, mean, stretch):
        self.centers = [mean + (c - self.mean) * stretch for c in self.centers]
        self.heights = [each / stretch for each in self.heights]
        return self

    def __call__(self, x):
        k = min(max(bisect_right(self.centers, x), 1), len(self.centers) - 1)
        (a, b), (left, right) = self.centers[k - 1 : k + 1], self.heights[k - 1 : k + 1]
        return left + (right - left) * min(max((x - a) / (b - a), 0), 1)

    def area(self):
        places = [0, *(c for c in self.centers if 0 < c < 10), 10]
        return sum((b - a) * (self(a) + self(b)) / 2 for a, b in pairwise(places))


@pytest.mark.parametrize("edges", [EDGES, None])
@pytest.mark.parametrize(("shift", "stretch"), [(0, 1), (0.7, 1.4), (-2.1, 0.3), (30, 1)])
def test_interpolated_template(edges, shift, stretch):
    def exact(shift, stretch, first):
        line = Line([first, *CONTENTS[1:]], edges or mp.linspace(0, 10, 8))
        line.move(line.mean + shift, stretch)
        return lambda x: line(x) / line.area()

    check_density(
        lambda first, **p: pdf.interpolated_template(X, [first, *CONTENTS[1:]], edges, **p),
        exact,
        {"shift": shift, "stretch": stretch, "first": 1.5},
        [0, 1.3, 3.3, 6.1, 10],
    )


@pytest.mark.parametrize(("a", "b"), [(0.3, -0.6), (0, 0), (1.5, -2.5), (-7, 0.1)])
def test_a_template_with_variations(a, b):
    low = [[0.5, 5, 8, 18, 13, 3, 2.5], [1, 3, 9, 22, 11, 3.5, 2]]
    high = [[2, 3.5, 10, 21, 10, 2, 2], [1.2, 5, 8, 19, 14, 3, 1]]

    def change(alpha, down, up):
        if abs(alpha) > 1:
            return abs(alpha) * (up if alpha > 0 else down)
        even = alpha**2 * (15 - 10 * alpha**2 + 3 * alpha**4) / 8
        return (alpha * (up - down) + even * (up + down)) / 2

    def exact(a, b, shift):
        contents = [
            c + sum(change(each, low[i][k] - c, high[i][k] - c) for i, each in enumerate([a, b]))
            for k, c in enumerate(CONTENTS)
        ]
        line = Line([max(each, 0) for each in contents], EDGES)
        line.move(line.mean + shift, 1)
        return lambda x: line(x) / line.area()

    def model(a, b, shift):
        return pdf.interpolated_template(
            X, CONTENTS, EDGES, shift, alpha=[a, b], low=low, high=high
        )

    check_density(model, exact, {"a": a, "b": b, "shift": 0.1}, [1.3, 3.3, 10])


@pytest.mark.parametrize("at", [1.2, 2, 3.5, 4.9])
def test_moment_morph(at):
    points = [1, 2, 4, 5]
    rows = [CONTENTS, [1, 1, 2, 9, 30, 9, 4], [3, 2, 1, 2, 8, 9, 7], [1, 1, 1, 1, 2, 20, 9]]

    def exact(at):
        k = bisect_right(points, at)
        share = (at - points[k - 1]) / (points[k] - points[k - 1])
        a, b = Line(rows[k - 1], EDGES), Line(rows[k], EDGES)
        mean, spread = a.mean + share * (b.mean - a.mean), a.spread + share * (b.spread - a.spread)
        a.move(mean, spread / a.spread), b.move(mean, spread / b.spread)
        norm = (1 - share) * a.area() + share * b.area()
        return lambda x: ((1 - share) * a(x) + share * b(x)) / norm

    check_density(
        lambda at: pdf.moment_morph(X, rows, points, at, EDGES),
        exact,
        {"at": at},
        [0, 3.3, 6.1, 10],
    )


def test_an_acceptance_map():
    y, q = kn.Observable("y", -1, 1), kn.Category("q", [-1, 1])
    contents = np.random.default_rng(2).uniform(0.1, 1, (5, 4, 2))

    def model(mean, sigma, slope):
        shapes = pdf.gauss(X, mean, sigma) * pdf.exponential(y, slope) * pdf.flat(q)
        return shapes * pdf.acceptance([X, y, q], contents=contents)

    def exact(mean, sigma, slope):
        across = [bell_area((a - mean) / sigma, (a + 2 - mean) / sigma) for a in range(0, 10, 2)]
        along = np.diff([mp.exp(slope * k / 2) / slope for k in range(-2, 3)])
        norm = (np.outer(across, along)[..., None] * contents).sum()

        def density(x, y, q):
            cell = float(contents[min(int(x / 2), 4), min(int(2 * y + 2), 3), int(q > 0)])
            return mp.npdf(x, mean, sigma) * mp.exp(slope * y) * cell / norm

        return density

    rows = [(0, -1, -1), (4, 0, 1), (3.9, 0.4, -1), (10, 1, 1)]
    events = [dict(zip("xyq", row, strict=True)) for row in rows]
    check_density(model, exact, {"mean": 4.2, "sigma": 0.7, "slope": -1.3}, events, 1e-10)


@pytest.mark.parametrize("sigma", [2, 0.01])
def test_a_peak_under_a_polyline(sigma):
    def exact(mean, sigma, height):
        def density(x):
            return mp.npdf(x, mean, sigma) * (1 + (height - 1) * min(max((x - 1) / 4, 0), 1))

        edges = [0, 1, 5, 10] if sigma > 1 else [mean - 9 * sigma, mean, 5, mean + 9 * sigma]
        return normalised(density, *edges)

    check_density(
        lambda mean, sigma, height: (
            pdf.gauss(X, mean, sigma) * pdf.acceptance(X, knots=[1, 5], values=[1, height])
        ),
        exact,
        {"mean": 4.99, "sigma": sigma, "height": 0.3},
        [4.7, 4.99, 5.02],
        1e-9,
    )


PLAIN = [
    ("gauss", [4, 0.3]),
    ("gauss", [-20, 1]),
    ("bifurcated_gauss", [4, 0.2, 0.9]),
    ("crystal_ball", [4, 0.3, 1.2, 2.5]),
    ("crystal_ball", [4, 0.3, -0.7, 1]),
    ("double_crystal_ball", [4, 0.01, 1.2, 0.5, 2, 30]),
    ("breit_wigner", [4, 0.001]),
    ("voigt", [4, 0.5, 0.3]),
    ("voigt", [4, 0.001, 0.01]),
    ("exponential", [-30]),
    ("exponential", [0]),
    ("exponential", [1e-4]),
    ("argus", [10.5, -4]),
    ("argus", [9.95, 20]),
    ("polynomial", [0.3, -0.02, 0.004]),
    ("chebyshev", [0.3, -0.2, 0.1, 0.05]),
    ("template", [1, 4, 2, 3]),
]


@pytest.mark.parametrize(("name", "numbers"), PLAIN, ids=str)
def test_a_plain_shape_is_the_same_in_a_general_density(name, numbers):
    c = kn.Observable("c", 0, 2, conditional=True)
    first, *rest = (kn.Parameter(f"p{k}", each) for k, each in enumerate(numbers))

    def shape(*settings):
        is_list = name in ("polynomial", "chebyshev", "template")
        return getattr(pdf, name)(X, *([list(settings)] if is_list else settings))

    if name == "template":  # Its contents cannot depend on an observable.
        general = shape(first, *rest) * pdf.acceptance(1 + (c - 1) * X)
    else:
        general = shape(first * c, *rest)
    events = [{"x": x, "c": 1} for x in [0.01, 4.02, 9.9]]
    for options in [{}, {"ranges": {"x": [(0, 1), (4.01, 9.92)]}}]:
        expected = log_densities(shape(first, *rest), events, **options)
        found = log_densities(general, events, **options)
        assert_allclose(found[0], expected[0], rtol=1e-13, atol=1e-9)
        for a, b in zip(found[1], expected[1], strict=True):
            assert a == pytest.approx(b, rel=1e-7, abs=1e-7)


def smeared(**options):
    return pdf.convolution(pdf.gauss(X, 5, 1), pdf.gauss(X, 0, options.pop("sigma", 1)), **options)


def accepted(**settings):
    return pdf.flat(X) * pdf.acceptance(X, **settings)


BAD = [
    (lambda: pdf.johnson_su(X, 5, -1, 0, 1), "the scale and delta must be positive"),
    (lambda: pdf.johnson_su(X, 5, 1, 0, 0), "the scale and delta must be positive"),
    (lambda: pdf.johnson_su(X, X, 1, 0, 1), "'mu'.* cannot depend on the shape's own observable"),
    (lambda: pdf.johnson_su(X, [4, 5], 1, 0, 1), "'mu'.* one number"),
    (lambda: pdf.hypatia(X, **HYPATIA, zeta=-1), "zeta positive or else 0"),
    (lambda: pdf.hypatia(X, **HYPATIA | {"lambda_": 1}), "0 with a negative lambda"),
    (lambda: pdf.hypatia(X, **HYPATIA | {"sigma": 0}), "sigma, the alphas and the ns must be"),
    (lambda: pdf.hypatia(X, **HYPATIA, beta=9), "beta so small that both tails fall"),
    (lambda: pdf.bernstein(X, []), "at least one coefficient"),
    (lambda: pdf.bernstein(X, [1] * 42), "degree can be at most 40"),
    (lambda: pdf.bernstein(X, [1, -1.5, 1]), "negative|not positive"),
    (lambda: pdf.kde(X, []), "'data' is empty"),
    (lambda: pdf.kde(X, DATA, -1), "the bandwidth must be positive"),
    (lambda: pdf.kde(X, DATA, 0), "the bandwidth must be positive"),
    (lambda: pdf.kde(X, [5, 5]), "the bandwidth must be positive"),
    (lambda: pdf.kde(X, DATA, weights=[1, 2]), "10 events in 'data' but 2 weights"),
    (lambda: pdf.kde(X, [2, np.nan], 1), "'data'"),
    (lambda: pdf.interpolated_template(X, [1]), "at least two bins"),
    (lambda: pdf.interpolated_template(X, [1, 2], [0, 1]), "2 bins need 3 edges, not 2"),
    (lambda: pdf.interpolated_template(X, [1, 2], [0, 6, 5]), "the edges must increase"),
    (lambda: pdf.interpolated_template(X, [3, -1]), "no content be negative"),
    (lambda: pdf.interpolated_template(X, [0, 0]), "content"),
    (lambda: pdf.interpolated_template(X, [1, 2], stretch=0), "the stretch be positive"),
    (lambda: pdf.interpolated_template(X, [1, 2], alpha=1), "'low' is missing"),
    (lambda: pdf.interpolated_template(X, [1, 2], alpha=1, low=[1], high=[1]), "needs 2 contents"),
    (lambda: pdf.moment_morph(X, [[1, 2], [2, 1]], [1, 0], 0.5), "2 to 20 rising numbers"),
    (lambda: pdf.moment_morph(X, [[1, 2], [2, 1]], [0, 1], 2), "between the first and the last"),
    (lambda: pdf.moment_morph(X, np.ones((3, 4)), [0, 1], 0.5), "'contents' needs 2 rows, not 3"),
    (lambda: smeared(true_range=(3, 1)), "'true_range' must be .* finite and rising"),
    (lambda: smeared(sigma=-1), "in the resolution, sigma must be positive"),
    (lambda: pdf.convolution(3 * pdf.flat(X), pdf.flat(X)), "without yields"),
    (lambda: accepted(knots=[2, 1], values=[1, 1]), "'knots' must be 2 to 32 rising numbers"),
    (lambda: accepted(knots=[1, 2]), "either 'values' or 'coefficients'"),
    (lambda: accepted(knots=[1, 2], values=[1, 1], degree=2), "'degree' must be 0, 1 or 3"),
    (lambda: accepted(knots=[1, 2], values=[1, 1], degree=0), "2 knots need 1 value"),
    (lambda: accepted(knots=[1, 2, 3], coefficients=[1, 2, 3]), "each of the 2 pieces"),
    (lambda: accepted(knots=[1, 2], contents=[1, 2]), "exactly one of"),
    (lambda: accepted(contents=np.ones((2, 2))), "an axis for each observable"),
]


@pytest.mark.parametrize(("model", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_settings(model, message):
    with pytest.raises(kn.Error, match=message):
        float(kn.unbinned_nll(model(), {"x": [5.0]}))


def test_an_unknown_shape_gets_a_suggestion():
    with pytest.raises(AttributeError, match="no shape 'gaussian'; did you mean 'gauss'"):
        pdf.gaussian(X, 5, 1)
