"""Projections, slices and maps of general densities, against closed forms and histograms."""

import numpy as np
import pytest
from density_events import DATA, Q, S, W, X, Y, Z, between, q, s, t, table, x, y, z
from numpy.testing import assert_allclose, assert_array_equal

import knode as kn

pytestmark = pytest.mark.filterwarnings("error::knode.ResultWarning")


def pictures(model, data=DATA, **options):
    """The projections at the parameters' own values, by their names and their datasets."""
    cost = kn.unbinned_nll(model, data, **options) + kn.Parameter("spare", 1) ** 2
    found = {}
    for path, array in kn.fit(cost).datasets.items():
        if path.startswith(("/projections/", "/maps/")):
            found.setdefault(path.split("/")[3], {})[path.split("/")[4]] = array
    return found


@pytest.mark.parametrize("is_plain", [False, True])
def test_projections_in_slices_have_their_closed_forms(is_plain):
    product = kn.pdf.polynomial(x, [1]) * kn.pdf.polynomial(y, [2]) * kn.pdf.polynomial(z, [3])
    formula = kn.pdf.formula([x, y, z], (1 + x) * (1 + 2 * y) * (1 + 3 * z))
    wanted = {
        "line": {"of": x, "bins": 4, "slice": {y: (0.2, 0.7), z: (0.5, 1)}},
        "map": {"of": [y, x], "bins": [5, 4], "slice": {z: (0.5, 1)}},
    }
    model = 300 * (product if is_plain else formula) + 100 * kn.pdf.flat(x)
    found = pictures(model, weights="w", bins=4, projections=wanted)
    along_x = (1 + (np.arange(4) + 0.5) / 4) / 1.5 / 4
    along_y = (1 + 2 * (np.arange(5) + 0.5) / 5) / 2 / 5
    assert_allclose(found["x"]["species"], [300 * along_x, [25] * 4], rtol=1e-8)
    places = (np.arange(1000) + 0.5) / 1000
    assert_allclose(found["x"]["curve"][0], 200 * (1 + places), rtol=0.005)
    line, chosen = found["line"], (Y > 0.2) & (Y < 0.7) & (Z > 0.5)
    assert_allclose(line["model"], 300 * along_x * 0.475 * 0.65 + 6.25, rtol=1e-8)
    assert_allclose(line["curve"][0], 200 * (1 + places) * 0.475 * 0.65, rtol=0.005)
    assert_allclose(line["data"], np.histogram(X, 4, (0, 1), weights=W * chosen)[0])
    assert_allclose(line["errors"] ** 2, np.histogram(X, 4, (0, 1), weights=W**2 * chosen)[0])
    counts, rows, columns = np.histogram2d(Y, X, [5, 4], [(0, 1)] * 2, weights=W * (Z > 0.5))
    assert_allclose(found["map"]["data"], counts)
    assert_allclose(found["map"]["model"], 195 * np.outer(along_y, along_x) + 2.5, rtol=1e-8)
    assert_allclose([*found["map"]["x_edges"], *found["map"]["y_edges"]], [*rows, *columns])


def test_a_conditional_projection_is_the_sum_over_the_events():
    wanted = {
        "precise": {"of": t, "bins": 8, "slice": {s: (0.2, 1)}},
        "map": {"of": [t, s], "bins": [8, 2]},
    }
    found = pictures(kn.pdf.gauss(t, 0.3, s), bins=8, projections=wanted)
    edges = np.linspace(-2, 2, 9)[:, None]
    shares = between(edges[:-1], edges[1:], 0.3, S) / between(-2, 2, 0.3, S)
    assert found.keys() == {"t", "precise", "map"}
    assert_allclose(found["t"]["model"], shares.sum(1), rtol=1e-6)
    assert_allclose(found["precise"]["model"], shares @ (S < 1), rtol=1e-6)
    assert_allclose(found["map"]["model"], shares @ np.transpose([S < 1.1, S > 1.1]), rtol=1e-5)


def test_a_narrow_slice_of_a_conditional_observable_expects_its_own_events():
    wanted = {"precise": {"of": t, "bins": 4, "slice": {s: (0.2, 0.22)}}}
    found = pictures(kn.pdf.gauss(t, 0.3, s), table(30_000), projections=wanted)["precise"]
    assert abs(found["model"].sum() - found["data"].sum()) < 0.3 * found["data"].sum() ** 0.5


def test_fractions_by_category_are_no_yields():
    f = q.select([0.3, 0.6])
    found = pictures(f * kn.pdf.gauss(t, 0, 0.5) + (1 - f) * kn.pdf.flat(t))
    assert found["t"]["model"].sum() == pytest.approx(400)


def test_projections_of_a_tag():
    wanted = {"mixed": {"of": x, "bins": 2, "slice": {q: -1}}, "map": {"of": [x, q], "bins": 2}}
    found = pictures(kn.pdf.formula([x, q], 1 + q * x / 2), projections=wanted)
    assert_allclose(found["q"]["model"], [150, 250])
    assert_array_equal(found["q"]["data"], [(Q < 0).sum(), (Q > 0).sum()])
    assert_allclose(found["mixed"]["model"], [87.5, 62.5])
    assert_array_equal(found["mixed"]["data"], np.histogram(X[Q < 0], 2, (0, 1))[0])
    assert_allclose(found["map"]["model"], [[87.5, 112.5], [62.5, 137.5]])


def test_projections_on_a_sample_are_its_weighted_histograms():
    sample = table(5000, seed=2)
    model = kn.pdf.formula([x, y], 1 + x * y)
    wanted = {"map": {"of": [x, y], "bins": 3}}
    found = pictures(model, sample=sample, sample_weights="w", bins=3, projections=wanted)
    weights = sample["w"] * (1 + sample["x"] * sample["y"])
    counts = np.histogram2d(sample["x"], sample["y"], 3, [(0, 1)] * 2, weights=weights)[0]
    assert_allclose(found["map"]["model"], 400 * counts / counts.sum())
    assert_allclose(found["y"]["model"], 400 * counts.sum(0) / counts.sum())
