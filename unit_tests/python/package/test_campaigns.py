"""Scans, toys and intervals, against the closed forms of a straight line."""

import numpy as np
import pytest
from common import line_fit
from numpy.testing import assert_allclose, assert_array_equal

import knode as kn


def test_a_profile_is_a_parabola():
    cost, _, b, best, covariance = line_fit()
    sigmas = np.linspace(-2, 2, 5)
    grid = best[1] + sigmas * covariance[1, 1] ** 0.5
    result = kn.scan(cost, {b: grid}, profile=True)
    assert_array_equal(result.grid["b"], grid)
    assert_allclose(result.objective - kn.fit(cost).minimum, sigmas**2, atol=1e-4)
    slope = covariance[0, 1] / covariance[1, 1]
    assert_allclose(result.values["a"], best[0] + slope * (grid - best[1]), atol=1e-4)


def test_a_plain_scan_has_an_axis_for_each_parameter():
    cost = line_fit()[0]
    found = kn.scan(cost, {"a": [1, 2], "b": [0, 1, 2]}).objective
    assert_allclose(
        found, [[kn.evaluate(cost, {"a": a, "b": b}) for b in range(3)] for a in (1, 2)]
    )


def test_toys_have_unit_pulls():
    cost, *_ = line_fit()
    fit = kn.fit(cost)
    toys = kn.toys(cost, 1000, seed=1, at=fit)
    assert toys.converged.all() and toys.truth == fit.values
    assert abs(toys.pulls["b"].mean()) < 0.12 and abs(toys.pulls["b"].std() - 1) < 0.1
    assert_array_equal(kn.toys(cost, 1000, seed=1, at=fit, batch=77).values["a"], toys.values["a"])
    assert "1000 toys" in str(toys)


def test_an_interval_far_from_any_limit_is_the_gaussian_one():
    cost, *_, best, covariance = line_fit()
    sigma = covariance[1, 1] ** 0.5
    grid = best[1] + np.linspace(-3, 3, 31) * sigma
    result = kn.interval(cost, {"b": grid}, level=0.9, toys=1000, seed=1)
    assert_allclose((np.array(result.bounds) - best[1]) / sigma, [-1.645, 1.645], atol=0.15)
    assert result.best["b"] == pytest.approx(best[1], abs=1e-4)
    assert "90%" in str(result) and "90%" in result._repr_html_()
