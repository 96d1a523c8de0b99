"""The programs in examples/densities, against fits by JAX and iminuit."""

import json
import runpy
import sys

import h5py
import numpy as np
import pytest
from common import reference
from numpy.testing import assert_allclose
from support import ROOT, run

import knode as kn

pytestmark = pytest.mark.parametrize("name", ["angular", "dalitz", "lineshape", "mixing"])


def program(name):
    return ROOT / "examples" / "densities" / f"{name}.py"


def expected(name):
    return json.loads(reference(f"densities/{name}.json").read_text())


def test_an_example_is_short(name):
    assert len(program(name).read_text().splitlines()) <= 50


def test_the_likelihood_at_the_start_is_the_reference_one(name):
    start = expected(name)["start"]
    with h5py.File(reference(f"densities/{name}.h5")) as file:
        data = {key: column[()] for key, column in file.items()}
    value, gradient = kn.value_and_gradient(runpy.run_path(program(name))["likelihood"](data))
    tolerance = 1e-6 if name == "lineshape" else 1e-8
    assert value / 2 == pytest.approx(start["nll"], rel=tolerance)
    halves = {key: slope / 2 for key, slope in gradient.items()}
    assert halves == pytest.approx(start["gradient"], rel=1000 * tolerance)


def test_the_fit_is_the_reference_one(name, tmp_path):
    fit = expected(name)["fit"]
    data, output = reference(f"densities/{name}.h5"), tmp_path / "fit.h5"
    finished = run(sys.executable, program(name), data, "-o", output, timeout=120)
    assert "Warning" not in finished.stderr
    with h5py.File(output) as file:
        assert file["fit/converged"][()]
        rows = zip(file["fit/values"][()], file["fit/errors"][()], strict=True)
        found = dict(zip(file["fit/names"].asstr()[()], rows, strict=True))
        for key, group in file["fit"].get("derived", {}).items():
            found[key] = group["value"][()], group["error"][()]
        for group in [*file["projections"].values(), *file.get("maps", {}).values()]:
            for projection in group.values():
                counts, model = projection["data"][()], projection["model"][()]
                is_full = model > 20
                assert np.mean((counts - model)[is_full] ** 2 / model[is_full]) < 5
    wanted = {key: (value, fit["errors"][key]) for key, value in fit["values"].items()}
    wanted |= {key: (each["value"], each["error"]) for key, each in fit["derived"].items()}
    assert found.keys() == wanted.keys()
    for key, (value, error) in wanted.items():
        assert abs(found[key][0] - value) < 0.02 * error, key
        assert_allclose(found[key][1], error, rtol=0.01, err_msg=key)
