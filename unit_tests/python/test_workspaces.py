"""HistFactory workspaces beside pyhf: published ones by its stored results, and random ones."""

import gzip
import json
import os
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import ROOT, run

import knode as kn

WORKSPACE, PATCHSET = ROOT / "inputs/workspace.json", ROOT / "inputs/patchset.json"
POINT = f"{PATCHSET}:signal_400_100"
few_events = pytest.mark.filterwarnings("ignore:.*(asymptotic formulas|toys).*")


@pytest.fixture
def pyhf():
    return pytest.importorskip("pyhf")


@pytest.fixture
def published():
    if not (folder := os.environ.get("KNODE_REFERENCE_DATA")):
        pytest.skip("KNODE_REFERENCE_DATA is not set")
    return Path(folder, "histfactory")


def shaped(cost, values):
    return {name: np.reshape(x, cost.parameters[name].shape) for name, x in values.items()}


@few_events
@pytest.mark.parametrize(
    "name", ["data_driven", "displaced_leptons", "sbottom_a", "four_tops", "three_leptons"]
)
def test_published_workspaces_give_pyhfs_results(name, published):
    stored = json.loads((published / "expected.json").read_text())["workspaces"][name]
    patch = stored["patch"] and str(published / stored["patch"])
    patch = (patch, stored["patch_name"]) if stored["patch_name"] else patch
    with warnings.catch_warnings():
        warnings.simplefilter("error", kn.ResultWarning)
        cost = kn.histfactory(published / stored["workspace"], patch)
    assert (cost.poi, cost.measurement) == (stored["poi"], stored["measurement"])
    assert list(cost.channels) == stored["channels"]
    assert sum(each.size for each in cost.parameters.values()) == stored["parameters"]
    for point in stored["points"]:
        values = shaped(cost, point["parameters"])
        assert_allclose(kn.value_and_gradient(cost, values)[0], point["twice_nll"], rtol=1e-11)
        assert_allclose(kn.evaluate(cost.expected, values), point["expected"], rtol=1e-11)

    result, best = kn.fit(cost), stored["best_fit"]
    assert len(result.names) == stored["free_parameters"]
    assert_allclose(result.minimum, best["twice_nll"], atol=1e-5, rtol=0)
    for key, value in shaped(cost, best["parameters"]).items():
        assert_allclose(result.values[key], value, atol=1e-3, rtol=2e-4, err_msg=key)
    test = stored["hypotest"]
    for each in cost, kn.histfactory(published / stored["workspace"], patch, barlow_beeston=True):
        found = kn.cls(each, test["mu"])
        assert_allclose(found.observed, test["cls_observed"], rtol=2e-4)
        assert_allclose(found.expected, test["cls_expected"], rtol=2e-4)


@few_events
@pytest.mark.parametrize("name, patch", [("top_higgs_fcnc", None), ("sleptons", "sleptons_patch")])
def test_the_other_published_workspaces_give_limits(name, patch, published):
    cost = kn.histfactory(published / f"{name}.json.gz", patch and published / f"{patch}.json")
    found = kn.limit(cost, points=0)
    assert_allclose(kn.cls(cost, found.observed).observed, 0.05, rtol=2e-3)
    assert_allclose(kn.cls(cost, found.expected[2]).expected[2], 0.05, rtol=2e-3)


@few_events
def test_toys_of_three_leptons_converge_and_follow_the_formulas(published):
    patch = published / "three_leptons_patchset.json.gz", "3Lconfig_MLL_v2p2_CRs_WZ_300_240"
    found = kn.cls(kn.histfactory(published / "three_leptons.json.gz", patch), 1, toys=100)
    assert found.failed == 0
    # With the signal, the statistic is 0 or a chi-square of one degree, each half of the time.
    assert_allclose(found.signal_toys.mean(), 0.5, atol=0.4)
    assert_allclose(np.median(found.null_toys), found.asimov_statistic, rtol=0.35)


def random_workspace(random):
    """It has all modifiers, empty bins, bins without errors, and settings for some parameters."""

    def sometimes_zero(numbers):
        return (numbers * (random.random(len(numbers)) > 0.15)).tolist()

    def modifier(name, kind, data=None):
        return {"name": name, "type": kind, "data": data}

    channels, observations, settings = [], [], []
    for channel in random.permutation(["b", "a", "C"])[: random.integers(1, 4)].tolist():
        bins, samples = int(random.integers(1, 4)), []
        for sample in "signal", "z", "y":
            nominal = random.uniform(5, 40, bins)
            nominal = np.array(sometimes_zero(nominal)) if sample != "z" else nominal
            offers = [
                modifier("lumi", "lumi"),
                modifier("norm", "normfactor"),
                modifier(f"factor_{bins}", "shapefactor"),
                modifier(
                    f"stat_{channel}", "staterror", sometimes_zero(random.uniform(0, 3, bins))
                ),
                modifier(
                    f"{sample}_{channel}", "shapesys", sometimes_zero(random.uniform(1, 5, bins))
                ),
            ]
            for name in "alpha", "beta":
                high, low = np.exp(random.normal(0, 0.2, 2)).tolist()
                up, down = (nominal + random.normal(0, 0.4, (2, bins))).tolist()
                offers.append(modifier(name, "normsys", {"hi": high, "lo": low}))
                offers.append(modifier(name, "histosys", {"hi_data": up, "lo_data": down}))
            modifiers = [each for each in offers if random.random() < 0.5]
            modifiers += [modifier("mu", "normfactor")] * (sample == "signal")
            samples.append({"name": sample, "data": nominal.tolist(), "modifiers": modifiers})
        channels.append({"name": channel, "samples": samples})
        observations.append({"name": channel, "data": sometimes_zero(random.uniform(20, 90, bins))})
        settings.append({"name": f"stat_{channel}", "fixed": bool(random.random() < 0.2)})
    lumi = {"auxdata": [1.01], "sigmas": [0.03], "inits": [0.99], "bounds": [[0.5, 1.5]]}
    settings = settings[:1] + [
        {"name": "lumi", **lumi},
        {"name": "beta", "auxdata": [0.3], "inits": [-0.2], "bounds": [[-3, 4]]},
        {"name": "unused", "fixed": True},
    ]
    return {
        "channels": channels,
        "observations": observations[::-1],
        "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": settings}}],
        "version": "1.0.0",
    }


@pytest.mark.filterwarnings("ignore:.*expectation is negative")
@pytest.mark.parametrize("seed", range(30))
def test_random_workspaces_agree_with_pyhf(seed, pyhf):
    random = np.random.default_rng(seed)
    workspace = pyhf.Workspace(random_workspace(random))
    model, cost = workspace.model(), kn.histfactory(workspace)
    config, data = model.config, workspace.data(model)

    def setting(key):
        return np.concatenate(
            [np.ravel(getattr(cost.parameters[n], key)) for n in config.par_order]
        )

    assert set(cost.parameters) == set(config.par_order)
    assert_allclose(setting("value"), config.suggested_init())
    assert_allclose(np.transpose([setting("min"), setting("max")]), config.suggested_bounds())
    assert setting("fixed").tolist() == config.suggested_fixed()

    def twice_nll(x):
        return -2 * float(model.logpdf(x, data)[0])

    for _ in range(3):
        is_alpha = setting("min") < 0
        x = np.where(
            is_alpha, random.uniform(-2, 2, len(is_alpha)), random.uniform(0.7, 1.3, len(is_alpha))
        )
        values = shaped(cost, {name: x[config.par_slice(name)] for name in config.par_order})
        value, gradient = kn.value_and_gradient(cost, values)
        assert_allclose(value, twice_nll(x), rtol=1e-11)
        assert_allclose(
            kn.evaluate(cost.expected, values), model.expected_actualdata(x), rtol=1e-11
        )
        step = 1e-6 * random.normal(size=len(x)) * ~setting("fixed")
        slope = sum(np.sum(gradient[name] * step[config.par_slice(name)]) for name in gradient)
        assert_allclose(
            slope, (twice_nll(x + step) - twice_nll(x - step)) / 2, rtol=1e-5, atol=1e-11
        )


@pytest.mark.filterwarnings("ignore::knode.ResultWarning")
@pytest.mark.parametrize("seed", range(30))
def test_barlow_beeston_gives_the_minimum_over_its_factors(seed):
    workspace = random_workspace(np.random.default_rng(seed))
    plain, solved = kn.histfactory(workspace), kn.histfactory(workspace, barlow_beeston=True)
    for name in solved.parameters:
        plain.parameters[name].fixed = True
    is_free = any(not np.all(each.fixed) for each in plain.parameters.values())
    lowest = kn.fit(plain, errors=False, tolerance=1e-9).minimum if is_free else float(plain)
    assert_allclose(float(solved), lowest, atol=1e-6, rtol=0)


@few_events
def test_toys_agree_with_pyhfs_toys(pyhf):
    model = pyhf.simplemodels.uncorrelated_background([6.0], [5.0], [2.0])
    workspace = pyhf.Workspace.build(model, [6.0])
    np.random.seed(1)
    calculator = pyhf.infer.calculators.ToyCalculator(
        workspace.data(model), model, ntoys=(count := 600), track_progress=False
    )
    with_signal, without = calculator.distributions(1.0)
    found = kn.cls(kn.histfactory(workspace), 1, toys=20_000)
    assert_allclose(found.observed_statistic, calculator.teststatistic(1.0), atol=1e-4)
    assert found.failed == 0
    for ours, theirs in (found.signal_toys, with_signal), (found.null_toys, without):
        for statistic in 0.5, 0.999 * found.observed_statistic, 4:
            p = np.mean(ours >= statistic)
            assert abs(theirs.pvalue(statistic) - p) < 3.5 * np.sqrt(p * (1 - p) / count)


def test_files_dicts_and_pyhfs_objects_give_one_cost(pyhf, tmp_path):
    spec, patches = json.loads(WORKSPACE.read_text()), json.loads(PATCHSET.read_text())
    patchset, name = pyhf.PatchSet(patches), "signal_400_100"
    (packed := tmp_path / "w.json.gz").write_bytes(gzip.compress(WORKSPACE.read_bytes()))
    expected = float(kn.histfactory(WORKSPACE, POINT))
    assert expected != float(kn.histfactory(WORKSPACE))
    assert kn.fit(kn.load_job(packed)).minimum == kn.fit(kn.histfactory(spec)).minimum
    with warnings.catch_warnings():
        warnings.simplefilter("error", kn.ResultWarning)
        for workspace, patch in [
            (packed, [POINT]),
            (spec, (patches, name)),
            (pyhf.Workspace(spec), (patchset, name)),
            (spec, patchset[name]),
            (spec, list(patchset[name].patch)),
            (patchset.apply(spec, name), None),
        ]:
            assert float(kn.histfactory(workspace, patch)) == expected
    spec["channels"][0]["samples"][0]["data"] = np.array([1, np.nan, 3, 4])
    with pytest.raises(kn.InputError, match="the workspace: /channels/0/samples/0/data/1: .*NaN"):
        kn.histfactory(spec)
    with pytest.raises(kn.InputError, match="must be a path or a dict"):
        kn.histfactory(3)


def test_a_workspace_adds_to_an_unbinned_likelihood(tmp_path):
    search = kn.histfactory(WORKSPACE, POINT)
    mu, x = search.parameters["mu"], kn.Observable("x", 0, 1)
    unbinned = kn.unbinned_nll((40 * mu + 10) * kn.pdf.flat(x), np.linspace(0.1, 0.9, 22))
    counted = kn.poisson(40 * mu + 10, 22.0)
    ours, by_counts = kn.limit(search + unbinned, points=0), kn.limit(counted + search, points=0)
    assert ours.poi == "mu" and ours.observed < kn.limit(search, points=0).observed
    assert_allclose(
        [ours.observed, *ours.expected], [by_counts.observed, *by_counts.expected], 1e-3
    )

    rate = kn.Parameter("rate", 2, min=0)
    halved = kn.histfactory(WORKSPACE, POINT, parameters={"mu": rate / 2})
    assert_allclose(kn.cls(halved, 2, poi=rate).observed, kn.cls(search, 1).observed, rtol=1e-4)
    parts = sum(search.yields("signal_region", name) for name in search.channels["signal_region"])
    assert_allclose(kn.evaluate(parts), kn.evaluate(search.yields("signal_region")))
    assert_allclose(kn.evaluate(search.yields("control", "diboson")), [90, 70, 50, 30])

    named_otherwise = kn.histfactory(WORKSPACE, POINT, parameters=search.parameters | {"mu": rate})
    with pytest.raises(kn.InputError, match="different parameters of interest, 'mu' and 'rate'"):
        kn.limit(search + named_otherwise)

    (copy := tmp_path / "w.json").write_text(WORKSPACE.read_text())
    with pytest.raises(kn.InputError, match="input"):
        kn.fit(kn.histfactory(copy) + counted).save(copy)


def test_the_bands_are_the_propagated_errors():
    search = kn.histfactory(WORKSPACE, POINT)
    result, group = kn.fit(search), "/channels/workspace/control"
    assert result.at_limit == ["mu"]
    search.parameters["mu"].value, search.parameters["mu"].fixed = 0, True
    yields = kn.fit(search, derived={"y": search.yields("control")}).derived["y"]
    assert_allclose(result.datasets[f"{group}/postfit"].sum(axis=0), yields.value, 1e-4)
    assert_allclose(result.datasets[f"{group}/postfit_errors"], yields.error, 1e-3)
    # The luminosity, the energy scale, the diboson's normalisation and the samples' statistics.
    parts = [0.02 * 910, (803.6 + 88.2 - 833.1 - 91.4) / 2, 90 * 0.139, np.hypot(8.6, 2.8)]
    assert_allclose(result.datasets[f"{group}/prefit_errors"][0], np.linalg.norm(parts), rtol=3e-3)
    assert kn.plot.yields(result, "control").get_legend()


def test_a_patchset_is_tested_in_one_run(tmp_path):
    signals = kn.patchset(
        WORKSPACE, PATCHSET, values={"lumi": 1.02}, fix=["lumi", "fakes_shape[1]"]
    )
    limits, tested = pickle.loads(pickle.dumps(kn.limit(signals))), kn.cls(signals, 1)
    assert limits.names == list(signals) and limits.labels == ["m_parent", "m_child"]
    assert ((limits.observed < 1) == (tested.observed < 0.05)).all()
    k = limits.names.index("signal_400_100")
    assert limits.values[k].tolist() == [400, 100]
    assert_allclose(limits.expected[k], kn.limit(signals["signal_400_100"]).expected, rtol=1e-3)
    limits.save(tmp_path / "grid.h5")
    assert "grid_exclusion.png" in run("knode-plot", tmp_path / "grid.h5").stdout
    run("knode", "run", WORKSPACE, "-o", tmp_path / "run.h5")
    assert "run_output_expected.png" in run("knode-plot", tmp_path / "run.h5").stdout
    with pytest.raises(kn.InputError, match="only cls and limit"):
        kn.fit(signals)


@few_events
def test_a_limit_beyond_the_bounds_is_infinite(published):
    signals = kn.patchset(published / "sbottom_a.json.gz", published / "sbottom_a_patchset.json.gz")
    with pytest.warns(kn.ResultWarning, match="likewise for .* infinite, because even the largest"):
        limits = kn.limit(signals)
    assert len(limits.warnings) < 10 and not np.isnan(limits.observed).any()
    assert ((limits.observed == np.inf) == (kn.cls(signals, 10).observed > 0.05)).all()
