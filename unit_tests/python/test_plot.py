"""The functions of knode.plot, on results whose every number is known. They need no build."""

import io
import sys
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats
from support import ROOT, run

sys.path.insert(0, str(ROOT / "apps"))
import plot as launcher  # noqa: E402

plot, InputError = launcher.load(), launcher.load("_errors").InputError
SHAPES = [stats.norm(5280, 9), stats.truncexpon(2, 5200, 100)]
YIELDS = [300, 400]
no_warnings = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def no_window():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def result_of(datasets, group=""):
    return SimpleNamespace(datasets={group + k: v for k, v in datasets.items()}, attributes={})


def unbinned(fitted=((5200, 5400),), group="/projections/nll/m/", **changes):
    """A peak on a falling background, in 100 bins of 2 MeV."""
    edges, fine = np.linspace(5200, 5400, 101), np.linspace(5200, 5400, 1001)
    pairs = list(zip(YIELDS, SHAPES, strict=True))
    species = np.array(
        [n * sum(np.diff(shape.cdf(edges.clip(*part))) for part in fitted) for n, shape in pairs]
    )
    data = np.random.default_rng(1).poisson(species.sum(axis=0)).astype(float)
    datasets = {
        "edges": edges,
        "data": data,
        "errors": np.sqrt(data),
        "model": species.sum(axis=0),
        "species": species,
        "curve": np.array([n * np.diff(shape.cdf(fine)) / 0.2 for n, shape in pairs]),
        "fitted": np.array(fitted, dtype=float),
        "label": [r"$m(K\pi)$"],
        "unit": ["MeV"],
        "names": ["signal", ""],
    }
    return result_of(datasets | changes, group)


def binned(data, model, counts=1, **more):
    datasets = {"data": data, "model": model, "counts": counts, **more}
    return result_of({name: np.array(value) for name, value in datasets.items()}, "/binned/stat/")


def density(x):
    return sum(n * shape.pdf(x) for n, shape in zip(YIELDS, SHAPES, strict=True))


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
    ax = plot.projection(unbinned())
    _, total, *species = ax.lines
    x, y = total.get_xydata().T
    np.testing.assert_allclose(y, 2 * density(x), rtol=2e-3)
    assert len(x) >= 1000 and all(total.zorder > line.zorder for line in species)
    assert legend(ax) == ["Data", "Model", "signal", "species 1"]
    assert (ax.get_ylabel(), ax.get_title(), len(ax.texts)) == ("Events / 2 MeV", "", 0)
    assert ax.figure.axes[-1].get_xlabel() == r"$m(K\pi)$ [MeV]"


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
    result = unbinned(data=np.full(100, 5.0), errors=np.full(100, 3.0))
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
    np.testing.assert_allclose(y, 16 * density(x), rtol=2e-3)
    assert points(plot.projection(result, rebin=10**30)).tolist() == [[5300], [data.sum()]]


def test_counts_in_unequal_bins_are_scaled_and_measurements_are_not():
    edges, values = [0, 1, 3, 5, 15], [2, 4, 4, 20]
    ax = plot.binned(binned(values, values, edges=edges), unit="GeV")
    assert (ax.get_ylabel(), points(ax)[1].tolist()) == ("Events / 2 GeV", [4, 4, 4, 4])
    np.testing.assert_allclose(ax.patches[0].get_data().values, 4)
    ax = plot.fit(binned(values, [1, 4, 4, 26], counts=0, variance=4), edges=edges)
    assert (ax.get_ylabel(), points(ax)[1].tolist()) == ("Value", values)
    np.testing.assert_allclose(pulls(ax), [0.5, 0, 0, -3])
    assert plot.binned(binned(values, values), rebin=2).get_ylabel() == "Events / 2 bins"


@pytest.mark.parametrize(("rebin", "gap"), [(1, (5260, 5302)), (4, (5256, 5304))])
def test_an_excluded_window(rebin, gap):
    ax = plot.projection(unbinned([(5200, 5231), (5231, 5260), (5301, 5400)]), rebin=rebin)
    centres = np.arange(5200 + rebin, 5400, 2 * rebin)
    hidden = (centres > gap[0]) & (centres < gap[1])
    np.testing.assert_allclose(points(ax)[0], centres[~hidden])
    assert (np.isnan(pulls(ax)) == hidden).all()
    solid, dashed = ax.lines[1:3]
    assert (solid.get_linestyle(), dashed.get_linestyle()) == ("-", "--")
    assert not ((solid.get_xdata() > 5260) & (solid.get_xdata() < 5301)).any()
    x, y = dashed.get_xydata().T
    assert (x[0], x[-1]) == (5260, 5301)
    np.testing.assert_allclose(y, 2 * rebin * density(x), rtol=2e-3)


def test_a_result_without_curves_is_drawn_in_steps():
    result = unbinned([(5200, 5260), (5300, 5400)])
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


@no_warnings
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("data", [[0, 0], [np.nan, np.inf], [-3, -1], [5]])
def test_odd_contents_are_drawn(data, log):
    for counts in 0, 1:
        assert svg(plot.binned(binned(data, np.zeros(len(data)), counts), log=log))
    assert svg(plot.projection(unbinned([(5200.5, 5201)]), log=log))


@no_warnings
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("style", ["default", "CMS", "ATLAS", "LHCb2"])
def test_the_legend_hides_nothing(style, log):
    sheet = style if style == "default" else getattr(pytest.importorskip("mplhep").style, style)
    level = unbinned(data=np.full(100, 36.0), errors=np.full(100, 6.0))
    with pyplot.style.context(sheet):
        ax = plot.projection(level, log=log)
        ax.figure.draw_without_rendering()
        assert tuple(ax.figure.get_size_inches()) == tuple(pyplot.rcParams["figure.figsize"])
        colours = pyplot.rcParams["axes.prop_cycle"].by_key()["color"]
        assert any(matplotlib.colors.same_color(ax.lines[1].get_color(), c) for c in colours[:2])
        box = ax.get_legend().get_window_extent().transformed(ax.transData.inverted())
    assert bars(ax).max() < box.y0 and box.y1 < ax.get_ylim()[1]


def test_a_long_legend_goes_beside_the_axes():
    many = {"species": np.ones((24, 100)), "curve": np.ones((24, 1000))}
    ax = plot.projection(unbinned(**many, names=[f"background number {k}" for k in range(24)]))
    assert ax.get_legend().get_window_extent().x0 > ax.bbox.x1
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines[1:]}) == 25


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
    result = unbinned(group="/projections/nll/$a$%2Fb/", label=[""], names=["_$x_1$", "b"])
    shown = svg(plot.projection(result, "$a$/b", rename={"b": r"$\beta$"}))
    assert ">$a$/b [MeV]<" in shown and ">_$x_1$<" in shown and "β" in shown
    assert r">$\nonsense{$ [MeV]<" in svg(plot.projection(result, label=r"$\nonsense{$"))
    ax = plot.projection(result, unit=r"$\mu$m", pulls=False)
    assert ax.get_xlabel() == r"\$a\$/b [$\mu$m]" and "μ" in svg(ax)


def fitted(**more):
    covariance = np.array([[4, -1, 0], [-1, 1, 1.5], [0, 1.5, 9]])
    return result_of({"names": ["a", "b", "c"], "covariance": covariance, **more}, "/fit/")


def test_a_fit_that_has_not_converged_says_so():
    result = unbinned()
    result.datasets |= fitted(converged=np.array(0)).datasets
    for ax in plot.fit(result, legend=False), plot.correlations(result):
        assert "not converged" in svg(ax) and not ax.get_title()


def test_correlations():
    ax = plot.correlations(fitted(blind=np.array([0, 0, 1])), ["c", "b"], rename={"b": "$b$"})
    np.testing.assert_allclose(ax.images[0].get_array(), [[1, 0.5], [0.5, 1]])
    assert [text.get_text() for text in ax.get_xticklabels()] == ["c (blind)", "$b$"]


def scanned(**more):
    """A paraboloid about (1, 0, 0), whose first axis falls."""
    grids = {"x": np.linspace(5, -3, 81), "y": np.linspace(-8, 8, 81), "z": np.arange(-1.0, 2)}
    x, y, z = np.meshgrid(*grids.values(), indexing="ij")
    datasets = {"axes": list(grids), "objective": 7 + (x - 1) ** 2 + (y / 2) ** 2 + z**2}
    return result_of(datasets | {f"grid/{k}": v for k, v in grids.items()} | more, "/scan/")


def test_scans():
    ax = plot.scan(scanned(blind=np.array([1, 0, 0])), "x")
    x, rise = ax.lines[0].get_xydata().T
    np.testing.assert_allclose(rise, (x - 1) ** 2, atol=1e-12)
    assert ax.get_xlabel() == "x (blind)"
    assert [text.get_text() for text in ax.texts] == ["1 σ", "2 σ", "3 σ"]
    ax = plot.scan(scanned(weighted=np.array(1)), "x")
    assert [text.get_text() for text in ax.texts] == ["weighted likelihood"]

    ax = plot.scan(scanned(), ["y", "x"])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[0, 1]], atol=1e-12)
    y, x = ax.collections[0].get_paths()[0].vertices.T
    level = stats.chi2.ppf(stats.chi2.cdf(1, 1), 2)
    np.testing.assert_allclose((x - 1) ** 2 + (y / 2) ** 2, level, rtol=3e-3)


def test_the_legend_of_regions_finds_a_free_corner():
    def legend_box(result):
        ax = plot.scan(result, ["x", "y"])
        return ax.get_legend().get_window_extent().transformed(ax.transData.inverted())

    result = scanned()
    x, y = np.meshgrid(
        result.datasets["/scan/grid/x"], result.datasets["/scan/grid/y"], indexing="ij"
    )
    box = legend_box(scanned(objective=((x - 5) ** 2 + y**2 / 8)[..., None] + np.ones(3)))
    assert -3 < box.x0 < box.x1 < 1
    assert legend_box(scanned(objective=np.ones((81, 81, 3)))).x0 > 5


def test_long_names_of_a_matrix_are_whole():
    names = [f"a long name for parameter {k}" for k in range(19)]
    ax = plot.correlations(fitted(names=names, covariance=np.eye(19)))
    ax.figure.draw_without_rendering()
    assert min(ax.get_tightbbox().min) >= 0


def test_an_interval():
    x = np.linspace(0, 4, 41)
    datasets = {"axes": ["s"], "grid/s": x, "p_value": 2 * stats.norm.sf(abs(x - 1))}
    datasets |= {"level": np.array(0.9), "bounds": np.array([0, 2.645]), "blind": np.ones(1)}
    ax = plot.interval(result_of(datasets, "/interval/"))
    np.testing.assert_allclose(ax.lines[0].get_ydata(), datasets["p_value"])
    assert legend(ax) == ["90%: 0 to 2.645 (blind)"] and "grid's end" in ax.texts[0].get_text()


def tossed(error=2.0):
    values = np.random.default_rng(2).normal([0, 5], 2, (500, 2))
    datasets = {"names": ["a", "b"], "truth": np.array([0, 5]), "blind": np.array([1, 0])}
    datasets |= {"values": values, "errors": np.full((500, 2), error)}
    return result_of(datasets | {"converged": (np.arange(500) >= 3).astype(int)}, "/toys/")


def test_toys():
    first, second = plot.toys(result := tossed())
    counts, edges, _ = second.patches[0].get_data()
    expected, _ = np.histogram((result.datasets["/toys/values"][3:, 1] - 5) / 2, edges)
    np.testing.assert_array_equal(counts, expected)
    x, y = second.lines[0].get_xydata().T
    np.testing.assert_allclose(y, 497 * (edges[1] - edges[0]) * stats.norm.pdf(x))
    assert first.get_xlabel() == "Pull of a (blind)" and "3 of 500 failed" in svg(first)
    _, given = pyplot.subplots(2, 2)
    shown = plot.toys(tossed(np.nan), ["b", "a"], ax=given)
    assert list(shown) == list(given[0])
    assert [ax.get_xlabel() for ax in shown] == ["b", "a (blind) − truth"]


def simultaneous():
    result = binned([1, 2], [1, 2])
    for group in "one/m", "two/m", "two/t":
        result.datasets |= unbinned(group=f"/projections/{group}/", label=[group]).datasets
    return result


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
        ("toys", tossed, {"ax": [1, 2]}, "axes for each of 'a', 'b'"),
    ],
)
def test_wrong_arguments_are_explained_and_leave_no_figure(function, result, options, message):
    with pytest.raises(InputError, match=message):
        getattr(plot, function)(result(), **options)
    assert not pyplot.get_fignums()


def test_importing_changes_nothing_and_loads_little():
    script = """
import sys, matplotlib, plot
before = dict(dict.items(matplotlib.rcParams))
package = plot.load()
assert all(getattr(package, name).__doc__ for name in package.__all__)
assert dict(dict.items(matplotlib.rcParams)) == before
assert not {"matplotlib.pyplot", "h5py", "yaml", "scipy"} & set(sys.modules)
"""
    run(sys.executable, "-Bc", script, cwd=ROOT / "apps")
