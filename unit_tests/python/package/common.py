import os
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from support import run

import knode as kn

ON_GPU = kn.info()["backend"] == "Cuda"


def reference(path):
    if not (folder := os.environ.get("KNODE_REFERENCE_DATA")):
        pytest.skip("KNODE_REFERENCE_DATA is not set")
    return Path(folder, path)


def script(code, *launcher, status=0, **options):
    """Runs code in an interpreter of its own, and returns what it prints."""
    code = "import numpy as np, knode as kn\n" + textwrap.dedent(code)
    finished = run(*launcher, sys.executable, "-c", code, status=status, timeout=120, **options)
    return finished.stdout + finished.stderr


def line_fit(**slope):
    """The cost of a straight line, its parameters, and the closed form of their fit."""
    x = np.linspace(-1, 3, 30)
    y = 2 + 0.5 * x + np.random.default_rng(3).normal(0, 0.1, x.size)
    a, b = kn.Parameter("a", 1), kn.Parameter("b", 1, **slope)
    design = np.stack([np.ones_like(x), x], axis=1)
    covariance = 0.01 * np.linalg.inv(design.T @ design)
    best = np.linalg.lstsq(design, y)[0]
    return kn.chi2(a + b * x, y, variance=0.01), a, b, best, covariance


def peak_model():
    mass = kn.Observable("mass", 0, 10)
    mean, sigma = kn.Parameter("mean", 5.2), kn.Parameter("sigma", 0.7, min=0.05)
    peak, flat = kn.Parameter("peak", 500, min=0), kn.Parameter("flat", 500, min=0)
    return peak * kn.pdf.gauss(mass, mean, sigma) + flat * kn.pdf.flat(mass)


def peak_events(seed=1):
    random = np.random.default_rng(seed)
    mass = random.permutation([*random.normal(5, 0.5, 600), *random.uniform(0, 10, 900)])
    return {"mass": mass, "pt": random.uniform(0, 100, 1500), "eta": random.normal(0, 2, 1500)}
