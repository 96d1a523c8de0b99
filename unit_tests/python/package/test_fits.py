import json
import math
import pickle

import h5py
import numpy as np
import pytest
from common import line_fit, peak_events, peak_model, reference
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, run

import knode as kn


def test_a_line_against_its_closed_form():
    cost, a, b, best, covariance = line_fit()
    result = kn.fit(cost, minos=[b])
    assert result.converged and result.names == list(result.values) == ["a", "b"]
    assert_allclose([result.values["a"], result.values[b]], best, atol=1e-4)
    assert_allclose(result.covariance, covariance, rtol=1e-5)
    assert_allclose(result.minos["b"], np.array([-1, 1]) * covariance[1, 1] ** 0.5, rtol=1e-3)
    assert kn.evaluate(cost, result) == pytest.approx(result.minimum)
    assert a.value == 1


def test_the_binned_fit_of_the_z_peak():
    with h5py.File(reference("fits/dimuon_z.h5")) as file:
        counts, edges = np.histogram(file["mass"], 60, (60, 120))
    x = kn.bin_centers(edges)
    mean, width, slope = map(kn.Parameter, ["mean", "width", "slope"], [91, 4, -0.03])
    n_peak, n_flat = kn.Parameter("n_peak", 9000, min=0), kn.Parameter("n_flat", 1000, min=0)
    line, fall = 1 / ((x - mean) ** 2 + width**2 / 4), kn.exp(slope * x)
    cost = kn.poisson(n_peak * line / line.sum() + n_flat * fall / fall.sum(), counts)
    assert float(cost) == pytest.approx(977.4240183177858, rel=1e-10)
    result = kn.fit(cost)
    assert result.minimum == pytest.approx(599.18232, abs=1e-3)
    assert result.values["mean"] == pytest.approx(90.764391, abs=1e-3)
    assert result.errors["width"] == pytest.approx(0.064765, rel=1e-2)
    assert_array_equal(result.datasets["/binned/poisson/data"], counts)


def test_the_z_peak_from_a_root_file_to_a_plot_matches_roofit(tmp_path, monkeypatch):
    uproot = pytest.importorskip("uproot")
    expected = json.loads(reference("fits/dimuon_z_expected.json").read_text())["fit"]
    source = reference("fits/dimuon_z.h5")
    with h5py.File(source) as masses, uproot.recreate(tmp_path / "dimuon.root") as file:
        file.mktree("events", {"mass": masses["mass"][:]})
    code = (ROOT / "examples/z_peak.py").read_text()
    assert len(code.splitlines()) <= 20
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(code, names := {})
    result = names["result"]
    assert result.minimum / 2 == pytest.approx(expected["nll"], abs=0.002)
    assert sorted(result.values) == sorted(expected["values"])
    for name, error in expected["hesse_errors"].items():
        assert result.values[name] == pytest.approx(expected["values"][name], abs=0.05 * error)
        assert result.errors[name] == pytest.approx(error, rel=0.01)
    for name, offsets in expected["minos"].items():
        assert_allclose(result.minos[name], offsets, rtol=0.01)
    assert (tmp_path / "z_peak.pdf").read_bytes().startswith(b"%PDF")


def test_a_sum_of_costs_keeps_the_scale_of_each():
    x = np.random.default_rng(2).normal(0, 1, 400)
    mean = kn.Parameter("mean", 0.2)
    events = kn.unbinned_nll(kn.pdf.gauss(kn.Observable("x", -50, 50), mean, 1), x)
    assert float(events) == pytest.approx(((x - 0.2) ** 2 + math.log(2 * math.pi)).sum())
    assert kn.value_and_gradient(events)[1]["mean"] == pytest.approx(-2 * (x - 0.2).sum())
    other = kn.chi2(mean, 0.3, variance=0.01)
    for cost in events + other, sum([events, other]), events + 100 * (mean - 0.3) ** 2:
        result = kn.fit(cost)
        assert result.values["mean"] == pytest.approx((x.sum() + 30) / 500, abs=1e-4)
        assert result.errors["mean"] == pytest.approx(500**-0.5, rel=1e-4)
    assert kn.evaluate((events + other).array) == pytest.approx(float(events) + 1)


def test_constraints_limits_and_fixed_parameters():
    a, b = kn.Parameter("a", 1, sigma=0.1), kn.Parameter("b", 2, sigma=0.2)
    kn.correlate([a, b], [[1, 0.5], [0.5, 1]])
    assert_allclose(kn.fit(0 * a).covariance, [[0.01, 0.01], [0.01, 0.04]], rtol=1e-5)
    cost, a, b, *_ = line_fit()
    b.fixed = True
    assert kn.fit(cost).names == ["a"]
    b.fixed, b.min = False, 0.9
    result = kn.fit(cost)
    assert result.at_limit == ["b"] and result.values["b"] == pytest.approx(0.9, abs=1e-4)


def test_an_array_of_parameters():
    data = np.arange(6.0).reshape(2, 3)
    result = kn.fit(kn.chi2(kn.Parameter("v", 1, shape=(2, 3)), data, variance=4))
    assert_allclose(result.values["v"], data, atol=1e-2)
    assert_allclose(result.errors["v"], np.full((2, 3), 2), rtol=1e-5)


def test_a_formula_of_operators_is_the_built_in_shape():
    events, mass = peak_events(), kn.Observable("mass", 0, 10)
    mean, sigma = kn.Parameter("mean", 5), kn.Parameter("sigma", 2)
    expected = kn.value_and_gradient(kn.unbinned_nll(kn.pdf.gauss(mass, mean, sigma), events))
    for model in (
        kn.pdf.formula(mass, kn.exp(-0.5 * (-(mass - mean) / sigma) ** 2)),
        kn.pdf.formula(mass, "exp(-(mass - m)^2 / v)", m=mean, v=2 * sigma**2),
        kn.pdf.mixture([kn.pdf.gauss(mass, mean, sigma)] * 2, [0.3]),
    ):
        value, gradient = kn.value_and_gradient(kn.unbinned_nll(model, events))
        assert value == pytest.approx(expected[0], rel=1e-10)
        assert gradient == pytest.approx(expected[1], rel=1e-7)


def test_fractions_are_no_yields():
    mass, f = kn.Observable("mass", 0, 10), kn.Parameter("f", 0.5, min=0, max=1)
    peak, flat, events = kn.pdf.gauss(mass, 5, 0.5), kn.pdf.flat(mass), peak_events()
    expected = float(kn.unbinned_nll(kn.pdf.mixture([peak, flat], [f]), events))
    cost = kn.unbinned_nll(f * peak + (1 - f) * flat, events)
    assert float(cost) == pytest.approx(expected, rel=1e-12)
    assert kn.fit(cost).datasets["/projections/nll/mass/model"].sum() == pytest.approx(1500)
    yields = kn.unbinned_nll(f * peak + kn.Parameter("n", 0.5) * flat, events)
    assert float(yields) == pytest.approx(expected + 2, rel=1e-12)


def test_a_cut_is_a_fit_of_the_events_that_pass():
    events, model = peak_events(), peak_model()
    passes = (events["pt"] > 25) & (abs(events["eta"]) < 2.4)
    expected = kn.fit(kn.unbinned_nll(model, events["mass"][passes]))
    for cut in "pt > 25 and abs(eta) < 2.4", passes, kn.asarray(passes) > 0:
        cost = kn.unbinned_nll(model, events, where=cut)
        assert kn.evaluate(cost.rejected) == (~passes).sum()
        assert kn.fit(cost).values == pytest.approx(expected.values, rel=1e-6)
    with pytest.raises(kn.InputError, match="nothing is named 'etta'.*did you mean 'eta'"):
        kn.unbinned_nll(model, events, where="etta < 2")


def test_generated_events_and_their_sweights():
    model = peak_model()
    events = kn.generate(model, 4000, seed=1, at={"mean": 4.0})
    cost = kn.unbinned_nll(model, events)
    result = kn.fit(cost, start={"mean": 4.1})
    assert result.values["mean"] == pytest.approx(4, abs=4 * result.errors["mean"])
    sums = kn.evaluate(cost.sweights, result).sum(0)
    assert_allclose(sums, [result.values["peak"], result.values["flat"]], rtol=1e-4)


def test_derived_quantities_against_linear_propagation():
    cost, a, b, (a0, b0), covariance = line_fit()
    result = kn.fit(cost, derived={"root": -a / b})
    slopes = np.array([-1 / b0, a0 / b0**2])
    expected = -a0 / b0, math.sqrt(slopes @ covariance @ slopes)
    assert tuple(result.derived["root"]) == pytest.approx(expected, rel=1e-3)
    assert tuple(result.derive(-a / b)) == pytest.approx(expected, rel=1e-3)
    assert "root" in str(result)
    design = np.array([[1, 0], [1, 1], [1, 5]])
    band = result.derive(a + b * design[:, 1])
    assert_allclose(band.covariance, design @ covariance @ design.T, rtol=1e-4)


def test_a_blind_parameter_shows_only_its_shifted_value(tmp_path):
    cost, a, b, best, covariance = line_fit(blind="a secret")
    result = kn.fit(cost, minos=True, derived={"twice": 2 * b})
    shown = result.values["b"]
    assert 0.099 < abs(shown - best[1]) < 1.001
    assert result.values["a"] == pytest.approx(best[0], abs=1e-4)
    assert_allclose(result.covariance, covariance, rtol=1e-5)
    assert result.derived["twice"].value == result.derive(2 * b).value == pytest.approx(2 * shown)
    assert kn.evaluate(b, result) == shown
    assert kn.evaluate(cost, result) == pytest.approx(result.minimum)
    assert "blind" in str(result) and "blind" in result._repr_html_()
    assert f"{best[1]:.3f}"[:-1] not in str(result) + result._repr_html_() + repr(b)
    for path, numbers in result.datasets.items():
        assert isinstance(numbers, list) or not np.isclose(numbers, best[1], atol=1e-4).any(), path
    profile = kn.scan(cost, {"b": [shown]}, profile=True)
    assert profile.blind == result.blind == ["b"]
    assert profile.objective[0] == pytest.approx(result.minimum, abs=1e-4)
    assert kn.fit(line_fit(blind="another")[0]).values["b"] != pytest.approx(shown, abs=1e-3)
    with pytest.raises(kn.InputError, match="blind"):
        kn.Objective(cost)


def datasets_of(path):
    names = []
    with h5py.File(path) as file:
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


@pytest.mark.parametrize(
    ("job", "words", "call"),
    [
        ("z_peak", "fit --minos mean", lambda job: kn.fit(job, minos="mean")),
        ("z_unbinned", "fit", kn.fit),
        ("z_peak", "toys -n 5 --seed 3", lambda job: kn.toys(job, 5, seed=3)),
        ("z_peak", "scan --over mean=90:92:3", lambda job: kn.scan(job, {"mean": [90, 91, 92]})),
        (
            "counting",
            "interval --over signal=0:12:7 --toys 50 --seed 1",
            lambda job: kn.interval(job, {"signal": range(0, 13, 2)}, toys=50, seed=1),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::knode.ResultWarning")
def test_a_saved_result_is_the_file_of_the_command(job, words, call, tmp_path):
    command, *flags = words.split()
    run("knode", command, path := ROOT / f"inputs/{job}.yaml", *flags, "-o", tmp_path / "a.h5")
    pickle.loads(pickle.dumps(call(kn.load_job(path)))).save(tmp_path / "b.h5")
    expected, found = datasets_of(tmp_path / "a.h5"), datasets_of(tmp_path / "b.h5")
    assert list(found) == list(expected)
    for name, array in expected.items():
        assert_array_equal(found[name], array, strict=True, err_msg=name)
    with h5py.File(tmp_path / "a.h5") as a, h5py.File(tmp_path / "b.h5") as b:
        assert list(a.attrs) == list(b.attrs) and a.attrs["job"] == b.attrs["job"]


def test_a_job_can_be_changed_and_its_input_is_not_overwritten():
    job = kn.load_job(ROOT / "inputs/z_peak.yaml", values={"mean": 90.5}, fix="mean")
    result = kn.fit(job)
    assert "mean" not in result.names and result.values["mean"] == job.parameters["mean"] == 90.5
    assert_allclose(job.evaluate("expected", result), result.outputs["expected"])
    with pytest.raises(kn.InputError, match="z_peak.h5"):
        result.save(ROOT / "inputs/z_peak.h5")
    with pytest.raises(kn.InputError, match="the name of a parameter must be a text"):
        kn.load_job(ROOT / "inputs/z_peak.yaml", fix=3)


def test_names_stay_text_in_the_tables():
    p = kn.Parameter("<b>µ/1</b>", 1)
    result = kn.fit((p - 2) ** 2, minos=True)
    assert p.name in str(result) and "&lt;b&gt;µ/1" in result._repr_html_()
    assert result.minos[p] == pytest.approx((-1, 1), rel=1e-3)


def test_a_failed_fit_warns_and_an_invalid_start_raises():
    cost = kn.unbinned_nll(peak_model(), peak_events())
    with pytest.warns(kn.ResultWarning):
        assert not kn.fit(cost, max_evaluations=3).converged
    with pytest.raises(kn.ComputeError):
        kn.fit(kn.log(kn.Parameter("p", -1)))
    with pytest.raises(kn.InputError, match="did you mean 'mean'"):
        kn.fit(cost, minos="meen")


def test_scipy_minimises_a_cost():
    optimize = pytest.importorskip("scipy.optimize")
    cost, *_, best, _ = line_fit(min=0)
    f = kn.Objective(cost)
    found = optimize.minimize(f.value_and_gradient, f.start, jac=True, bounds=f.bounds)
    assert_allclose(found.x, best, atol=1e-5)
    points = np.random.default_rng(1).uniform(0, 2, (7, 2))
    assert_array_equal(f(points), [f(point) for point in points])
    assert_array_equal(f.gradient(points), [f.gradient(point) for point in points])


def test_iminuit_minimises_a_cost():
    iminuit = pytest.importorskip("iminuit")
    cost, *_, best, covariance = line_fit(min=0)
    f = kn.Objective(cost)
    minuit = iminuit.Minuit(f, *f.start).migrad().hesse()
    assert minuit.parameters == ("a", "b") and minuit.limits["b"] == (0, math.inf)
    assert minuit.ngrad > 0
    assert_allclose(minuit.values, best, atol=1e-3)
    assert_allclose(minuit.covariance, covariance, rtol=1e-2)


def test_a_blind_result_is_refused_where_its_true_value_would_show(tmp_path):
    cost, a, b, best, _ = line_fit(blind="a secret")
    result = kn.fit(cost)
    assert b.blind and not a.blind
    open_cost, _, open_b, _, _ = line_fit()
    for leak in (
        lambda: kn.evaluate(open_b, result),
        lambda: kn.toys(open_cost, 2, at=result),
        lambda: kn.load_job(tmp_path / "job.yaml", values=result),
    ):
        with pytest.raises(kn.InputError, match="'b'.*true value|true value.*'b'"):
            leak()
    b.min = 0.9
    with pytest.raises(kn.InputError, match="the value is outside its limits"):
        kn.fit(cost, start=result)
    b.fixed = True
    with pytest.raises(kn.InputError, match="true value"):
        kn.evaluate(b, result)
    assert kn.toys(cost, 2, at=result).truth["b"] == 1


def test_a_result_does_not_move_a_parameter_that_was_fixed_since():
    cost, a, b, best, _ = line_fit()
    result = kn.fit(cost)
    b.fixed, b.value = True, 0
    truth = kn.toys(cost, 2, at=result).truth
    assert (truth["a"], truth["b"]) == (result.values["a"], 0)
    assert kn.scan(cost, {"a": [2]}, at=result).objective[0] == kn.evaluate(cost, {"a": 2})
    assert kn.toys(cost, 2, at={"b": 3}).truth["b"] == 3
    assert kn.evaluate(b, result) == result.values["b"]
    with pytest.raises(TypeError, match="cannot be changed"):
        result.values["a"] = 0


def test_sweights_away_from_the_best_fit_are_objected_to():
    x = kn.Observable("x", -5, 5)
    events = np.random.default_rng(1).normal(size=200)
    narrow, wide = kn.Parameter("narrow", 100), kn.Parameter("wide", 100)
    cost = kn.unbinned_nll(narrow * kn.pdf.gauss(x, 0, 0.7) + wide * kn.pdf.gauss(x, 0, 2), events)
    with pytest.warns(kn.ResultWarning, match="starting values"):
        np.asarray(cost.sweights[:, 0])
    shape = kn.pdf.gauss(x, kn.Parameter("center", 0), 1)
    with pytest.raises(kn.InputError, match=r"evaluate\(cost.sweights, result\)"):
        kn.unbinned_nll(shape, events, weights=cost.sweights[:, 0])
    weights = kn.evaluate(cost.sweights, kn.fit(cost))[:, 0]
    with pytest.warns(kn.ResultWarning, match="only the errors of knode.fit"):
        kn.Objective(kn.unbinned_nll(shape, events, weights=weights))


def test_counts_in_the_place_of_the_expectation_get_a_warning():
    with pytest.warns(kn.ResultWarning, match="the expectation comes first"):
        kn.fit(kn.poisson([4, 6], kn.Parameter("n", 4, min=1) * np.ones(2), form="ratio"))


def test_slips_in_an_unbinned_model_are_named():
    x, events = kn.Observable("x", 0, 10), {"x": [4.0, 5.0], "good": [True, False]}
    peak, flat = kn.pdf.gauss(x, 5, 1), kn.pdf.exponential(x, 0)
    with pytest.raises(kn.InputError, match="give every species a yield"):
        kn.unbinned_nll(kn.Parameter("n", 100) * peak + flat, events)
    assert float(kn.unbinned_nll(0.25 * peak + flat, events)) == pytest.approx(
        float(kn.unbinned_nll(0.25 * peak + 0.75 * flat, events))
    )
    with pytest.raises(kn.InputError, match="in 'good == True': write 1 for True"):
        kn.unbinned_nll(peak, events, where="good == True")
    with pytest.raises(kn.InputError, match="unbinned_nll makes a cost"):
        kn.fit(peak)
