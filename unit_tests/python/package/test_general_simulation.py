"""Generated events, toys, Asimov data, intervals and several ranks, for general densities."""

import os
import warnings

import numpy as np
import pytest
from common import script
from numpy.testing import assert_allclose, assert_array_equal
from test_mpi import MPI

import knode as kn

stats = pytest.importorskip("scipy.stats")
pytestmark = pytest.mark.filterwarnings("error::knode.ResultWarning")

x, y = kn.Observable("x", 0, 1), kn.Observable("y", 0, 1)
t, s = kn.Observable("t", -2, 2), kn.Observable("s", 0.2, 2, conditional=True)
q = kn.Category("q", [-1, 1])
EDGES = np.linspace(0, 1, 9)
CENTRES = (EDGES[1:] + EDGES[:-1]) / 2


def drawn(*arguments, seed=1, **options):
    return kn.evaluate(kn.generate(*arguments, seed=seed, **options))


def assert_counts_follow(counts, shares):
    expected = np.ravel(shares) / np.sum(shares) * np.sum(counts)
    assert stats.chisquare(np.ravel(counts), expected).pvalue > 1e-3


def assert_uniform(numbers):
    assert stats.kstest(numbers, "uniform").pvalue > 1e-3


def assert_unit_pulls(toys):
    assert toys.converged.all()
    for name in toys.names:
        pulls = toys.pulls[name]
        assert abs(pulls.mean()) < 4 / pulls.size**0.5, name
        assert abs(pulls.std() - 1) < 4 / (2 * pulls.size) ** 0.5, name


def smeared_cdf(values, mean, sigma):
    return stats.truncnorm.cdf(values, (-2 - mean) / sigma, (2 - mean) / sigma, mean, sigma)


def twisted(a):
    """It is linear in each observable, so its mean in a bin is its value at the centre."""
    return kn.pdf.formula([x, y], 1 + a * (2 * x - 1) * (2 * y - 1))


def square_events(count):
    return dict(zip("xy", np.random.default_rng(1).uniform(size=(2, count)), strict=True))


def time_events(count):
    random = np.random.default_rng(1)
    return {"t": random.uniform(-2, 2, count), "s": random.choice([0.3, 0.6, 1.5], count)}


def test_events_follow_a_formula_of_two_observables():
    a = kn.Parameter("a", 0.1)
    events = drawn(twisted(a), 20_000, at={"a": 0.9})
    counts = np.histogram2d(events["x"], events["y"], [EDGES, EDGES])[0]
    assert_counts_follow(counts, 1 + 0.9 * np.outer(2 * CENTRES - 1, 2 * CENTRES - 1))
    assert counts.sum() == len(set(events["x"])) == 20_000 and not events["species"].any()


def test_an_event_depends_only_on_the_seed_and_its_number():
    many, few = drawn(twisted(0.5), 5000), drawn(twisted(0.5), 10)
    assert_array_equal(many["x"][:10], few["x"])
    assert not set(drawn(twisted(0.5), 100, seed=2)["x"]) & set(many["x"])
    assert drawn(twisted(0.5), 0)["x"].shape == (0,)


def test_events_follow_a_formula_of_five_observables():
    axes = [kn.Observable(f"x{k}", 0, 1) for k in range(5)]
    events = drawn(kn.pdf.formula(axes, kn.exp(-sum(k * u for k, u in enumerate(axes)) / 2)), 5000)
    assert_uniform(events["x0"])
    for k in range(1, 5):
        assert_uniform(np.expm1(-k / 2 * events[f"x{k}"]) / np.expm1(-k / 2))


def test_events_take_the_given_rows_in_turn():
    given = np.array([0.2, 0.5, 2])
    events = drawn(kn.pdf.gauss(t, 0.3, s), 9001, given={"s": given})
    assert_array_equal(events["s"], np.resize(given, 9001))
    for k, sigma in enumerate(given):
        assert_uniform(smeared_cdf(events["t"][k::3], 0.3, sigma))


def test_events_follow_a_product_with_a_conditional_factor():
    error = kn.Observable("error", 0.2, 2)
    events = drawn(kn.pdf.gauss(t, 0.3, error) * kn.pdf.exponential(error, -1), 10_000)
    assert_uniform(stats.truncexpon.cdf(events["error"], 1.8, 0.2))
    assert_uniform(smeared_cdf(events["t"], 0.3, events["error"]))


def test_events_follow_a_convolution():
    model = kn.pdf.convolution(kn.pdf.gauss(t, 0.1, 0.3), kn.pdf.gauss(t, 0, 0.4))
    assert_uniform(smeared_cdf(drawn(model, 20_000)["t"], 0.1, 0.5))


def test_events_follow_a_tag_and_an_acceptance():
    events = drawn(kn.pdf.formula([x, q], 1 + 0.6 * q) * kn.pdf.acceptance(2 + q * x), 20_000)
    counts = [np.histogram(events["x"][events["q"] == tag], EDGES)[0] for tag in (-1, 1)]
    assert_counts_follow(counts, [0.4 * (2 - CENTRES), 1.6 * (2 + CENTRES)])
    assert np.sum(counts) == 20_000


def test_events_follow_the_yields_of_twenty_categories():
    run = kn.Category("run", range(40, 0, -2))
    means, yields = np.linspace(-1, 1, 20), np.arange(10.0, 30)
    events = drawn(run.select(yields) * kn.pdf.gauss(t, run.select(means), 0.3), 10_000)
    place = ((40 - events["run"]) / 2).astype(int)
    assert_counts_follow(np.bincount(place), yields)
    assert_uniform(smeared_cdf(events["t"], means[place], 0.3))


def test_the_species_of_an_event_has_its_shape():
    events = drawn(100 * kn.pdf.formula([x, y], x * y) + 300 * twisted(0), 10_000)
    assert_counts_follow(np.bincount(events["species"].astype(int)), [1, 3])
    assert_uniform(events["x"][events["species"] == 0] ** 2)
    assert_uniform(events["x"][events["species"] == 1])


def test_a_negative_yield_makes_a_dip():
    dip = kn.pdf.formula([x, y], x * y)
    events = drawn(-20 * dip + 100 * twisted(0), 20_000)
    counts = np.histogram2d(events["x"], events["y"], [EDGES, EDGES])[0]
    assert_counts_follow(counts, 100 - 80 * np.outer(CENTRES, CENTRES))
    assert (events["species"] == 1).all()
    with pytest.raises(kn.ComputeError, match="negative"):
        drawn(-30 * dip + 100 * twisted(0), 100)


def test_events_are_drawn_from_a_weighted_sample():
    sample = square_events(60_000)
    events = drawn(kn.pdf.formula([x, y], x), 5000, sample=sample, sample_weights="y")
    assert set(events["x"]) <= set(sample["x"])
    assert_uniform(events["x"] ** 2)
    assert_uniform(events["y"] ** 2)
    with pytest.warns(kn.ResultWarning, match="repeats"):
        drawn(twisted(0.5), 1000, sample=square_events(1000))


def spike(width, **options):
    """Half of the events lie in a narrow peak along x."""
    peak = kn.exp(-(((x - 0.3217) / width) ** 2) / 2) / (width * (2 * np.pi) ** 0.5)
    return kn.pdf.formula([x, y], (1 + peak) * (1 + y), **options)


def assert_spike_is_there(events, width):
    is_near = abs(events["x"] - 0.3217) < 6 * width
    assert_counts_follow([is_near.sum(), (~is_near).sum()], [1 + 12 * width, 1 - 12 * width])


@pytest.mark.parametrize("width", [1e-3, 1e-7])
def test_a_spike_whose_place_is_given_is_drawn(width):
    assert_spike_is_there(drawn(spike(width, peaks=[(0.3217, width)]), 5000), width)


@pytest.mark.parametrize(
    ("width", "integral"),
    [(3e-3, None), (1e-3, None), (1e-4, None), (1e-5, None), (1e-6, None), (1e-4, 3), (1e-9, 3)],
)
def test_a_hidden_spike_gives_a_right_sample_or_an_error(width, integral):
    try:
        events = drawn(spike(width, **({"integral": integral} if integral else {})), 5000)
    except kn.ComputeError as error:
        assert "'peaks'" in str(error)
    else:
        assert_spike_is_there(events, width)


def test_an_unbounded_density_gives_a_right_sample_or_an_error():
    try:
        events = drawn(kn.pdf.formula([x, y], (1 + y) / kn.sqrt(x)), 20_000)
    except kn.ComputeError as error:
        assert "unbounded" in str(error) or "'peaks'" in str(error)
    else:
        assert_uniform(events["x"] ** 0.5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (None, "'given' must be a table"),
        ({"s": [1, 3]}, "'s' lies outside its range.* row 1"),
        ({"s": [np.nan]}, "'s' lies outside its range.* row 0"),
        ({"s": np.empty(0)}, "at least one row"),
    ],
)
def test_generate_refuses_bad_conditions(given, message):
    with pytest.raises((kn.InputError, kn.ComputeError), match=message):
        drawn(kn.pdf.gauss(t, 0, s), 5, given=given)


def tagged_cost():
    n, a = kn.Parameter("n", 300), kn.Parameter("a", 0.3)
    events = {"x": [0.5, 0.2], "q": [1, -1]}
    return kn.unbinned_nll(n * kn.pdf.formula([x, q], 1 + a * q * x), events)


def conditional_cost(extended=False, **options):
    model = kn.pdf.gauss(t, kn.Parameter("mean", 0.3), kn.Parameter("scale", 1, min=0.1) * s)
    model = kn.Parameter("n", 400, min=0) * model if extended else model
    return kn.unbinned_nll(model, time_events(400), **options)


def category_cost():
    n, means = kn.Parameter("n", [200, 400]), kn.Parameter("means", [-0.5, 0.5])
    model = q.select(n) * kn.pdf.gauss(t, q.select(means), 0.5)
    return kn.unbinned_nll(model, {"t": [0, 1], "q": [1, -1]})


def sideband_cost():
    model = kn.Parameter("n", 500) * twisted(kn.Parameter("a", 0.2))
    return kn.unbinned_nll(model, square_events(10), ranges={"x": [(0, 0.2), (0.6, 1)]})


def sampled_cost():
    sample = square_events(3000)
    model = kn.pdf.formula([x, y], kn.exp(kn.Parameter("a", 1) * x * y))
    return kn.unbinned_nll(model, square_events(200), sample=sample, sample_weights="0.5 + x")


COSTS = {
    "extended": tagged_cost,
    "conditional": conditional_cost,
    "conditional_sub_range": lambda: conditional_cost(ranges={"t": (-1, 2)}),
    "extended_conditional_sub_range": lambda: conditional_cost(True, ranges={"t": (-1, 2)}),
    "sub_range_of_the_condition": lambda: conditional_cost(True, ranges={"s": (0.2, 1)}),
    "categories": category_cost,
    "sub_ranges": sideband_cost,
    "sample": sampled_cost,
}


@pytest.mark.parametrize("name", COSTS)
def test_toys_have_unit_pulls_whatever_the_batch(name):
    cost = COSTS[name]()
    toys = kn.toys(cost, 150, seed=1)
    assert_unit_pulls(toys)
    assert_array_equal(kn.toys(cost, 7, seed=1, batch=3).minimum, toys.minimum[:7])


def test_the_size_of_an_extended_toy_is_a_poisson_number():
    sizes = kn.toys(tagged_cost(), 200, seed=2, at={"n": 50, "a": 0}, fit_fixed="a").values["n"]
    assert_allclose(sizes, sizes.round(), atol=0.02)
    assert abs(sizes.mean() - 50) < 2 and abs(sizes.var() / 50 - 1) < 0.4


def test_a_yield_from_conditional_sidebands_has_the_right_error_or_a_warning():
    events = time_events(400)
    model = kn.Parameter("n", 400) * kn.pdf.gauss(t, 0, s)
    cost = kn.unbinned_nll(model, events, ranges={"t": [(-2, -0.5), (0.5, 2)]})
    shares = 2 * smeared_cdf(-0.5, 0, events["s"][abs(events["t"]) > 0.5])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", kn.ResultWarning)
        result = kn.fit(cost)
    assert result.values["n"] == pytest.approx(np.sum(1 / shares), rel=1e-3)
    assert result.warnings or result.errors["n"] == pytest.approx(sum(shares**-2) ** 0.5, rel=0.05)


def test_conditional_toys_need_real_events():
    model = kn.Parameter("n", 100) * kn.pdf.gauss(t, 0, s)
    with pytest.raises((kn.InputError, kn.ComputeError), match="conditional"):
        kn.toys(kn.unbinned_nll(model, time_events(0)), 2)


def test_toys_refuse_weights():
    with pytest.raises(kn.InputError, match="toys cannot draw the weights"):
        kn.toys(conditional_cost(weights="s"), 2)


@pytest.mark.parametrize("name", COSTS)
def test_a_fit_of_asimov_data_returns_the_truth(name):
    cost = COSTS[name]()
    start = kn.Objective(cost)
    truth = dict(zip(start.names, 1.1 * start.start, strict=True))
    result = kn.fit(kn.asimov(cost, truth), tolerance=1e-10)
    for key, value in truth.items():
        assert abs(result.values[key] - value) < 1e-3 * result.errors[key], key


def test_asimov_data_has_no_points_whose_density_underflows():
    u, v = kn.Observable("u", 0, 1), kn.Observable("v", 0, 1)
    width = kn.Parameter("width", 0.02, min=1e-3)
    model = kn.pdf.formula([u, q], (2 + q) * kn.exp(-(((u - 0.4) / width) ** 2) / 2))
    model = kn.Parameter("n", 1000) * model * kn.pdf.gauss(v, 0.4, width)
    result = kn.fit(kn.asimov(kn.unbinned_nll(model, {"u": [0.4], "v": [0.4], "q": [1]})))
    assert result.values == pytest.approx({"n": 1000, "width": 0.02}, rel=1e-4)


def test_asimov_data_follows_a_peak_that_moves_with_a_conditional_observable():
    model = kn.Parameter("n", 400) * kn.pdf.gauss(t, s - 1, 0.003)
    events = {"t": np.linspace(-0.8, 1, 40), "s": np.linspace(0.2, 2, 40)}
    result = kn.fit(kn.asimov(kn.unbinned_nll(model, events)))
    assert result.values["n"] == pytest.approx(400, abs=0.2)


def test_asimov_errors_are_those_of_the_fisher_information():
    errors = kn.fit(kn.asimov(tagged_cost())).errors
    information = (np.arctanh(0.3) - 0.3) / 0.3**3
    assert_allclose([errors["n"], errors["a"]], [300**0.5, (300 * information) ** -0.5], rtol=1e-3)
    wide = kn.Observable("t", -20, 20)
    events = time_events(3000)
    cost = kn.unbinned_nll(kn.pdf.gauss(wide, kn.Parameter("mean", 0), s), events)
    error = kn.fit(kn.asimov(cost)).errors["mean"]
    assert error == pytest.approx(np.sum(events["s"] ** -2) ** -0.5, rel=0.04)


def test_an_interval_of_a_weighted_mean_is_the_gaussian_one():
    events = time_events(30)
    model = kn.pdf.gauss(kn.Observable("t", -12, 12), kn.Parameter("mean", 0), s)
    best, sigma = np.average(events["t"], weights=events["s"] ** -2), sum(events["s"] ** -2) ** -0.5
    grid = {"mean": best + sigma * np.array([-2.2, -1.7, -1.2, 0, 1.2, 1.7, 2.2])}
    result = kn.interval(kn.unbinned_nll(model, events), grid, toys=300, seed=1)
    assert_allclose((np.array(result.bounds) - best) / sigma, [-1.645, 1.645], atol=0.3)


def test_an_empty_sample_has_the_interval_of_feldman_and_cousins():
    model = kn.Parameter("n", 1, min=0) * kn.pdf.formula([x, q], 2 + q * x)
    cost = kn.unbinned_nll(model, {"x": np.empty(0), "q": np.empty(0)})
    result = kn.interval(cost, {"n": [0, 1, 2, 3.2]}, toys=400, seed=1)
    assert_array_equal(result.accepted, [True, True, True, False])


def test_a_limit_is_that_of_the_plain_model():
    signal, background = kn.Parameter("signal", 5, min=0), kn.Parameter("background", 200, min=0)
    peak, slope = kn.pdf.gauss(x, 0.4, 0.05), kn.pdf.exponential(x, -0.3)
    plain, general = (
        kn.unbinned_nll(signal * shape + background * slope, square_events(200))
        for shape in (peak, peak * kn.pdf.acceptance(x, knots=[0, 1], values=[0.5, 0.5]))
    )
    expected, found = kn.limit(plain, poi=signal), kn.limit(general, poi=signal)
    assert_allclose(
        [found.observed, *found.expected], [expected.observed, *expected.expected], rtol=1e-3
    )
    by_toys = kn.cls(general, 10, poi=signal, toys=300, seed=1)
    assert by_toys.failed == 0
    assert by_toys.observed == pytest.approx(kn.cls(plain, 10, poi=signal).observed, abs=0.12)


ON_RANKS = """
import warnings
from mpi4py import MPI
warnings.simplefilter("ignore", kn.ResultWarning)
world = MPI.COMM_WORLD
pair = world.Split(world.rank // 2)
random = np.random.default_rng(1)
size = 9000
data = {"t": random.normal(0.2, 0.6, size), "s": random.uniform(0.4, 0.8, size)}
data |= {"q": random.choice([-1, 1], size), "w": random.uniform(-0.2, 2, size)}
t, q = kn.Observable("t", -2, 2), kn.Category("q", [-1, 1])
s = kn.Observable("s", 0.4, 0.8, conditional=True)
n, a, b = kn.Parameter("n", size), kn.Parameter("a", 0.1), kn.Parameter("b", 1, min=0.1)
tagged = kn.pdf.formula([t, q], kn.exp(-b * (t - a) ** 2) * (2 + a * q * t / 2))
smeared = kn.pdf.convolution(kn.pdf.gauss(t, a, 0.3), kn.pdf.gauss(t, 0, b / 2))
closed = kn.pdf.gauss(t, a, b * s)
numerical = kn.pdf.formula(t, 1 / (s + b * (t - a) ** 2) ** 2)
few = {name: column[:5] for name, column in data.items()}
slices = {"mixed": {"of": t, "slice": {q: -1}}}
costs = {
    "tagged": kn.unbinned_nll(n * tagged, data, projections=slices),
    "convolution": kn.unbinned_nll(smeared, data),
    "weights": kn.unbinned_nll(n * tagged, data, weights="w"),
    "cut": kn.unbinned_nll(n * closed, data, where="w > 0", ranges={"t": (-1, 2)}),
    "per-event integral": kn.unbinned_nll(numerical, data, fineness=0.25),
    "idle ranks": kn.unbinned_nll(closed, few),
}

def differences(found, alone):
    return [
        path
        for path, array in alone.datasets.items()
        if np.asarray(array).tobytes() != np.asarray(found.datasets[path]).tobytes()
    ]

for name, cost in costs.items():
    # The third rank is alone in its part of the split.
    fewer, shared = kn.fit(cost, comm=pair), kn.fit(cost, comm=world)
    assert shared.converged, name
    assert not differences(shared, fewer), (name, world.rank, differences(shared, fewer))

mixed = n * tagged + kn.Parameter("flat", 10) * kn.pdf.flat(t)
cost = kn.unbinned_nll(mixed, data)
fewer, shared = (kn.fit(cost, outputs={"w": cost.sweights}, comm=c) for c in (pair, world))
assert not differences(shared, fewer), differences(shared, fewer)
for cost in costs["idle ranks"], costs["cut"]:
    fewer, shared = (kn.toys(cost, 4, seed=1, comm=c) for c in (pair, world))
    assert not differences(shared, fewer), differences(shared, fewer)
    fewer, shared = (kn.fit(kn.asimov(cost), comm=c) for c in (pair, world))
    assert fewer.values == shared.values

last = np.arange(size) == size - 2
for model, change, message in [
    (tagged, {"q": np.where(last, 0, data["q"])}, "none of its categories in row 8998"),
    (tagged, {"t": np.where(last, np.nan, data["t"])}, "8998"),
    (kn.pdf.formula([t, q], (t - 1) ** 2 * (2 + a * q)), {"t": np.where(last, 1, 0)}, "event 8998"),
]:
    try:
        kn.fit(kn.unbinned_nll(model, data | change), comm=world)
    except kn.ComputeError as error:
        assert message in str(error), error
    else:
        raise AssertionError(message)
print("agreed", kn.fit(costs["idle ranks"], comm=world).converged)
"""


def test_one_two_and_three_ranks_get_the_same_bits_and_the_same_faults():
    if not kn.info()["mpi"]:
        pytest.skip("this build has no MPI")
    pytest.importorskip("mpi4py")
    # A rank that fails must end the others, which would wait for it.
    code = f"""
from mpi4py import MPI
import traceback
try:
    exec({ON_RANKS!r})
except BaseException:
    traceback.print_exc()
    MPI.COMM_WORLD.Abort(1)
"""
    assert script(code, "mpirun", "-np", "3", env=os.environ | MPI).count("True") == 3
