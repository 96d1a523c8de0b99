"""The functions of knode.plot, on results of the package."""

import io
import re
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats
from support import ROOT, run

import knode as kn
from knode import plot

MASS = kn.Observable("m", 5200, 5400, label=r"$m(K\pi)$", unit="MeV")
SHAPES = [stats.norm(5280, 9), stats.truncexpon(2, 5200, 100)]
EVENTS = np.r_[SHAPES[0].rvs(300, random_state=1), SHAPES[1].rvs(400, random_state=2)]
# One event in the middle of each bin.
LEVEL = np.arange(5201.0, 5400, 2)
no_warnings = pytest.mark.filterwarnings(
    "error", "ignore::DeprecationWarning", "ignore::knode.ResultWarning"
)


@pytest.fixture(autouse=True)
def no_window():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def peak_cost(events=EVENTS, mass=MASS, names=("signal", None), **options):
    """A peak on a falling background, in 100 bins of 2 MeV. Only the yields are free."""
    peak = kn.Parameter("s", 300, min=0) * kn.pdf.gauss(mass, 5280, 9)
    falling = kn.Parameter("b", 400, min=0) * kn.pdf.exponential(mass, -0.01)
    model = peak.named(names[0]) + (falling.named(names[1]) if names[1] else falling)
    return kn.unbinned_nll(model, events, bins=100, **options)


def unbinned(*arguments, **options):
    return kn.fit(peak_cost(*arguments, **options))


def density(result, x):
    return sum(result.values[n] * shape.pdf(x) for n, shape in zip("sb", SHAPES, strict=True))


def binned(data, model, statistic=kn.poisson, **options):
    """A fit whose model is known, since its only parameter is fitted by a term of its own."""
    apart = kn.chi2(kn.Parameter("apart", 1), 0.0, variance=1)
    return kn.fit(statistic(np.array(model, dtype=float), data, **options).named("stat") + apart)


def points(ax):
    return ax.containers[0].lines[0].get_xydata().T


def bars(ax):
    """The heights [bottom, top] of the error bars."""
    return np.array(ax.containers[0].lines[2][-1].get_segments())[:, :, 1].T


def pulls(ax):
    return ax.figure.axes[-1].patches[0].get_data().values


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def svg(ax):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(text := io.StringIO(), format="svg")
    return text.getvalue()


def test_the_model_is_a_smooth_curve_above_its_species():
    ax = plot.projection(result := unbinned())
    _, total, *species = ax.lines
    x, y = total.get_xydata().T
    np.testing.assert_allclose(y, 2 * density(result, x), rtol=2e-3)
    assert len(x) >= 1000 and all(total.zorder > line.zorder for line in species)
    assert legend(ax) == ["Data", "Model", "signal", "b"]
    assert (ax.get_ylabel(), ax.get_title(), len(ax.texts)) == ("Events / 2 MeV", "", 0)
    assert ax.figure.axes[-1].get_xlabel() == r"$m(K\pi)$ [MeV]"


X, Y = kn.Observable("x", 0, 4, label="$x_1$", unit="cm"), kn.Observable("y $a$", 0, 3)
RUN = kn.Category("run", [-1, 2, 100])
TRIANGLE = {
    "x": [0.5, 0.5, 1.5, 3.5, 3.5, 3.5],
    "y $a$": [0.25, 0.25, 0.25, 0.25, 1.5, 2.5],
    "run": [-1, 2, 2, 100, 100, 100],
}


def general(**options):
    """Six events under a density that is flat below y = 1 for x < 2, and below y = 3 beyond."""
    model = kn.Parameter("n", 6, min=0) * kn.pdf.formula([X, Y], kn.where(X < 2, Y < 1, 1))
    projections = {
        "plane": {"of": [X, Y], "bins": [4, 3]},
        "runs": {"of": [RUN, X], "bins": 4, "slice": {Y: (0, 1)}},
        "low": {"of": X, "bins": 4, "slice": {Y: (0, 1)}},
    }
    cost = kn.unbinned_nll(model, TRIANGLE, observables=[RUN], projections=projections, **options)
    return kn.fit(cost)


def cells(ax, rows=3):
    """An array [x, y], which is NaN where the picture is blank."""
    return ax.collections[0].get_array().filled(np.nan).reshape(rows, -1).T


def test_a_slice_is_named_below_its_observable():
    ax = plot.fit(general(), "low")
    np.testing.assert_array_equal(points(ax)[1], [2, 1, 0, 1])
    assert ax.figure.axes[-1].get_xlabel() == "$x_1$ [cm]\nfor 0 ≤ y $a$ ≤ 1".replace(
        "$a$", r"\$a\$"
    )
    assert "for 0 ≤ y $a$ ≤ 1" in svg(ax)


def test_categories_have_equal_flat_bars_and_are_never_merged():
    ax = plot.projection(general(), "run", rebin=2)
    np.testing.assert_array_equal(points(ax), [[0, 1, 2], [1, 2, 3]])
    np.testing.assert_allclose(ax.lines[1].get_ydata(), 2, rtol=1e-3)
    assert [text.get_text() for text in ax.figure.axes[-1].get_xticklabels()] == ["−1", "2", "100"]
    assert ax.get_ylabel() == "Events"
    some = plot.projection(general(ranges={"run": (2, 100)}), "run")
    np.testing.assert_array_equal(points(some), [[1, 2], [2, 3]])


@no_warnings
def test_a_map_has_the_data_the_model_and_the_pulls():
    data, model, pull = plot.projection_map(result := general(), "plane", rename={"x": "Depth [m]"})
    n, mu = np.zeros((4, 3)), np.full((4, 3), 0.75)
    n[:, 0], n[3], mu[:2, 1:] = [2, 1, 0, 1], 1, np.nan
    np.testing.assert_array_equal(cells(data), np.where(n > 0, n, np.nan))
    np.testing.assert_allclose(cells(model), mu, rtol=1e-3)
    ratio = 2 * (stats.poisson.logpmf(n, n) - stats.poisson.logpmf(n, mu))
    np.testing.assert_allclose(cells(pull), np.sign(n - mu) * np.sqrt(ratio), rtol=1e-2)
    assert data.collections[0].norm is model.collections[0].norm
    assert data.get_xlabel() == "Depth [m]" and ">y $a$<" in svg(data)

    # The last row is half as high as the first, so it counts twice.
    merged = plot.fit(result, "plane", rebin=2, log=True, pulls=False)
    np.testing.assert_allclose(cells(merged, 2), [[3, np.nan], [2, 2]])
    runs = plot.fit(result, "runs", rebin=2)
    assert [text.get_text() for text in runs.get_xticklabels()] == ["−1", "2", "100"]
    assert cells(runs, 2).shape == (3, 2)


def test_a_map_of_weights_on_the_users_axes():
    _, axes = pyplot.subplots(1, 3)
    result = general(weights=[2.0, -1, 1, 1, 1, 2])
    assert plot.projection_map(result, "plane", ax=axes) == list(axes)
    assert cells(axes[2])[0, 0] == pytest.approx((1 - 0.75) / np.sqrt(5), rel=1e-2)
    assert np.isnan(cells(axes[2])[2]).all() and "Weighted events / bin" in svg(axes[0])


def test_the_command_draws_maps(tmp_path):
    general().save(tmp_path / "r.h5")
    names = run("knode-plot", tmp_path / "r.h5", "--rebin", 2, "--log", "--format", "svg").stdout
    assert "r_map_nll_plane.svg" in names and "r_projection_nll_low.svg" in names


def test_error_bars_are_garwoods():
    n = np.r_[0:130, 1e-3, 0.3, 2.5, 1e3, 1e6, 1e12]
    bottom, top = bars(plot.binned(binned(n, n + 1)))
    tail = stats.norm.sf(1)
    lower = np.nan_to_num(stats.chi2.ppf(tail, 2 * n) / 2)
    upper = stats.chi2.isf(tail, 2 * n + 2) / 2
    for rtol, chosen in (1e-9, n < 99), (2e-4, n >= 99):
        np.testing.assert_allclose((n - bottom)[chosen], (n - lower)[chosen], rtol=rtol)
        np.testing.assert_allclose((top - n)[chosen], (upper - n)[chosen], rtol=rtol)


def test_pulls_add_up_to_the_likelihood_ratio():
    n, mu = np.array([0, 1, 7, 30]), np.array([0.5, 3, 7, 21])
    shown = pulls(plot.binned(binned(n, mu)))
    ratio = 2 * (stats.poisson.logpmf(n, n) - stats.poisson.logpmf(n, mu))
    np.testing.assert_allclose(shown, np.sign(n - mu) * np.sqrt(ratio))


def test_weighted_events_keep_their_errors():
    result = unbinned(np.tile(LEVEL, 3), weights=np.repeat([1.0, 2, 2], 100))
    ax = plot.projection(result, rebin=4)
    assert ax.get_ylabel() == "Weighted events / 8 MeV"
    np.testing.assert_allclose(bars(ax).T, [[14, 26]] * 25)
    model = result.datasets["/projections/nll/m/model"].reshape(25, 4).sum(axis=1)
    np.testing.assert_allclose(pulls(ax), (20 - model) / 6)


def test_a_rebin_that_does_not_divide():
    result = unbinned()
    ax = plot.projection(result, rebin=8, unit="MeV/$c^2$")
    data, (x, y) = result.datasets["/projections/nll/m/data"], points(ax)
    assert ax.get_ylabel() == "Events / (16 MeV/$c^2$)"
    np.testing.assert_allclose(x, [*range(5208, 5392, 16), 5396])
    np.testing.assert_allclose(y, [*data[:96].reshape(12, 8).sum(axis=1), 2 * data[96:].sum()])
    top = stats.chi2.isf(stats.norm.sf(1), 2 * data[96:].sum() + 2) / 2
    assert bars(ax)[1, -1] == pytest.approx(2 * top)
    x, y = ax.lines[1].get_xydata().T
    np.testing.assert_allclose(y, 16 * density(result, x), rtol=2e-3)
    assert points(plot.projection(result, rebin=10**30)).tolist() == [[5300], [data.sum()]]


def test_counts_in_unequal_bins_are_scaled_and_measurements_are_not():
    edges, values = [0, 1, 3, 5, 15], [2, 4, 4, 20]
    ax = plot.binned(binned(values, values), edges=edges, unit="GeV")
    assert (ax.get_ylabel(), points(ax)[1].tolist()) == ("Events / 2 GeV", [4, 4, 4, 4])
    np.testing.assert_allclose(ax.patches[0].get_data().values, 4)
    ax = plot.fit(binned(values, [1, 4, 4, 26], kn.chi2, variance=4), edges=edges)
    assert (ax.get_ylabel(), points(ax)[1].tolist()) == ("Value", values)
    np.testing.assert_allclose(pulls(ax), [0.5, 0, 0, -3])
    assert plot.binned(binned(values, values), rebin=2).get_ylabel() == "Events / 2 bins"


@pytest.mark.parametrize(("rebin", "gap"), [(1, (5260, 5302)), (4, (5256, 5304))])
def test_an_excluded_window(rebin, gap):
    result = unbinned(ranges={"m": [(5200, 5231), (5231, 5260), (5301, 5400)]})
    ax = plot.projection(result, rebin=rebin)
    centres = np.arange(5200 + rebin, 5400, 2 * rebin)
    hidden = (centres > gap[0]) & (centres < gap[1])
    np.testing.assert_allclose(points(ax)[0], centres[~hidden])
    assert (np.isnan(pulls(ax)) == hidden).all()
    solid, dashed = ax.lines[1:3]
    assert (solid.get_linestyle(), dashed.get_linestyle()) == ("-", "--")
    assert not ((solid.get_xdata() > 5260) & (solid.get_xdata() < 5301)).any()
    x, y = dashed.get_xydata().T
    assert (x[0], x[-1]) == (5260, 5301)
    np.testing.assert_allclose(y, 2 * rebin * density(result, x), rtol=2e-3)


def test_a_result_without_curves_is_drawn_in_steps():
    result = unbinned(ranges={"m": [(5200, 5260), (5300, 5400)]})
    for name in "curve", "fitted", "label", "unit", "names":
        del result.datasets[f"/projections/nll/m/{name}"]
    ax = plot.fit(result, pulls=False)
    assert (ax.get_xlabel(), ax.get_ylabel(), len(points(ax)[0])) == ("m", "Events / 2", 80)
    total, *species = (patch.get_data().values for patch in ax.patches)
    np.testing.assert_allclose(sum(species), total)


def test_a_logarithmic_axis_shows_the_data_and_not_the_tails():
    ax = plot.projection(unbinned(), log=True)
    low, high = ax.get_ylim()
    assert ax.get_yscale() == "log" and 0.04 < low < 1 and high > bars(ax).max()
    assert 0 < len(points(ax)[0]) < 100 and bars(ax).min() > 0


def test_few_events_get_whole_ticks():
    ticks = plot.fit(binned([0, 1, 14], [1, 2, 12]), pulls=False).get_yticks()
    assert (ticks == ticks.round()).all()


def test_histograms_bring_their_axes():
    hist = pytest.importorskip("hist")

    def captions(result, **options):
        ax = plot.fit(result, pulls=False, **options)
        return ax.get_xlabel(), ax.get_ylabel()

    axis, model = hist.axis.Regular(4, 5200, 5400, label="$m$ [MeV]"), np.full(4, 175)
    counts = hist.Hist(axis).fill(EVENTS)
    for statistic in kn.poisson, kn.chi2:
        assert captions(binned(counts, model, statistic)) == ("$m$ [MeV]", "Events / 50 MeV")
    assert captions(binned(counts, model), unit="keV") == ("$m$ [keV]", "Events / 50 keV")
    assert captions(binned(counts, model), label="M") == ("M [MeV]", "Events / 50 MeV")
    assert captions(binned(counts, model), label="t [ps]") == ("t [ps]", "Events / 50 ps")

    weighted = hist.Hist(axis, storage="weight").fill(EVENTS, weight=0.37)
    ax = plot.fit(binned(weighted, model, kn.chi2))
    assert ax.get_ylabel() == "Weighted events / 50 MeV"
    np.testing.assert_allclose(bars(ax)[1], weighted.values() + np.sqrt(weighted.variances()))

    own = kn.histogram(EVENTS, edges=axis.edges)
    assert captions(binned(own, model)) == ("Observable", "Events / 50")
    assert captions(binned(counts.values(), model)) == ("Bin", "Events / bin")
    assert captions(binned(counts.values(), model), label="q [e]") == ("q [e]", "Events / bin")


def test_a_saved_result_gives_the_same_picture(tmp_path):
    for draw, result in [
        (plot.fit, unbinned(ranges={"m": [(5200, 5260), (5300, 5400)]})),
        (plot.fit, binned([1, 2], [2, 3], kn.chi2, variance=2)),
        (plot.correlations, fitted()),
        (plot.scan, kn.scan(peak_cost(), {"s": [250, 300, 350]})),
        (plot.interval, bounded()),
        (lambda result: plot.toys(result)[0], tossed()),
    ]:
        result.save(tmp_path / "r.h5")
        images = []
        for given in result, tmp_path / "r.h5":
            (canvas := draw(given).figure.canvas).draw()
            images.append(np.array(canvas.buffer_rgba()))
        np.testing.assert_array_equal(*images)


@no_warnings
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("data", [[0, 0], [np.nan, np.inf], [-3, -1], [5]])
def test_odd_contents_are_drawn(data, log):
    for statistic, options in (kn.poisson, {}), (kn.chi2, {"covariance": np.eye(2)}):
        result = binned([1, 2], [1, 2], statistic, **options)
        group = "/binned/stat"
        result.datasets |= {f"{group}/data": np.array(data), f"{group}/model": np.zeros(len(data))}
        assert svg(plot.binned(result, log=log))
    assert svg(plot.projection(unbinned(LEVEL, ranges={"m": [(5200.5, 5201.5)]}), log=log))


@no_warnings
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("style", ["default", "CMS", "ATLAS", "LHCb2"])
def test_the_legend_hides_nothing(style, log):
    sheet = style if style == "default" else getattr(pytest.importorskip("mplhep").style, style)
    level = unbinned(np.tile(LEVEL, 36))
    with pyplot.style.context(sheet):
        ax = plot.projection(level, log=log)
        ax.figure.draw_without_rendering()
        assert tuple(ax.figure.get_size_inches()) == tuple(pyplot.rcParams["figure.figsize"])
        colours = pyplot.rcParams["axes.prop_cycle"].by_key()["color"]
        assert any(matplotlib.colors.same_color(ax.lines[1].get_color(), c) for c in colours[:2])
        box = ax.get_legend().get_window_extent().transformed(ax.transData.inverted())
    assert bars(ax).max() < box.y0 and box.y1 < ax.get_ylim()[1]


def test_a_long_legend_goes_beside_the_axes():
    model = kn.Parameter("n", 10) * kn.pdf.flat(MASS)
    for k in range(23):
        model += (20 * kn.pdf.gauss(MASS, 5210 + 8 * k, 9)).named(f"background number {k}")
    ax = plot.projection(kn.fit(kn.unbinned_nll(model, EVENTS)))
    assert ax.get_legend().get_window_extent().x0 > ax.bbox.x1
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines[1:]}) == 25


def test_a_pale_colour_of_the_style_is_passed_over():
    with pyplot.rc_context({"axes.prop_cycle": pyplot.cycler(color=["b", "yellow", "r", "g"])}):
        curves = plot.fit(unbinned()).lines[1:]
    assert matplotlib.colors.same_color([line.get_color() for line in curves], ["b", "r", "g"])


def test_the_users_axes_are_used():
    figure, (left, right) = pyplot.subplots(1, 2)
    place, neighbour = left.get_position(), right.get_position()
    assert plot.fit(unbinned(), ax=left) is left and pyplot.get_fignums() == [figure.number]
    panel = figure.axes[-1].get_position()
    assert (panel.x0, panel.y0, left.get_position().y1) == pytest.approx(
        (place.x0, place.y0, place.y1)
    )
    assert panel.y1 < left.get_position().y0 and right.get_position().bounds == neighbour.bounds

    figure, (top, bottom) = pyplot.subplots(2)
    plot.fit(unbinned(), ax=top, pulls=bottom, legend=False)
    assert (len(figure.axes), bottom.get_ylabel(), top.get_legend()) == (2, "Pull", None)
    assert len(plot.fit(unbinned(), pulls=False).figure.axes) == 1
    free = matplotlib.figure.Figure().add_axes((0.1, 0.1, 0.8, 0.8))
    assert len(plot.fit(unbinned(), ax=free).figure.axes) == 2


def test_names_stay_text_and_labels_may_hold_mathtext():
    result = unbinned(mass=kn.Observable("$a$/b", 5200, 5400, unit="MeV"), names=["_$x_1$", "b"])
    shown = svg(plot.projection(result, "$a$/b", rename={"b": r"$\beta$"}))
    assert ">$a$/b [MeV]<" in shown and ">_$x_1$<" in shown and "β" in shown
    assert r">$\nonsense{$ [MeV]<" in svg(plot.projection(result, label=r"$\nonsense{$"))
    ax = plot.projection(result, unit=r"$\mu$m", pulls=False)
    assert ax.get_xlabel() == r"\$a\$/b [$\mu$m]" and "μ" in svg(ax)


COVARIANCE = np.array([[4, -1, 0], [-1, 1, 1.5], [0, 1.5, 9]])


def gaussian_cost(names="abc", covariance=COVARIANCE, blind="c"):
    """Parameters that are measured as 0, with this covariance."""
    secret = {"phrase": "secret", "scale": 4}
    vector = kn.stack(
        [kn.Parameter(name, 0, blind=secret if name == blind else None) for name in names]
    )
    return kn.chi2(vector, np.zeros(len(names)), covariance=covariance)


def fitted():
    return kn.fit(gaussian_cost())


def test_a_fit_that_has_not_converged_says_so():
    with pytest.warns(kn.ResultWarning):
        result = kn.fit(peak_cost(), start={"s": 5, "b": 5000}, max_evaluations=1)
    for ax in plot.fit(result, legend=False), plot.correlations(result):
        assert "not converged" in svg(ax) and not ax.get_title()


def test_correlations():
    ax = plot.correlations(fitted(), ["c", "b"], rename={"b": "$b$"})
    np.testing.assert_allclose(ax.images[0].get_array(), [[1, 0.5], [0.5, 1]], rtol=1e-5)
    assert [text.get_text() for text in ax.get_xticklabels()] == ["c (blind)", "$b$"]


def test_correlations_fit_their_cells():
    _, ax = pyplot.subplots(figsize=(3, 3))
    plot.correlations(kn.fit(gaussian_cost("abcdef", np.eye(6) - 0.1)), ax=ax)
    assert len(ax.texts) == 30
    assert all(text.get_window_extent().width < ax.bbox.width / 6 for text in ax.texts)


def scanned(cost=lambda x, y: (x - 1) ** 2 + (y / 2) ** 2):
    """By default a paraboloid about (1, 0, 0). Its first axis falls."""
    grid = {"x": np.linspace(5, -3, 81), "y": np.linspace(-8, 8, 81), "z": np.arange(-1.0, 2)}
    x, y, z = (kn.Parameter(name, 0) for name in grid)
    return kn.scan(7 + cost(x, y) + z**2, grid)


def test_scans():
    ax = plot.scan(scanned(), "x")
    x, rise = ax.lines[0].get_xydata().T
    np.testing.assert_allclose(rise, (x - 1) ** 2, atol=1e-12)
    assert [text.get_text() for text in ax.texts] == ["1 σ", "2 σ", "3 σ"]
    assert plot.scan(kn.scan(gaussian_cost(), {"c": [-9, 0, 9]})).get_xlabel() == "c (blind)"
    with pytest.warns(kn.ResultWarning, match="weights"):
        weighted = kn.scan(peak_cost(weights=np.full(700, 1.1)), {"s": [200, 330, 500]})
    assert [text.get_text() for text in plot.scan(weighted).texts] == ["weighted likelihood"]

    ax = plot.scan(scanned(), ["y", "x"])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[0, 1]], atol=1e-12)
    y, x = ax.collections[0].get_paths()[0].vertices.T
    level = stats.chi2.ppf(stats.chi2.cdf(1, 1), 2)
    np.testing.assert_allclose((x - 1) ** 2 + (y / 2) ** 2, level, rtol=3e-3)


def test_the_legend_of_regions_finds_a_free_corner():
    def legend_box(result):
        ax = plot.scan(result, ["x", "y"])
        return ax.get_legend().get_window_extent().transformed(ax.transData.inverted())

    box = legend_box(scanned(lambda x, y: (x - 5) ** 2 + y**2 / 8))
    assert -3 < box.x0 < box.x1 < 1
    assert legend_box(scanned(lambda x, y: 1e-3 * (x + y))).x0 > 5


def test_long_names_of_a_matrix_are_whole():
    names = [f"a long name for parameter {k}" for k in range(19)]
    ax = plot.correlations(kn.fit(gaussian_cost(names, np.eye(19))))
    ax.figure.draw_without_rendering()
    assert min(ax.get_tightbbox().min) >= 0


def bounded():
    cost = kn.chi2(kn.Parameter("s", 1, min=0), 1.0, variance=1)
    return kn.interval(cost, {"s": np.linspace(0, 4, 21)}, toys=200)


@pytest.mark.filterwarnings("ignore::knode.ResultWarning")
def test_intervals():
    ax = plot.interval(result := bounded())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), result.p_value, atol=1e-15)
    assert legend(ax) == [f"90% CL: 0 to {result.bounds[1]:.4g}"]
    assert "grid's end" in ax.texts[0].get_text()

    grid = {"b": np.linspace(-4, 4, 5), "c": np.linspace(-12, 12, 5)}
    ax = plot.interval(result := kn.interval(gaussian_cost(), grid, toys=50))
    assert (ax.get_ylabel(), legend(ax)) == ("c (blind)", ["68.27%", "90%", "99%", "Best fit"])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[result.best["b"], result.best["c"]]])


def tossed(errors=True):
    return kn.toys(gaussian_cost("ab", 4 * np.eye(2), blind="a"), 500, errors=errors)


def test_toys():
    result = tossed()
    result.datasets["/toys/converged"] = np.arange(500) >= 3
    first, second = plot.toys(result)
    counts, edges, _ = second.patches[0].get_data()
    np.testing.assert_array_equal(counts, np.histogram(result.pulls["b"][3:], edges)[0])
    x, y = second.lines[0].get_xydata().T
    np.testing.assert_allclose(y, 497 * (edges[1] - edges[0]) * stats.norm.pdf(x))
    assert first.get_xlabel() == "Pull of a (blind)" and "3 of 500 failed" in svg(first)
    _, given = pyplot.subplots(2, 2)
    shown = plot.toys(tossed(errors=False), ["b", "a"], ax=given)
    assert list(shown) == list(given[0])
    assert [ax.get_xlabel() for ax in shown] == ["b", "a (blind) − truth"]


def simultaneous():
    def flat(node, *names):
        model = kn.Parameter(f"n_{node}", 5, min=0)
        for name in names:
            model = model * kn.pdf.flat(kn.Observable(name, 0, 1, label=f"{node}/{name}"))
        return kn.unbinned_nll(model, dict.fromkeys(names, np.array([0.2, 0.7]))).named(node)

    counted = kn.poisson(kn.Parameter("n", 1) * np.ones(2), [1, 2]).named("stat")
    return kn.fit(flat("one", "m") + flat("two", "m", "t") + counted)


def test_fit_finds_the_picture():
    def drawn(*name, **options):
        return plot.fit(simultaneous(), *name, pulls=False, unit="", **options).get_xlabel()

    assert (drawn("t"), drawn("m", node="two"), drawn(node="one")) == ("two/t", "two/m", "one/m")
    assert drawn("stat") == "Bin"


@pytest.mark.parametrize(
    ("function", "result", "options", "message"),
    [
        ("fit", simultaneous, {}, "choices are 'm', 't', 'stat'"),
        ("fit", simultaneous, {"name": "m"}, "name the node to draw; the choices are 'one', 'two'"),
        ("fit", simultaneous, {"node": "one", "edges": [0, 1, 2]}, "not both"),
        ("fit", scanned, {}, "no projection .* and no poisson"),
        ("fit", dict, {}, "but got dict"),
        ("projection", unbinned, {"observable": "x"}, "no observable 'x'; the choices are 'm'"),
        ("projection", unbinned, {"node": ["nll"]}, "choices are 'nll'"),
        ("projection", unbinned, {"rebin": 0}, "at least 1"),
        ("projection", unbinned, {"rebin": 2.5}, "whole number"),
        ("projection", unbinned, {"pulls": "yes"}, "True, False or matplotlib axes"),
        ("projection", unbinned, {"log": "x"}, "True or False"),
        ("projection", unbinned, {"unit": 1}, "a text or None"),
        ("projection", unbinned, {"ax": 1}, "matplotlib axes or None"),
        ("projection", unbinned, {"rename": {"sig": "S"}}, "'Data', 'Model', 'signal'"),
        ("binned", unbinned, {}, "no poisson or chi2"),
        ("binned", simultaneous, {"edges": [0, 2, 1]}, "3 finite and rising"),
        ("binned", simultaneous, {"edges": "abc"}, "3 finite and rising"),
        ("correlations", fitted, {"parameters": ["a", "a"]}, "different parameters"),
        ("correlations", scanned, {}, "no fitted parameters"),
        ("scan", scanned, {}, "one or two parameters to draw; the choices are 'x', 'y', 'z'"),
        ("scan", scanned, {"parameters": "w"}, "no parameter 'w'"),
        ("interval", scanned, {}, "no interval"),
        ("toys", scanned, {}, "no toys"),
        ("projection_map", unbinned, {}, "no map; ask unbinned_nll"),
        ("projection_map", general, {}, "choices are 'plane', 'runs'"),
        ("projection_map", general, {"name": "plane", "ax": [1, 2, 3]}, "3 different axes"),
        ("projection_map", general, {"name": "plane", "rename": {"z": ""}}, "no 'z' to rename"),
        ("fit", general, {"name": "plane", "label": "x"}, "'plane' is a map"),
        ("toys", tossed, {"ax": [1, 2]}, "axes for each of 'a', 'b'"),
    ],
)
def test_wrong_arguments_are_explained_and_leave_no_figure(function, result, options, message):
    with pytest.raises(kn.InputError, match=message):
        getattr(plot, function)(result(), **options)
    assert not pyplot.get_fignums()


def test_the_examples_of_the_manual(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pictures.md").read_text(), re.S)
    pytest.importorskip("mplhep")
    pytest.importorskip("hist")
    (tmp_path / "inputs").symlink_to(ROOT / "inputs")
    run(
        sys.executable,
        "-c",
        "import matplotlib; matplotlib.use('agg')\n" + "".join(examples),
        cwd=tmp_path,
    )
    assert (tmp_path / "peak.pdf").exists()


def test_importing_changes_nothing_and_loads_little():
    script = """
import sys, matplotlib
before = dict(dict.items(matplotlib.rcParams))
from knode import plot
assert all(getattr(plot, name).__doc__ for name in plot.__all__)
assert dict(dict.items(matplotlib.rcParams)) == before
assert not {"matplotlib.pyplot", "h5py", "yaml", "scipy"} & set(sys.modules)
"""
    run(sys.executable, "-Bc", script)
