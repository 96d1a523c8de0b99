"""The observables and events that the tests of general densities share."""

import numpy as np
import pytest

import knode as kn

stats = pytest.importorskip("scipy.stats")

x, y, z = (kn.Observable(name, 0, 1) for name in "xyz")
t, s = kn.Observable("t", -2, 2), kn.Observable("s", 0.2, 2, conditional=True)
q = kn.Category("q", [-1, 1])


def table(size, seed=1):
    random = np.random.default_rng(seed)
    columns = {name: random.uniform(size=size) for name in "xyzuv"}
    columns |= {"t": random.uniform(-2, 2, size), "s": random.uniform(0.2, 2, size)}
    return columns | {"q": random.choice([-1, 1], size), "w": random.uniform(-0.2, 2, size)}


DATA = table(400)
X, Y, Z, T, S, Q, W = (DATA[name] for name in "xyztsqw")


def between(low, high, mean, sigma):
    return stats.norm.cdf(high, mean, sigma) - stats.norm.cdf(low, mean, sigma)
