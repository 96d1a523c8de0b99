"""Compares densities and their gradients with values that mpmath computes to 30 digits.

Importing this module skips the tests if mpmath is missing.
"""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knode as kn

mpmath = pytest.importorskip("mpmath")
mp = mpmath.mp
mp.dps = 30

# A forward difference with this step keeps about 14 of the 30 digits.
STEP = mp.mpf("1e-15")


@cache
def _legendre_rule():
    return mpmath.calculus.quadrature.GaussLegendre(mp).calc_nodes(4, mp.prec)


def integral(function, *edges):
    """The Gauss rule with 24 points on each panel. Its error is smooth in the settings."""
    return mp.fsum(
        weight * (b - a) / 2 * function((a + b) / 2 + (b - a) / 2 * node)
        for a, b in pairwise(map(mp.mpf, edges))
        for node, weight in _legendre_rule()
    )


def bell_area(a, b):
    """The standard Gaussian's probability between a and b, without cancellation in either tail."""
    return mp.ncdf(b) - mp.ncdf(a) if a + b < 0 else mp.ncdf(-a) - mp.ncdf(-b)


def normalised(function, *edges):
    norm = integral(function, *edges)
    return lambda x: function(x) / norm


def log_densities(model, events, **options):
    """The logarithm of the density at each event, and its derivatives by the parameters' names."""
    logs, gradients = [], []
    for event in events:
        row = event if isinstance(event, dict) else {"x": event}
        cost = kn.unbinned_nll(model, {name: [value] for name, value in row.items()}, **options)
        value, gradient = kn.value_and_gradient(cost)
        logs.append(-value / 2)
        gradients.append({name: -slope / 2 for name, slope in gradient.items()})
    return logs, gradients


def _settings_and_neighbour(settings):
    """The settings as exact numbers, a direction in which they all move, and a step along it."""
    here = {name: mp.mpf(value) for name, value in settings.items()}
    shares = np.random.default_rng(1).uniform(0.5, 1, len(here))
    direction = {
        name: float(share) * (value or 1) * (-1) ** k
        for k, ((name, value), share) in enumerate(zip(settings.items(), shares, strict=True))
    }
    return here, direction, {name: here[name] + STEP * direction[name] for name in here}


def check_density(model, exact, settings, events, tolerance=1e-12, **options):
    """Both `model` and `exact` take the settings, as parameters and as exact numbers respectively.

    `exact` returns the normalised density as a function of an event, which is a number for the
    observable x or a dict. The density must agree to the relative `tolerance`, and the gradient of
    its logarithm, along a direction in which all settings move, to 100 times that.
    """
    parameters = {name: kn.Parameter(name, value) for name, value in settings.items()}
    logs, gradients = log_densities(model(**parameters), events, **options)
    here, direction, there = _settings_and_neighbour(settings)

    def exact_logs(point):
        density = exact(**point)
        rows = [event if isinstance(event, dict) else {"x": event} for event in events]
        return np.array([mp.log(density(*map(mp.mpf, row.values()))) for row in rows])

    expected = exact_logs(here)
    assert_allclose(logs, expected.astype(float), rtol=1e-14, atol=tolerance)
    if settings:
        slopes = ((exact_logs(there) - expected) / STEP).astype(float)
        terms = np.array([[each[name] * direction[name] for name in here] for each in gradients])
        scale = 1 + abs(terms).sum(axis=1)
        assert_allclose(terms.sum(axis=1) / scale, slopes / scale, rtol=0, atol=100 * tolerance)


def check_function(function, exact, points, tolerance=1e-13):
    """Compares a real or complex function of several real numbers, and each of its derivatives.

    The errors are relative to the magnitude of the value, or to that of the gradient.
    """
    points = np.array(points, dtype=float).reshape(len(points), -1)
    parameters = [kn.Parameter(f"p{k}", column) for k, column in enumerate(points.T)]
    result = function(*parameters)
    rows = [[mp.mpf(each) for each in row] for row in points.tolist()]
    expected = np.array([exact(*row) for row in rows])
    size = abs(expected.astype(complex))
    size[size == 0] = 1
    assert_allclose(kn.evaluate(result) / size, expected.astype(complex) / size, 0, tolerance)

    def slope(row, k):
        with mp.workdps(60):
            step = STEP**2 * (abs(row[k]) or 1)
            return complex((exact(*row[:k], row[k] + step, *row[k + 1 :]) - exact(*row)) / step)

    slopes = np.array([[slope(row, k) for row in rows] for k in range(len(parameters))])
    is_complex = isinstance(result, kn.Complex)
    found = 0
    for unit, part in [(1, result.real), (1j, result.imag)] if is_complex else [(1, result)]:
        gradient = kn.value_and_gradient(kn.Cost(part.sum()))[1]
        found = found + unit * np.array([gradient.get(p.name, 0 * size) for p in parameters])
    scale = abs(slopes).sum(axis=0)
    scale[scale == 0] = 1
    assert_allclose(found / scale, slopes / scale, 0, 100 * tolerance)
