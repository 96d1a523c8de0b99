"""Numerical convolutions against exact values, in their bulk and in their far tails."""

from itertools import pairwise

import numpy as np
import pytest
from exact import bell_area, check_density, integral, mp

import knode as kn
from knode import pdf

#: The relative error of a numerical convolution, as docs/convolutions.md states it.
CONVOLVED = 5e-6
X = kn.Observable("x", 0, 10)
EDGES = [0, 1, 2.5, 3, 4, 6, 7, 10]
CONTENTS = [1, 4, 9, 20, 12, 3, 2]


def gauss(mean, sigma, low=0, high=10):
    norm = bell_area((low - mean) / sigma, (high - mean) / sigma)
    return lambda x: mp.npdf(x, mean, sigma) / norm


@pytest.mark.parametrize(
    ("width", "sigma", "distances"),
    [
        (0.4, 0.3, [0, 1.3, -4, 9]),
        (0.1, 0.15, [0.2, -3, 10, -25]),
        (1, 0.002, [0, -2, 4.5]),
        (0.002, 1, [0, -2, 4.5]),
        (0.004, 0.003, [0, 1, -3, 6]),
    ],
)
def test_a_gaussian_convolved_with_a_gaussian(width, sigma, distances):
    check_density(
        lambda mean, width, bias, sigma: pdf.convolution(
            pdf.gauss(X, mean, width), pdf.gauss(X, bias, sigma)
        ),
        lambda mean, width, bias, sigma: gauss(mean + bias, mp.hypot(width, sigma)),
        {"mean": 4.9, "width": width, "bias": 0.1, "sigma": sigma},
        [5 + k * float(np.hypot(width, sigma)) for k in distances],
        CONVOLVED,
    )


@pytest.mark.parametrize(("width", "sigma"), [(1, 0.5), (0.001, 0.3), (2, 0.01), (0.01, 0.01)])
def test_a_breit_wigner_convolved_with_a_gaussian(width, sigma):
    def exact(mean, width, sigma):
        def inside(z):
            return sum(mp.atan(2 * d / width) for d in [10 - mean - sigma * z, mean + sigma * z])

        def voigt(x):
            z = mp.mpc(x - mean, width / 2) / (sigma * mp.sqrt(2))
            return mp.re(mp.exp(-z * z) * mp.erfc(-1j * z)) * mp.npdf(0, 0, sigma)

        norm = integral(lambda z: mp.npdf(z) * inside(z), -8, 0, 8) / mp.pi
        return lambda x: voigt(x) / norm

    check_density(
        lambda mean, width, sigma: pdf.convolution(
            pdf.breit_wigner(X, mean, width), pdf.gauss(X, 0, sigma)
        ),
        exact,
        {"mean": 4.5, "width": width, "sigma": sigma},
        [0, 4.5, 4.5 + sigma, 4.5 - 4.5 * sigma, 10],
        CONVOLVED,
    )


@pytest.mark.parametrize("sigma", [0.3, 0.03])
def test_an_exponential_with_a_threshold_does_not_wrap_around(sigma):
    def exact(slope, sigma):
        def smeared(x):
            u = x - 2
            return mp.exp(slope * u + (slope * sigma) ** 2 / 2) * mp.ncdf(u / sigma + slope * sigma)

        norm = (smeared(10) - smeared(0) - bell_area(-2 / sigma, 8 / sigma)) / slope
        return lambda x: smeared(x) / norm

    check_density(
        lambda slope, sigma: pdf.convolution(
            pdf.exponential(X, slope), pdf.gauss(X, 0, sigma), true_range=(2, 30)
        ),
        exact,
        {"slope": -0.5, "sigma": sigma},
        [2 - 6.5 * sigma, 2 - sigma, 2, 2 + 2 * sigma, 10],
        CONVOLVED,
    )


@pytest.mark.parametrize(
    ("kind", "free"), [("template", {}), ("formula", {}), ("formula", {"half": 0.7})]
)
def test_a_box_convolved_with_a_box(kind, free):
    def model(half=0.7):
        if kind == "formula":
            box = pdf.formula(X, abs(X) < half)
        else:
            box = pdf.template(X, [1], [-half, half])
        return pdf.convolution(pdf.flat(X), box, true_range=(3, 7))

    check_density(
        model,
        lambda half=0.7: lambda x: (min(x + half, 7) - max(x - half, 3)) / (8 * half),
        free,
        [2.35, 3, 3.69, 5, 7.5],
        CONVOLVED,
    )


@pytest.mark.parametrize(("sigma", "true_range"), [(0.3, None), (0.3, (0, 10)), (0.03, (0, 10))])
def test_argus_convolved_with_a_gaussian(sigma, true_range):
    def exact(endpoint, slope, sigma):
        def smear(response, low, high):
            # With the true value endpoint cos(angle), the integrand has no root at the endpoint.
            def integrand(angle):
                u, cosine = mp.sin(angle) ** 2, mp.cos(angle)
                return cosine * u * mp.exp(slope * u) * response(endpoint * cosine)

            angles = [mp.acos(min(max(end / endpoint, 0), 1)) for end in (high, low)]
            return integral(integrand, *mp.linspace(*angles, 4))

        norm = smear(lambda m: 1, 0, 10) - smear(lambda m: mp.ncdf(-m / sigma), 0, 8 * sigma)
        return lambda x: smear(lambda m: mp.npdf(x, m, sigma), x - 10 * sigma, x + 8 * sigma) / norm

    check_density(
        lambda endpoint, slope, sigma: pdf.convolution(
            pdf.argus(X, endpoint, slope), pdf.gauss(X, 0, sigma), true_range=true_range
        ),
        exact,
        {"endpoint": 7, "slope": -3, "sigma": sigma},
        [0, 3, 7 - sigma, 7 + 5 * sigma],
        CONVOLVED,
    )


@pytest.mark.parametrize("width", [0.5, 0.02])
def test_a_gaussian_convolved_with_a_crystal_ball(width):
    def exact(mean, sigma, alpha):
        def smear(response, *edges):
            def integrand(z):
                tail = mp.exp(-(alpha**2) / 2) * (1 - alpha * (z + alpha) / 3) ** -3
                return response(mean + sigma * z) * (tail if z < -alpha else mp.exp(-z * z / 2))

            return integral(integrand, *sorted([*edges, min(max(-alpha, edges[0]), edges[-1])]))

        def around(x):
            return [(x - mean + k * width) / sigma for k in (-8, -3, 3, 8)]

        def value(x):
            return smear(lambda center: mp.npdf(x, center, width), *around(x))

        edges = sorted([*around(0), -8, -4, 0, 3, 8])
        norm = smear(lambda center: bell_area(-center / width, (10 - center) / width), *edges)
        return lambda x: value(x) / norm

    check_density(
        lambda mean, sigma, alpha: pdf.convolution(
            pdf.gauss(X, mean, width), pdf.crystal_ball(X, 0, sigma, alpha, 3)
        ),
        exact,
        {"mean": 6, "sigma": 0.3, "alpha": 1.2},
        [0, 5.65, 6, 7],
        CONVOLVED,
    )


@pytest.mark.parametrize("kind", ["kde", "convolution"])
def test_a_tabulated_shape_is_convolved_beyond_the_range(kind):
    def model(width, sigma):
        truth = pdf.convolution(pdf.gauss(X, 1, 0.6 * width), pdf.gauss(X, 0, 0.8 * width))
        truth = pdf.kde(X, [1], width) if kind == "kde" else truth
        return pdf.convolution(truth, pdf.gauss(X, 0, sigma))

    check_density(
        model,
        lambda width, sigma: gauss(1, mp.hypot(width, sigma)),
        {"width": 0.5, "sigma": 0.4},
        [0.1, 3],
        CONVOLVED,
    )


def test_a_mixture_convolved_with_a_mixture():
    def model(f, g, mean, sigma):
        truth = pdf.mixture([pdf.gauss(X, mean, 0.05), pdf.gauss(X, 6, 0.3)], [f])
        resolution = pdf.mixture([pdf.gauss(X, 0, sigma), pdf.gauss(X, -0.2, 0.5)], [g])
        return pdf.convolution(truth, resolution)

    def exact(f, g, mean, sigma):
        terms = [
            (a * b, center + bias, mp.hypot(width, spread))
            for a, center, width in [(f, mean, 0.05), (1 - f, 6, 0.3)]
            for b, bias, spread in [(g, 0, sigma), (1 - g, -0.2, 0.5)]
        ]
        norm = sum(w * bell_area(-c / s, (10 - c) / s) for w, c, s in terms)
        return lambda x: sum(w * mp.npdf(x, c, s) for w, c, s in terms) / norm

    settings = {"f": 0.3, "g": 0.8, "mean": 3, "sigma": 0.08}
    check_density(model, exact, settings, [0, 3, 3.3, 4.4, 6, 10], CONVOLVED)


@pytest.mark.parametrize("sigma", [0.4, 0.03])
def test_a_template_convolved_with_a_gaussian(sigma):
    def exact(bias, sigma):
        def total(step, x):
            return sum(
                c * (step((x - bias - a) / sigma) - step((x - bias - b) / sigma)) / (b - a)
                for c, (a, b) in zip(CONTENTS, pairwise(EDGES), strict=True)
            )

        def ramp(z):
            return sigma * (z * mp.ncdf(z) + mp.npdf(z))

        norm = total(ramp, 10) - total(ramp, 0)
        return lambda x: total(mp.ncdf, x) / norm

    check_density(
        lambda bias, sigma: pdf.convolution(
            pdf.template(X, CONTENTS, EDGES), pdf.gauss(X, bias, sigma)
        ),
        exact,
        {"bias": 0.01, "sigma": sigma},
        [0, 2.5, 4.05, 5, 6.97, 10],
        CONVOLVED,
    )


@pytest.mark.parametrize("kind", ["event", "category"])
def test_a_resolution_for_each_event_or_category(kind):
    errors = [0.01, 0.2, 1.5]
    error = kn.Observable("error", 0, 2, conditional=True)
    if kind == "category":
        error = kn.Category("error", errors, conditional=True)
    check_density(
        lambda mean, width, scale: pdf.convolution(
            pdf.gauss(X, mean, width), pdf.gauss(X, 0, scale * error)
        ),
        lambda mean, width, scale: lambda x, e: gauss(mean, mp.hypot(width, scale * e))(x),
        {"mean": 3, "width": 0.3, "scale": 1.1},
        [{"x": x, "error": e} for e in errors for x in (3.1, 5)],
        CONVOLVED,
    )
