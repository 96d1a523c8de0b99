"""Likelihoods of general densities, against NumPy, closed forms and the plain models."""

import numpy as np
import pytest
from density_events import DATA, Q, S, T, W, X, Y, Z, between, q, s, stats, t, table, x, y, z
from numpy.testing import assert_allclose

import knode as kn

pytestmark = pytest.mark.filterwarnings("error::knode.ResultWarning")


def parameters(**values):
    return [kn.Parameter(name, value) for name, value in values.items()]


def rule(low, high, order=48):
    points, weights = np.polynomial.legendre.leggauss(order)
    return low + (high - low) * (points + 1) / 2, weights * (high - low) / 2


def smeared(values, mean, sigma):
    return stats.norm.pdf(values, mean, sigma) / between(-2, 2, mean, sigma)


def assert_cost(cost, nll, rtol=1e-10):
    """Compares the value and the gradient with a function of the free parameters, at two points."""
    objective = kn.Objective(cost)

    def twice(point):
        named = {}
        for name, value in zip(objective.names, point, strict=True):
            named.setdefault(name.split("[")[0], []).append(value)
        return 2 * nll(**{name: np.squeeze(values) for name, values in named.items()})

    points = np.array([objective.start, 1.07 * objective.start])
    for point in points:
        value, gradient = objective.value_and_gradient(point)
        assert value == pytest.approx(twice(point), rel=rtol, abs=2 * len(X) * rtol)
        steps = np.diag(1e-5 * point)
        slopes = [(twice(point + step) - twice(point - step)) / (2 * step.sum()) for step in steps]
        assert_allclose(gradient, slopes, rtol=1e-6 + 100 * rtol, atol=1e-5 + 1000 * rtol)
    assert_allclose(objective(points), [*map(objective, points)], rtol=1e-12, atol=1e-10)


def assert_density(model, density, rtol=1e-10, **options):
    cost = kn.unbinned_nll(model, DATA, **options)
    assert_cost(cost, lambda **values: -np.log(density(**values)).sum(), rtol)


def twist(a, x, y):
    """Its integral over the unit square is 1."""
    return 1 + a * (2 * x - 1) * (2 * y - 1)


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_a_formula_of_several_observables(count):
    names = "xyzuv"[:count]
    axes = [kn.Observable(name, 0, 1) for name in names]
    (a,) = parameters(a=0.7)
    total = sum(DATA[name] for name in names)
    assert_density(
        kn.pdf.formula(axes, 2 + kn.cos(a * sum(axes))),
        lambda a: (2 + np.cos(a * total)) / (2 + (((np.exp(1j * a) - 1) / (1j * a)) ** count).real),
        1e-10 if count < 5 else 1e-6,
    )


def test_a_formula_can_be_a_text():
    model = kn.pdf.formula([x, y], "3 + a * x * y^2", a=kn.Parameter("a", 2))
    assert_density(model, lambda a: (3 + a * X * Y**2) / (3 + a / 6))


def test_a_given_integral_is_used_and_checked():
    (a,) = parameters(a=0.5)
    right = kn.pdf.formula([x, y], 1 + a * x * y, integral=1 + a / 4)
    wrong = kn.pdf.formula([x, y], 1 + a * x * y, integral=1 + a / 3)
    assert_density(right, lambda a: (1 + a * X * Y) / (1 + a / 4))
    assert kn.fit(kn.unbinned_nll(right, DATA)).converged
    assert_density(wrong, lambda a: (1 + a * X * Y) / (1 + a / 3))
    cost = kn.unbinned_nll(wrong, DATA)
    assert kn.evaluate(cost.integral_error) == pytest.approx(1 / 27)
    with pytest.warns(kn.ResultWarning, match="'integral' that you have given"):
        kn.fit(cost + ((a - 0.5) / 0.01) ** 2)


def test_a_given_integral_is_not_taken_for_that_of_a_sub_range_or_an_acceptance():
    (a,) = parameters(a=0.5)
    model = kn.pdf.formula([x, y], 1 + a * x * y, integral=1 + a / 4)
    assert_density(
        model, lambda a: (1 + a * X * Y)[X < 0.5] / (0.5 + a / 16), ranges={"x": (0, 0.5)}
    )
    assert_density(model * kn.pdf.acceptance(x), lambda a: X * (1 + a * X * Y) / (0.5 + a / 6))


@pytest.mark.parametrize("path", ["closed", "numerical", "given"])
def test_each_event_has_its_own_integral(path):
    a, b = parameters(a=0.3, b=1.2)
    line = 1 / ((t - a * s) ** 2 + (b * s) ** 2)
    integral = (kn.arctan((2 - a * s) / (b * s)) + kn.arctan((2 + a * s) / (b * s))) / (b * s)
    model = {
        "closed": kn.pdf.breit_wigner(t, a * s, 2 * b * s),
        "numerical": kn.pdf.formula(t, line),
        "given": kn.pdf.formula(t, line, integral=integral),
    }[path]

    def density(a, b):
        line = stats.cauchy(a * S, b * S)
        return line.pdf(T) / (line.cdf(2) - line.cdf(-2))

    assert_density(model, density)


SHAPES = {
    "gauss": [0.2, 0.8],
    "bifurcated_gauss": [0.2, 0.6, 0.9],
    "crystal_ball": [0.2, 0.6, 1.1, 2.5],
    "double_crystal_ball": [0.2, 0.6, 1.1, 2.5, 1.3, 3.5],
    "breit_wigner": [0.2, 0.9],
    "voigt": [0.2, 0.9, 0.5],
    "exponential": [-0.4],
    "chebyshev": [np.array([0.2, 0.1])],
    "polynomial": [np.array([0.1, 0.05])],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_conditional_settings_give_the_sum_of_plain_models(shape):
    bases = [kn.Parameter(f"p{k}", value) for k, value in enumerate(SHAPES[shape])]

    def model(factor):
        settings = [[p[0] * factor, p[1]] if p.shape else p * factor for p in bases]
        return getattr(kn.pdf, shape)(t, *settings)

    general = kn.unbinned_nll(model(s), {"t": T, "s": np.where(Q > 0, 0.8, 1.3)})
    plain = kn.unbinned_nll(model(0.8), T[Q > 0]) + kn.unbinned_nll(model(1.3), T[Q < 0])
    (found, slopes), (expected, wanted) = map(kn.value_and_gradient, (general, plain))
    assert found == pytest.approx(expected, rel=1e-10)
    for name, slope in wanted.items():
        assert_allclose(slopes[name], slope, rtol=1e-7, atol=1e-7)


def test_a_conditional_factor_times_the_pdf_of_its_condition():
    a, b, c = parameters(a=0.3, b=1.2, c=-0.8)
    error = kn.Observable("s", 0.2, 2)
    model = kn.pdf.gauss(t, a, b * error) * kn.pdf.exponential(error, c)

    def of_error(values, c):
        return c * np.exp(c * values) / (np.exp(2 * c) - np.exp(0.2 * c))

    assert_density(model, lambda a, b, c: smeared(T, a, b * S) * of_error(S, c))

    def in_sub_range(a, b, c):
        points, weights = rule(0.2, 2)
        shares = between(0, 2, a, b * points) / between(-2, 2, a, b * points)
        return (smeared(T, a, b * S) * of_error(S, c))[T > 0] / (
            weights @ (shares * of_error(points, c))
        )

    assert_density(model, in_sub_range, ranges={"t": (0, 2)})


def test_each_event_has_its_own_fraction():
    f, a = parameters(f=0.4, a=0.3)
    peak, flat = kn.pdf.gauss(t, a, 0.5), kn.pdf.flat(t)
    for model in f * s * peak + (1 - f * s) * flat, kn.pdf.mixture([peak, flat], [f * s]):
        assert_density(model, lambda f, a: f * S * smeared(T, a, 0.5) + (1 - f * S) / 4)


def test_a_yield_times_fractions_of_each_event_is_fitted_or_refused():
    (n,) = parameters(n=100)
    peak, flat = kn.pdf.gauss(t, 0, 0.5), kn.pdf.flat(t)
    result = kn.fit(kn.unbinned_nll(n * kn.pdf.mixture([peak, flat], [s / 3]), DATA))
    assert result.values[n] == pytest.approx(400, abs=0.1)
    try:
        result = kn.fit(kn.unbinned_nll(n * (s / 3 * peak + (1 - s / 3) * flat), DATA))
    except kn.InputError as error:
        assert "conditional" in str(error)
    else:
        assert result.values[n] == pytest.approx(400, abs=0.1)


def test_a_conditional_model_in_a_sub_range():
    a, b = parameters(a=0.3, b=1.2)
    assert_density(
        kn.pdf.gauss(t, a, b * s),
        lambda a, b: (stats.norm.pdf(T, a, b * S) / between(-1, 2, a, b * S))[T > -1],
        ranges={"t": (-1, 2)},
    )


def test_a_tag_is_summed_over_unless_it_is_conditional():
    (a,) = parameters(a=0.4)
    assert_density(kn.pdf.formula([x, q], 1 + a * q * x), lambda a: (1 + a * Q * X) / 2)
    given = kn.Category("q", [-1, 1], conditional=True)
    model = kn.pdf.formula(x, 1 + a * given * x)
    assert_density(model, lambda a: (1 + a * Q * X) / (1 + a * Q / 2))
    model = kn.pdf.formula([x, q], 1 + a * q * x)
    assert_density(model, lambda a: (1 + a * X[Q > 0]) / (1 + a / 2), ranges={"q": 1})


@pytest.mark.parametrize("count", [2, 20])
def test_categories_have_their_own_yields_and_settings(count):
    labels = 100 - 3 * np.arange(count)
    run, place = kn.Category("run", labels), np.arange(400) % count
    n, means = parameters(n=np.linspace(10, 40, count), means=np.linspace(0.1, 1, count))
    sigma, flat = parameters(sigma=0.7, flat=50)
    model = run.select(n) * kn.pdf.gauss(t, run.select(means), sigma) + flat * kn.pdf.flat(t)

    def nll(n, means, sigma, flat):
        peak = n[place] * np.exp(-(((T - means[place]) / sigma) ** 2) / 2) / (2 * np.pi) ** 0.5
        peak /= sigma * between(-2, 2, means, sigma)[place]
        return n.sum() + flat - np.log(peak + flat / 4 / count).sum()

    assert_cost(kn.unbinned_nll(model, {"t": T, "run": labels[place]}), nll)


def test_yields_by_category_are_the_counts():
    (n,) = parameters(n=[100, 100])
    result = kn.fit(kn.unbinned_nll(q.select(n) * kn.pdf.flat(x), DATA))
    counts = np.array([(Q < 0).sum(), (Q > 0).sum()])
    assert_allclose([result.values[n], result.errors[n]], [counts, counts**0.5], rtol=1e-3)


def test_an_acceptance_joins_the_factors_that_it_touches():
    a, b = parameters(a=0.5, b=-0.7)
    model = kn.pdf.polynomial(x, [1]) * kn.pdf.formula(y, y) * kn.pdf.exponential(z, b)
    assert_density(
        model * kn.pdf.acceptance(1 + a * x * y),
        lambda a, b: (
            (1 + X) * Y * (1 + a * X * Y) / (0.75 + 5 * a / 18) * b * np.exp(b * Z) / np.expm1(b)
        ),
    )


def test_an_acceptance_through_knots():
    a, h = parameters(a=0.3, h=0.6)
    knots = [-2, -0.37, 2]
    points, weights = np.hstack([rule(*knots[:2]), rule(*knots[1:])])

    def density(a, h):
        def product(values):
            return stats.norm.pdf(values, a, S) * np.interp(values, knots, [0.2, h, 1])

        return product(T) / (weights @ product(points[:, None]))

    acceptance = kn.pdf.acceptance(t, knots=knots, values=[0.2, h, 1])
    assert_density(kn.pdf.gauss(t, a, s) * acceptance, density)


def test_an_acceptance_map_weighs_each_species():
    n, a = parameters(n=300, a=0.4)
    contents = np.array([[1, 2, 3], [6, 5, 0.5]])
    model = n * kn.pdf.formula([x, y], twist(a, x, y)) + 100 * kn.pdf.flat(x)
    cost = kn.unbinned_nll(model * kn.pdf.acceptance([x, y], contents=contents), DATA)
    own = contents[(2 * X).astype(int), (3 * Y).astype(int)]

    def nll(n, a):
        norm = np.mean(contents * twist(a, np.array([[0.25], [0.75]]), np.array([1, 3, 5]) / 6))
        return n + 100 - np.log(own * (n * twist(a, X, Y) / norm + 100 / contents.mean())).sum()

    assert_cost(cost, nll)


@pytest.mark.parametrize("size", [500, 5000])
def test_several_species_are_normalised_on_a_weighted_sample(size):
    n, a, b = parameters(n=300, a=0.4, b=0.6)
    sample = table(size, seed=2)
    sample["x"] = 1.1 * sample["x"]
    weights = sample["w"] * (sample["x"] <= 1)
    model = n * kn.pdf.formula([x, y], (1 + a * x * y) ** 2) * kn.pdf.gauss(t, b, 1)
    model += 100 * kn.pdf.exponential(x, b)
    columns = {name: sample[name] for name in "xyw"}

    def nll(n, a, b):
        first = (1 + a * X * Y) ** 2 * smeared(T, b, 1)
        first /= np.average((1 + a * sample["x"] * sample["y"]) ** 2, weights=weights)
        second = np.exp(b * X) / np.average(np.exp(b * sample["x"]), weights=weights) / 4
        return n + 100 - np.log(n * first + 100 * second).sum()

    assert_cost(kn.unbinned_nll(model, DATA, sample=columns, sample_weights="w"), nll)


def test_a_sample_can_have_a_category_and_a_sub_range():
    (a,) = parameters(a=0.5)
    sample = table(500, seed=2)

    def density(a):
        norm = np.mean((2 + a * sample["q"] * sample["x"]) * (sample["x"] < 0.6))
        return (2 + a * Q * X)[X < 0.6] / norm

    model = kn.pdf.formula([x, q], 2 + a * q * x)
    assert_density(model, density, sample=sample, ranges={"x": (0, 0.6)})


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("on_sample", [False, True])
def test_a_cached_basis_follows_the_parameters_that_it_holds(power, on_sample):
    a, b = parameters(a=0.5, b=0.3)
    k = kn.Parameter("k", 2, fixed=True)
    sample = table(4096, seed=2)
    points, weights = rule(0, 1, 20)

    def shape(library, x, y, a, b, k):
        return (2 + a * library.sin(k * x * y) + b * a * x - b * library.exp(-k * y)) ** power

    def nll(a, b, k):
        if on_sample:
            norm = shape(np, sample["x"], sample["y"], a, b, k).mean()
        else:
            norm = weights @ shape(np, points[:, None], points, a, b, k) @ weights
        return -np.log(shape(np, X, Y, a, b, k) / norm).sum()

    model = kn.pdf.formula([x, y], shape(kn, x, y, a, b, k))
    cost = kn.unbinned_nll(model, DATA, sample=sample if on_sample else None)
    assert_cost(cost, lambda a, b: nll(a, b, 2))
    assert kn.evaluate(cost, {"k": 3}) == pytest.approx(2 * nll(0.5, 0.3, 3), rel=1e-9)
    scanned = kn.scan(cost, {"k": [1, 4]}).objective
    assert_allclose(scanned, [2 * nll(0.5, 0.3, value) for value in (1, 4)], rtol=1e-9)
    k.value = 2.5
    assert_cost(cost, lambda a, b: nll(a, b, 2.5))
    k.fixed = False
    assert_cost(cost, nll)


def test_fit_fractions_have_their_closed_form():
    size, phase = parameters(size=0.8, phase=0.5)
    amplitudes = {"first": x, "second": kn.polar(size, phase) * y}
    total = (1 + 0.64) / 3 + 0.8 * np.cos(0.5) / 2
    found = {name: kn.evaluate(each) for name, each in kn.fit_fractions(amplitudes).items()}
    assert found == pytest.approx({"first": 1 / 3 / total, "second": 0.64 / 3 / total}, rel=1e-10)
    first = kn.fit_fractions(amplitudes, sample=DATA, sample_weights="w", region=x > y)["first"]
    weights = W * (X > Y)
    expected = weights @ X**2 / (weights @ abs(X + 0.8 * np.exp(0.5j) * Y) ** 2)
    assert kn.evaluate(first) == pytest.approx(expected, rel=1e-10)


def fit_near_the_start(model, parameter, data=DATA, **options):
    constraint = ((parameter - parameter.value) / 1e-4) ** 2
    return kn.fit(kn.unbinned_nll(model, data, **options) + constraint)


def test_a_rough_integral_is_warned_of_and_can_be_refined():
    (a,) = parameters(a=0.43)
    line = 1 / (((x - a) / 0.004) ** 4 + 1) + y / 1000
    with pytest.warns(kn.ResultWarning, match="formula of 'x', 'y'.*relative error.*'fineness'"):
        fit_near_the_start(kn.pdf.formula([x, y], line), a)
    model = kn.pdf.formula([x, y], line, peaks=[(a, 0.004)])
    assert not fit_near_the_start(model, a).warnings
    errors = [
        kn.evaluate(kn.unbinned_nll(kn.pdf.formula([x, y], line), DATA, fineness=f).integral_error)
        for f in (1, 8)
    ]
    assert errors[1] < errors[0] / 30


def test_a_small_sample_is_warned_of():
    (a,) = parameters(a=3)
    model = kn.pdf.formula([x, y], kn.exp(a * x * y))
    with pytest.warns(kn.ResultWarning, match="Monte Carlo sample has a relative error"):
        fit_near_the_start(model, a, sample=table(100, seed=2))
    sample = table(10_000, seed=2)
    assert not fit_near_the_start(model, a, sample=sample).warnings
    values = np.exp(3 * sample["x"] * sample["y"])
    error = kn.evaluate(kn.unbinned_nll(model, DATA, sample=sample).integral_error)
    assert error == pytest.approx(values.std() / values.mean() / 100, rel=0.5)


def test_a_density_that_is_negative_away_from_the_events_is_warned_of():
    (a,) = parameters(a=1.5)
    events = {"x": X / 2, "y": Y}
    model = kn.pdf.formula([x, y], 1 - a * x * y)
    with pytest.warns(kn.ResultWarning, match="formula of 'x', 'y' is negative"):
        fit_near_the_start(model, a, events)
    with pytest.warns(kn.ResultWarning, match="the sum of the species is negative"):
        fit_near_the_start(4 * kn.pdf.flat(x) + -a * kn.pdf.formula([x, y], x * y), a, events)
    with pytest.raises(kn.ComputeError, match=f"event {np.argmax(1.5 * X * Y > 1)} "):
        kn.evaluate(kn.unbinned_nll(model, DATA))


def test_weights_get_corrected_errors():
    (a,) = parameters(a=0.1)
    weights = W * (1 + X * Y)
    cost = kn.unbinned_nll(kn.pdf.formula([x, y], twist(a, x, y)), DATA, weights=weights)
    assert kn.evaluate(cost) == pytest.approx(-2 * weights @ np.log(twist(0.1, X, Y)), rel=1e-10)
    for result in kn.fit(cost), kn.fit(0.3 * cost):
        scores = (twist(1, X, Y) - 1) / twist(result.values[a], X, Y)
        error = (weights**2 @ scores**2) ** 0.5 / (weights @ scores**2)
        assert abs(weights @ scores / (weights @ scores**2)) < 0.01 * error
        assert result.errors[a] == pytest.approx(error, rel=1e-3)


def two_forms(**options):
    """The costs of a plain model, and of the same one as a general density."""
    n, m, mean, slope = parameters(n=150, m=250, mean=0.4, slope=-0.5)
    m.fixed = not options.get("extended", True)
    data = table(600)
    data["x"][::3] = np.random.default_rng(2).normal(0.5, 0.1, 200)
    data["x"][[0, 5]] = 1.5, -1
    data["y"][7] = np.nan if options.get("drop_nan") else 0.5
    background = m * kn.pdf.exponential(y, slope)
    plain = kn.pdf.gauss(x, mean, 0.1) * kn.pdf.polynomial(y, [1])
    general = kn.pdf.formula([x, y], kn.exp(-50 * (x - mean) ** 2) * (1 + y))
    return [kn.unbinned_nll(n * peak + background, data, **options) for peak in (plain, general)]


SIDEBANDS = [{"x": [(0, 0.21), (0.33, 0.9)], "y": (0, 0.5)}, {"x": (0.1, 1), "y": (0.7, 1)}]
PICTURES = {
    "top": {"of": x, "bins": 7, "slice": {y: (0.35, 1)}},
    "map": {"of": [y, x], "bins": [3, 4]},
}


@pytest.mark.parametrize(
    "options",
    [
        {"projections": PICTURES},
        {"extended": False, "bins": {"x": 9}},
        {"weights": "w"},
        {"weights": "w", "extended": False, "ranges": SIDEBANDS},
        {"ranges": SIDEBANDS, "projections": PICTURES},
        {"where": "z > 0.3", "drop_nan": True, "weights": "w", "projections": PICTURES},
    ],
    ids=" ".join,
)
def test_a_general_fit_has_the_results_of_the_plain_one(options):
    costs = two_forms(**options)
    (expected, wanted), (found, slopes) = map(kn.value_and_gradient, costs)
    assert found == pytest.approx(expected, rel=1e-11) and slopes == pytest.approx(wanted, rel=1e-8)
    is_extended = options.get("extended", True)
    plain, general = (
        kn.fit(cost, outputs={"w": cost.sweights} if is_extended else {}, tolerance=1e-10)
        for cost in costs
    )
    assert general.values == pytest.approx(plain.values, rel=1e-5)
    assert general.errors == pytest.approx(plain.errors, rel=1e-3)
    assert general.datasets.keys() == plain.datasets.keys()
    for path, array in plain.datasets.items():
        if path.startswith(("/projections", "/maps", "/events", "/outputs")) and not isinstance(
            array, list
        ):
            tolerance = 5e-3 if path.endswith("curve") else 1e-4
            assert_allclose(general.datasets[path], array, tolerance, 1e-3, err_msg=path)


def test_a_cut_on_a_conditional_observable_is_harmless():
    model = kn.pdf.gauss(t, kn.Parameter("a", 0.1), s)
    cut = kn.fit(kn.unbinned_nll(model, DATA, where="s < 1"))
    fewer = kn.fit(kn.unbinned_nll(model, {"t": T[S < 1], "s": S[S < 1]}))
    assert cut.minimum == pytest.approx(fewer.minimum, rel=1e-10)


def test_a_nan_is_a_fault_that_names_its_row():
    events = DATA | {"y": np.where(np.arange(400) == 17, np.nan, Y)}
    with pytest.raises(kn.ComputeError, match="17"):
        kn.evaluate(kn.unbinned_nll(kn.pdf.formula([x, y], 1 + x * y), events))


def test_sweights_of_a_conditional_model_are_those_of_the_splot_formula():
    n, m = parameters(n=100, m=300)
    cost = kn.unbinned_nll(n * kn.pdf.gauss(t, 0, s) + m * kn.pdf.flat(t), DATA)
    pdfs = np.stack([smeared(T, 0, S), np.full(400, 0.25)], axis=1)
    ratios = pdfs / (pdfs @ [100, 300])[:, None]
    found = kn.evaluate(cost.sweights, {"n": 100, "m": 300})
    assert_allclose(found, ratios @ np.linalg.inv(ratios.T @ ratios), atol=1e-9)


PLANE = kn.pdf.formula([x, y], 1 + x * y)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (PLANE * kn.pdf.flat(x), {}, "two factors of 'x'"),
        (kn.pdf.formula([x, x], x), {}, "'x' is listed twice"),
        (kn.pdf.gauss(x, y, 1), {}, "uses 'y', which has no PDF"),
        (kn.pdf.gauss(x, y, 1) * kn.pdf.gauss(y, x, 1), {}, "in a circle"),
        (kn.pdf.gauss(s, 0, 1), {}, "all observables are conditional"),
        (PLANE * kn.pdf.gauss(s, 0, 1), {}, "'s' is conditional, so no PDF"),
        (PLANE * kn.pdf.acceptance(s), {}, "it would cancel"),
        (s * PLANE, {"extended": True}, "cannot be extended"),
        (q.select([1, 2]) * kn.pdf.formula([x, q], x), {}, "no factor can be of that"),
        (PLANE, {"fineness": 0}, "'fineness' must lie between"),
        (PLANE, {"sample": {"z": Z}}, "a column for at least one"),
        (PLANE, {"sample": {"x": X, "y": Y[:9]}}, "differ in length"),
        (PLANE, {"sample": DATA, "sample_weights": W[:9]}, "differ in length"),
        (PLANE, {"sample_weights": W}, "sample"),
        (PLANE, {"projections": {"x": {"of": x}}}, "a name that no observable has"),
        (PLANE, {"projections": {"p": {"of": [x, x]}}}, "two different ones"),
        (PLANE, {"projections": {"p": {"of": z}}}, "'z'"),
        (PLANE, {"projections": {"p": {"of": x, "bins": 0}}}, "1 to 512 bins"),
        (PLANE, {"projections": {"p": {"of": x, "slices": {}}}}, "'slice'"),
        (PLANE, {"projections": {"p": {"of": x, "slice": {y: (0, 2)}}}}, "leaves the range"),
        (kn.pdf.formula([x, q], x), {"ranges": {"q": 0}}, "no category"),
    ],
)
def test_a_bad_model_is_refused(model, options, message):
    with pytest.raises(kn.InputError, match=message):
        kn.evaluate(kn.unbinned_nll(model, DATA, **options))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (kn.pdf.formula([x, y], 0 * x * y), {}, "integral .* is not a positive number"),
        (kn.pdf.formula([x, y], kn.sqrt(x - y)), {}, "not finite in part of the range"),
        (kn.pdf.gauss(t, 0, s - 1), {}, "gauss of 't'.*sigma"),
        (kn.pdf.formula([x, kn.Category("q", [0, 1])], x), {}, "'q' is none of its categories"),
        (kn.pdf.formula([x, q], x), {"sample": {"x": [1, 1], "q": [1, 0]}}, "'q'.*row 1"),
        (PLANE, {"sample": {"x": X + 2, "y": Y}}, "no events in the range"),
        (PLANE, {"sample": {"x": [0.5, np.nan], "y": [0, 1]}}, "'x' is not finite in row 1"),
    ],
)
def test_a_bad_number_is_a_fault(model, options, message):
    with pytest.raises(kn.ComputeError, match=message):
        kn.evaluate(kn.unbinned_nll(model, DATA, **options))


def test_bad_categories_and_yields_are_refused():
    for make, message in [
        (lambda: kn.Category("c", [1, 1]), "different numbers"),
        (lambda: kn.Category("c", []), "different numbers"),
        (lambda: q.select([1, 2, 3]), "'q' has 2 categories"),
        (lambda: x * PLANE, "pdf.acceptance"),
    ]:
        with pytest.raises(kn.InputError, match=message):
            make()
