"""General densities as jobs for the `knode` command."""

import os

import h5py
import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from support import failure, run
from test_mpi import MPI

import knode as kn

stats = pytest.importorskip("scipy.stats")

RANDOM = np.random.default_rng(1)
SIZE = 9000
DATA = {
    "t": RANDOM.normal(0.2, 0.5, SIZE).clip(-1.9, 1.9),
    "s": RANDOM.uniform(0.4, 0.6, SIZE),
    "run": RANDOM.choice([3.0, 7], SIZE),
    "x": RANDOM.uniform(size=SIZE),
    "y": RANDOM.uniform(size=SIZE),
    "w": RANDOM.uniform(-0.2, 2, SIZE),
    "mc_x": RANDOM.uniform(size=5000),
    "mc_y": RANDOM.uniform(size=5000),
    "mc_w": RANDOM.uniform(size=5000),
}

RUNS = """
parameters: {a: 0.1, b: 0.3, scale: 1.1, n3: 4000, n7: 5000}
nodes:
  nll:
    op: unbinned_nll
    observables:
      t: {range: [-2, 2], label: Time, unit: ps}
      s: {range: [0.4, 0.6], conditional: true}
      run: {categories: [3, 7]}
    species:
      - yield: {run: [n3, n7]}
        factors: [{pdf: gauss, of: t, mean: {run: [a, b]}, sigma: scale * s}]
    bins: {t: 8}
    projections:
      early: {of: t, bins: 4, slice: {run: 3}}
      both: {of: [t, run], bins: [4, 2]}
minimize: nll
"""

WAVES = """
parameters: {size: 0.8, phase: 0.5}
nodes:
  nll:
    op: unbinned_nll
    observables: &square {x: [0, 1], y: [0, 1]}
    define: &waves {first: 1 + x, second: size * exp(1j * phase) * y}
    sample: &sample {x: mc_x, y: mc_y, weights: mc_w}
    weights: w
    species:
      - factors:
          - {pdf: formula, formula: abs2(first + second)}
          - {pdf: acceptance, formula: 1 - x / 2}
    extended: false
  shares:
    op: fit_fractions
    observables: *square
    define: *waves
    sample: *sample
    amplitudes: {one: first, two: second}
outputs: [shares.one, shares.two]
minimize: nll
"""

SMEARED = """
parameters: {mean: 0.1, sigma: 0.3, k: 1.5}
nodes:
  smeared:
    op: unbinned_nll
    observables: {t: [-2, 2]}
    extended: false
    species:
      - factors:
          - pdf: convolution
            components: [{pdf: gauss, mean: mean, sigma: 0.4}, {pdf: gauss, mean: 0, sigma: sigma}]
  each:
    op: unbinned_nll
    observables: {t: [-2, 2], s: {range: [0.4, 0.6], conditional: true}}
    extended: false
    fineness: 0.25
    species: [{factors: [{pdf: formula, formula: 1 / (s + k * (t - mean)^2)}]}]
minimize: [smeared, each]
"""


@pytest.fixture
def job(tmp_path):
    """Writes a job whose inputs are the columns of the data."""
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.update(DATA)

    def write(text):
        inputs = yaml.safe_dump({"inputs": {name: f"data.h5:/{name}" for name in DATA}})
        (path := tmp_path / "job.yaml").write_text(inputs + text)
        return path

    return write


def results(command, path, *options, launcher=()):
    output = path.with_suffix(".h5")
    words = *launcher, "knode", command, path, *options, "-o", output
    run(*words, env=os.environ | MPI, timeout=120)
    found = {}
    with h5py.File(output) as file:
        file.visit(lambda name: found.update({name: file[name]}))
        return {name: each[()] for name, each in found.items() if isinstance(each, h5py.Dataset)}


def by_run(means, scale, edges):
    """Each event's probabilities for the bins, and its density."""
    mean, sigma = np.where(DATA["run"] == 3, *means), scale * DATA["s"]
    norm = stats.norm.cdf(2, mean, sigma) - stats.norm.cdf(-2, mean, sigma)
    shares = np.diff(stats.norm.cdf(np.reshape(edges, (-1, 1)), mean, sigma), axis=0)
    return shares / norm, stats.norm.pdf(DATA["t"], mean, sigma) / norm


def test_a_job_with_categories_and_a_conditional_observable(job):
    path, is_early = job(RUNS), DATA["run"] == 3
    densities = np.where(is_early, 4000, 5000) * by_run([0.1, 0.3], 1.1, [0, 1])[1]
    expected = 2 * (9000 - np.log(densities).sum())
    assert kn.evaluate(kn.load_job(path)) == pytest.approx(expected, rel=1e-12)

    found = results("fit", path)
    values = dict(zip(found["fit/names"].astype(str), found["fit/values"], strict=True))
    assert_allclose([values["n3"], values["n7"]], [is_early.sum(), (~is_early).sum()], rtol=1e-4)
    edges = np.linspace(-2, 2, 5)
    shares = by_run([values["a"], values["b"]], values["scale"], edges)[0]
    counts = np.histogram2d(DATA["t"], DATA["run"], [edges, [0, 5, 10]])[0]
    model = shares @ np.transpose([is_early, ~is_early])
    assert_array_equal(found["maps/nll/both/data"], counts)
    assert_array_equal(found["projections/nll/early/data"], counts[:, 0])
    assert np.all(abs(found["maps/nll/both/model"] - model) < 0.3 * model**0.5)
    assert_allclose(found["projections/nll/early/model"], found["maps/nll/both/model"][:, 0], 1e-6)
    assert_array_equal(found["projections/nll/run/categories"], [3, 7])
    assert found["projections/nll/t/model"].shape == (8,)
    assert found["projections/nll/t/label"] == b"Time" and "projections/nll/s/data" not in found


def test_a_job_with_definitions_a_sample_and_fit_fractions(job):
    def waves(x, y):
        return 1 + x, 0.8 * np.exp(0.5j) * y

    def intensity(x, y):
        return abs(sum(waves(x, y))) ** 2 * (1 - x / 2)

    path, sample, weights = job(WAVES), (DATA["mc_x"], DATA["mc_y"]), DATA["mc_w"]
    density = intensity(DATA["x"], DATA["y"]) / np.average(intensity(*sample), weights=weights)
    expected = -2 * DATA["w"] @ np.log(density)
    assert kn.evaluate(kn.load_job(path)) == pytest.approx(expected, rel=1e-10)
    found = results("run", path)
    total = weights @ abs(sum(waves(*sample))) ** 2
    for name, wave in zip(["one", "two"], waves(*sample), strict=True):
        assert found[f"outputs/shares.{name}"] == pytest.approx(weights @ abs(wave) ** 2 / total)


def test_a_job_with_numerical_integrals(job):
    t, s = DATA["t"], DATA["s"]
    smeared = stats.truncnorm.logpdf(t, -2.1 / 0.5, 1.9 / 0.5, 0.1, 0.5)
    line = stats.cauchy(0.1, (s / 1.5) ** 0.5)
    each = np.log(line.pdf(t) / (line.cdf(2) - line.cdf(-2)))
    loaded = kn.load_job(job(SMEARED))
    assert loaded.evaluate("smeared") == pytest.approx(-smeared.sum(), rel=1e-6)
    assert loaded.evaluate("each") == pytest.approx(-each.sum(), rel=1e-8)


GENERATED = """
parameters: {a: 0.3, scale: 1}
nodes:
  events:
    op: generate
    observables: &observables
      time: [-2, 2]
      tag: {categories: [-1, 1]}
      s: {range: [0.4, 0.6], conditional: true}
    define: &define {width: scale * s}
    species: &species
      - factors:
          - {pdf: gauss, of: time, mean: {tag: [-0.2, 0.2]}, sigma: width}
          - {pdf: formula, of: tag, formula: 1 + a * tag}
    extended: false
    events: 3000
    seed: 4
    at: {a: 0.6, scale: 1.3}
  nll:
    op: unbinned_nll
    from: events
    observables: *observables
    define: *define
    species: *species
    extended: false
outputs: [events.time, events.tag, events.s]
minimize: nll
"""


def test_a_job_fits_its_own_generated_events(job):
    path = job(GENERATED)
    found = results("fit", path)
    time, tag, s = (found[f"outputs/events.{name}"] for name in ("time", "tag", "s"))
    assert_array_equal(s, DATA["s"][:3000])
    mean, sigma = 0.2 * tag, 1.3 * s
    places = stats.truncnorm.cdf(time, (-2 - mean) / sigma, (2 - mean) / sigma, mean, sigma)
    assert stats.kstest(places, "uniform").pvalue > 1e-3
    assert found["fit/values"][0] == pytest.approx(tag.mean(), abs=1e-4)
    assert np.all(abs(found["fit/values"] - [0.6, 1.3]) < 4 * found["fit/errors"])
    toys = results("toys", path, "-n", 10)
    assert np.all(abs(toys["toys/values"] - [0.3, 1]) < 4.5 * toys["toys/errors"])
    asimov = results("toys", path, "-n", 1, "--kind", "asimov")
    assert asimov["toys/errors"][0, 0] == pytest.approx((0.91 / 3000) ** 0.5, rel=1e-3)


@pytest.mark.parametrize(("text", "ranks"), [(RUNS, 2), (WAVES, 3), (SMEARED, 3)], ids=list("abc"))
def test_ranks_that_read_their_own_rows_get_the_same_value_and_gradient(job, text, ranks):
    if not kn.info()["mpi"]:
        pytest.skip("this build has no MPI")
    path = job(text)
    alone = results("run", path, "--gradient")
    shared = results("run", path, "--gradient", launcher=("mpirun", "-np", ranks))
    assert any("gradient" in name for name in alone) and shared.keys() == alone.keys()
    for name, array in alone.items():
        assert_array_equal(shared[name], array, err_msg=name)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (RUNS, "{run: [a, b]}", "{run: [a]}", "2 categories but 1 values"),
        (RUNS, "{run: [a, b]}", "{s: [a, b]}", "a discrete observable"),
        (RUNS, "categories: [3, 7]", "categories: [7, 3]", "'run'"),
        (RUNS, "categories: [3, 7]", "categories: [3, 7], range: [0, 9]", "not both"),
        (RUNS, "conditional: true", "conditonal: true", "'conditional'"),
        (RUNS, ", conditional: true", "", "uses 's', which has no PDF"),
        (RUNS, "scale * s", "scale * w * s", "must be declared as an observable"),
        (RUNS, "scale * s", "scael * s", "'scael'"),
        (RUNS, "slice: {run: 3}", "slice: {run: 4}", "no category"),
        (WAVES, "first: 1 + x", "first: 1 + first", "'first'"),
        (WAVES, "first: 1 + x", "size: 1, first: 1 + x", "'size' is used twice"),
        (WAVES, "abs2(first + second)", "first + second", "complex"),
        (WAVES, "y: mc_y", "y: y", "differ in length"),
        (WAVES, "y: mc_y", "z: mc_y", "'z'"),
        (SMEARED, "fineness: 0.25", "fineness: 100", "'fineness' must lie between"),
        (GENERATED, "a: 0.6", "b: 0.6", "'b'"),
    ],
    ids=lambda given: given if len(given) < 50 else "",
)
def test_a_bad_job_is_refused_with_its_line(job, text, old, new, message):
    assert old in text
    refusal = failure("knode", "run", job(text.replace(old, new)))
    assert message in refusal and "job.yaml:" in refusal
