"""Every op of the registry is called from Python, and gives what it gives in a job."""

import inspect
import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, run

import knode as kn
from knode import _registry, _stubs

X, EDGES = [0.5, 1.5, 2.5], [1, 2, 3, 4]
MATRIX = [[4, 1, 0], [1, 3, 1], [0, 1, 2]]
POINTS = [[0, 0], [1, 0], [0, 2], [9, 0]]
MIXING = {"amplitudes": [0.1], "splittings": [2.5e-3]}
SAMPLE = {
    "observables": {"x": [0, 3]},
    "species": [{"yield": 3, "factors": [{"pdf": "gauss", "mean": 1, "sigma": 1}]}],
}
FIELD = {"uniform": [0, 1, 0]}
# The settings of one call of each op. "@name" stands for the result of that op, or for an input.
CALLS = {
    "sum": {"in": [X, MATRIX]},
    "product": {"in": [X, MATRIX]},
    "weighted_sum": {"in": [X, X], "weights": [2, "@p"], "fill": 1},
    "exp": {"in": X},
    "self_power": {"in": X, "scale": 2, "sign": -1},
    "formula": {"formula": "x^2 + p"},
    "normalize": {"in": X, "segment": [0, 2]},
    "transpose": {"in": POINTS},
    "renormalize": {"in": MATRIX, "scale": 2, "upper": True},
    "matrix_product": {"in": [MATRIX, MATRIX, X]},
    "cholesky": {"in": MATRIX},
    "log_determinant": {"in": MATRIX},
    "histogram": {"in": "@x", "edges": EDGES, "weights": X},
    "bin_centers": {"in": EDGES},
    "gauss_legendre": {"edges": EDGES, "order": 2},
    "integrate": {"in": "@gauss_legendre.x", "weights": "@gauss_legendre.weights"},
    "interpolate": {"x": X, "y": [1, 4, 2], "at": EDGES, "outside": "nearest"},
    "rebin": {"in": X, "edges": EDGES, "to": [1, 2.5, 4]},
    "energy_scale": {"in": X, "edges": EDGES, "scale": "@p"},
    "energy_resolution": {"in": X, "edges": EDGES, "b": 0.3},
    "survival_probability": {"baseline": 1500, "energy": EDGES, **MIXING},
    "oscillation_probability": {
        **{"from": "mu", "to": "e", "baseline": 1500, "energy": EDGES, "antineutrino": True},
        **{"sin2_theta12": 0.3, "sin2_theta13": 0.02, "sin2_theta23": 0.5, "delta_cp": "@p"},
        **{"dm2_21": 7.5e-5, "dm2_32": 2.5e-3, "density": 3},
    },
    "oscillated_spectrum": {"baselines": [500], "energies": [X], "flux": [X], **MIXING},
    "inverse_beta_decay": {"energy": [3, 4], "cosine": 0.5},
    "covariance": {"in": "@weighted_sum", "parameters": ["p"]},
    "poisson": {"in": [X, [1, 2, 2]], "form": "ratio"},
    "poisson_constraint": {"in": X, "tau": [4, 2, 1]},
    "normsys": {"alpha": X, "low": 0.8, "high": "@p"},
    "histosys": {"alpha": "@p", "low": X, "high": MATRIX, "nominal": 2},
    "histfactory": {
        "file": str(ROOT / "inputs/workspace.json"),
        "parameters": {"energy_scale": 0.5},
    },
    "chi2": {"in": [X, [1, 2, 2]], "variance": "pearson"},
    "unbinned_nll": SAMPLE,
    "generate": {**SAMPLE, "events": 20, "seed": 4},
    "field_at": {"field": "@field", "position": [X]},
    "detector": {"z": [10, 20, 30, 40, 50], "resolution": [0.01, 0.01], "thickness": 0.03},
    "particle_gun": {"events": 2, "tracks": 3, "theta": [0, 0.2], "momentum": [2, 5], "seed": 1},
    "propagate": {"field": "@field", "from": "@particle_gun", "to_z": 30},
    "simulate_hits": {
        "field": "@field",
        "detector": "@detector",
        "from": "@particle_gun",
        "seed": 2,
    },
    "two_body_decay": {"from": "@particle_gun", "mass": 0.5, "ctau": 2, "seed": 3},
    "hit_table": {"detector": "@detector", "track": [4, 2, 4], "layer": [3, 0, 1], "u": X},
    "track_table": {"x": X, "y": 0, "z": "@p", "px": 1, "py": X, "pz": X, "charge": -1},
    "fit_fractions": {"amplitudes": {"a": "y", "b": "1j * y^2"}, "observables": {"y": [0, 1]}},
    "fit_tracks": {"field": "@field", "detector": "@detector", "hits": "@simulate_hits.hits"},
    "fit_vertices": {"field": "@field", "from": "@fit_tracks", "offsets": "@particle_gun.offsets"},
    "sum_axis": {"in": POINTS, "axis": 0},
    "product_axis": {"in": MATRIX, "axis": [1]},
    "take": {"in": X, "indices": [2, -3]},
    "scatter_add": {"in": X, "indices": [1, 1, 0], "size": 2},
    "reshape": {"in": POINTS, "shape": [2, -1]},
    "slice": {"in": POINTS, "start": 1, "step": 2},
    "concatenate": {"in": [X, EDGES, "@p"]},
    "top_k": {"in": MATRIX, "k": 2},
    "kth_value": {"in": MATRIX, "k": 2, "largest": False},
    "quantile": {"in": EDGES, "levels": [0.25, 0.5]},
    "knn": {"points": POINTS, "k": 2},
    "kth_distance": {"points": POINTS, "k": 3, "metric": "manhattan"},
    "radius_count": {"points": POINTS, "radius": 1.5},
    "pack_bits": {"in": MATRIX},
    "cooccurrence": {"in": ["@pack_bits"]},
    "association": {"in": ["@pack_bits"], "score": "cosine", "self": False},
    "strongest_associations": {
        "indptr": [0, 2, 5, 6],
        "indices": [1, 2, 1, 2, 3, 0],
        "documents": 4,
        "k": 2,
    },
}
REGISTRY = list(_registry.OPS)


def resolved(setting, lookup):
    if isinstance(setting, list):
        return [resolved(item, lookup) for item in setting]
    return lookup(setting[1:]) if str(setting).startswith("@") else setting


def call(op, known):
    def lookup(name):
        name, _, port = name.partition(".")
        result = known[name] if name in known else call(name, known)
        return result[port] if port else result

    settings = {key: resolved(item, lookup) for key, item in CALLS[op].items()}
    settings |= {"formula": known, "unbinned_nll": {"data": known["x"]}}.get(op, {})
    return getattr(kn.ops, op)(**{_registry.argument_name(k): v for k, v in settings.items()})


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    nodes = {
        op: {"op": op, **{key: resolved(item, str) for key, item in settings.items()}}
        for op, settings in CALLS.items()
    }
    parameters = {"p": {"value": 1.1, "sigma": 0.1, "fixed": True}}
    sections = {"parameters": parameters, "nodes": nodes, "outputs": ["propagate.charge"]}
    text = json.dumps({"inputs": {"x": X, "field": FIELD}, **sections})
    (file := tmp_path_factory.mktemp("ops") / "job.yaml").write_text(text)
    return kn.load_job(file)


def test_the_registry_is_that_of_the_program():
    listed = re.findall(r"^(\w+)", run("knode", "ops").stdout, re.M)
    assert sorted(listed) == sorted(REGISTRY) == sorted(CALLS)


def test_fit_fractions(job):
    y = kn.Observable("y", 0, 1)
    fractions = kn.fit_fractions({"a": y, "b": 1j * y**2})
    assert_allclose([float(each) for each in fractions.values()], [5 / 8, 3 / 8], rtol=1e-14)
    assert_allclose(job.evaluate("fit_fractions"), [5 / 8, 3 / 8], rtol=1e-14)


@pytest.mark.parametrize("op", [op for op in REGISTRY if op != "fit_fractions"])
def test_every_op(op, job):
    p = kn.Parameter("p", 1.1, sigma=0.1, fixed=True)
    result = call(op, {"x": kn.asarray(X), "p": p, "field": kn.Field(**FIELD)})
    assert getattr(kn, op).__doc__ and inspect.signature(getattr(kn, op))
    assert isinstance(result, kn.Ports) == (op in {*_stubs.PORTS, "generate"})
    assert isinstance(result, kn.Cost) == (op in {*_stubs.COSTS, "histfactory", "unbinned_nll"})
    if op == "pack_bits":
        with pytest.raises(kn.InputError, match="bit matrix"):
            kn.evaluate(result)
    elif isinstance(result, kn.Ports):
        for port, array in kn.evaluate(result).items():
            assert_array_equal(array, job.evaluate(f"{op}.{port}"))
    else:
        scale = 2 if op == "unbinned_nll" else 1
        assert_allclose(kn.evaluate(result), scale * job.evaluate(op), rtol=1e-14)


def test_results_against_numpy():
    values = np.random.default_rng(1).normal(size=5000)
    best, indices = kn.top_k(values, k=10)
    assert_array_equal(indices, np.argsort(-values)[:10])
    assert_array_equal(best, np.sort(values)[:-11:-1])
    assert np.asarray(indices).dtype == np.int64
    edges = np.linspace(-2, 2, 11)
    assert_array_equal(kn.histogram(values, edges), np.histogram(values, edges)[0])
    assert_allclose(kn.quantile(values, np.array([0.1, 0.7])), np.quantile(values, [0.1, 0.7]))
    points = values.reshape(-1, 2)[:300]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert_array_equal(kn.knn(points, k=3).indices, np.argsort(distances)[:, :3])
    present = values.reshape(50, 100) > 0
    assert_array_equal(kn.cooccurrence(kn.pack_bits(present)), present.astype(int) @ present.T)


def test_a_track_in_a_uniform_field_is_a_circle():
    radius = 100 / 0.299792458
    end = kn.propagate(FIELD, position=[[0, 0, 0]], momentum=[[0, 0, 1]], charge=1, to_z=100)
    assert_allclose(end.position, [[np.sqrt(radius**2 - 100**2) - radius, 0, 100]], atol=1e-3)


def test_wrong_arguments_are_named():
    with pytest.raises(kn.InputError, match="top_k.*'largets'.*did you mean 'largest'"):
        kn.top_k(X, k=1, largets=False)
    with pytest.raises(kn.InputError, match="top_k.*'k'"):
        kn.top_k(X)
    with pytest.raises(AttributeError, match="did you mean 'indices'"):
        kn.top_k(X, 1).indice  # noqa: B018
    with pytest.raises(kn.InputError, match="several results"):
        kn.exp(kn.top_k(X, 1))
