"""The pictures of workspaces and patchsets, on results that are made up in memory."""

import hashlib
import io
import json
import shutil
import sys
from itertools import combinations
from statistics import NormalDist
from types import SimpleNamespace

import h5py
import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from support import ROOT, run

sys.path.insert(0, str(ROOT / "apps"))
import plot as launcher  # noqa: E402

plot, InputError = launcher.load(), launcher.load("_errors").InputError
pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")

AWKWARD = "_$\\no$ a/%b"
GRID = np.array([(x, y) for x in np.linspace(-2, 2, 21) for y in np.linspace(-2, 2, 21)])
# The radii of the circles that the expected results exclude, from -2 σ to +2 σ.
RADII = np.array([1.8, 1.5, 1.2, 0.9, 0.6])


@pytest.fixture(autouse=True)
def no_window():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def stored(*parts):
    return SimpleNamespace(datasets={k: v for part in parts for k, v in part.items()})


def channel(name, data, samples, error=0.1, node="workspace"):
    """The fit doubles every yield. The errors are a fraction of the total."""
    prefit = np.array(list(samples.values()), dtype=float)
    contents = {"names": list(samples), "data": data, "prefit": prefit, "postfit": 2 * prefit}
    for stage in "prefit", "postfit":
        contents[f"{stage}_errors"] = error * np.abs(contents[stage].sum(axis=0))
    group = f"/channels/{node}/" + name.replace("%", "%25").replace("/", "%2F")
    return {f"{group}/{key}": value for key, value in contents.items()}


def patchset(values, observed, expected=None, labels="abc", **kind):
    values, observed = np.array(values, dtype=float), np.array(observed, dtype=float)
    contents = {
        "names": [f"p{k}" for k in range(len(values))],
        "labels": list(labels)[: values.shape[1]],
        "values": values,
        "poi": "mu",
        "observed": observed,
        "expected": np.outer(observed, [0.6, 0.7, 0.8, 0.9, 1]) if expected is None else expected,
    }
    contents |= kind or {"level": 0.95}
    return {f"/patchset/{key}": value for key, value in contents.items()}


def circles(kind, units=(1, 1)):
    """The observed results exclude the unit circle."""
    margins = np.r_[RADII, 1] - np.hypot(*GRID.T)[:, None]
    if kind == "limits":
        results, own = np.exp(-2 * margins), {"level": 0.95}
    else:
        results, own = np.vectorize(NormalDist().cdf)(-1.644854 - 2 * margins), {"value": 1.0}
    return patchset(GRID * units, results[:, 5], results[:, :5], **own)


SIGNAL = channel("SR10", [9, 0, 4], {"top": [3, 2, 1], "fakes": [1, 1, 0]})
CONTROL = channel("SR2", [50, 30], {"diboson": [5, 5], "top": [20, 10]})
TWO = stored(SIGNAL, CONTROL)


def labelled(ax, label):
    (artist,) = [each for each in ax.get_children() if each.get_label() == label]
    return artist


def span(ax, label):
    """The lower and the upper ends of a filled histogram."""
    top, _, bottom = labelled(ax, label).get_data()
    return np.array([bottom, top])


def points(ax):
    return ax.containers[0].lines[0].get_xydata().T


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks(ax):
    return [text.get_text() for text in ax.get_xticklabels()]


def contours(ax):
    """The vertices of the expected and of the observed contour."""
    return [np.vstack([path.vertices for path in each.get_paths()]) for each in ax.collections]


def svg(figure):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(text := io.StringIO(), format="svg")
    return text.getvalue()


def pictures(result, **options):
    with launcher.load("plot._source").opened(result) as source:
        return dict(launcher.load("plot._pictures").pictures(source, **options))


@pytest.mark.parametrize(("prefit", "factor"), [(True, 1), (False, 2)])
def test_the_stack_its_band_and_the_ratio(prefit, factor):
    ax = plot.yields(TWO, "SR10", prefit=prefit)
    top, total = factor * np.array([[3, 2, 1], [4, 3, 1]])
    np.testing.assert_allclose(span(ax, "top"), [0 * top, top])
    np.testing.assert_allclose(span(ax, "fakes"), [top, total])
    np.testing.assert_allclose(labelled(ax, "Model").get_data().values, total)
    np.testing.assert_allclose(span(ax, "Uncertainty"), [0.9 * total, 1.1 * total])
    assert legend(ax) == ["Data", "Model", "Uncertainty", "fakes", "top"]
    panel = ax.figure.axes[-1]
    np.testing.assert_allclose(points(panel), [[0, 1, 2], [9, 0, 4] / total])
    np.testing.assert_allclose(span(panel, "_band").T, [[0.9, 1.1]] * 3)
    # Garwood's interval for no events ends at -ln(0.158655).
    for each, scale in (ax, 1), (panel, total[1]):
        bar = each.containers[0].lines[2][0].get_segments()[1]
        np.testing.assert_allclose(bar[:, 1], [0, 1.841022 / scale], rtol=1e-6)


def test_channels_stand_side_by_side():
    ax = plot.yields(TWO, prefit=True, rename={"SR2": "Control"})
    panel = ax.figure.axes[-1]
    assert ticks(panel) == ["Control", "SR10"] and list(panel.get_xticks()) == [0.5, 3]
    assert list(points(ax)[1]) == [50, 30, 9, 0, 4] and ax.lines[-1].get_xdata()[0] == 1.5
    assert list(np.diff(span(ax, "diboson"), axis=0)[0]) == [5, 5, 0, 0, 0]
    assert list(np.diff(span(ax, "top"), axis=0)[0]) == [20, 10, 3, 2, 1]
    assert ticks(plot.yields(TWO, ["SR10", "SR2"], ratio=False)) == ["SR10", "SR2"]


def test_unequal_bins_are_scaled_but_their_ratio_is_not():
    ax = plot.yields(TWO, "SR10", edges=[0, 10, 20, 40], label="mass [GeV]")
    np.testing.assert_allclose(points(ax), [[5, 15, 30], [9, 0, 2]])
    np.testing.assert_allclose(span(ax, "Uncertainty")[:, 2], [0.9, 1.1])
    assert points(ax.figure.axes[-1])[1, 2] == 2 and ax.get_ylabel() == "Events / 10 GeV"


def test_negative_and_vanishing_yields():
    samples = {"a": [5, 0, 1, 0.1], "b": [-2, 0, -3, 0]}
    result = stored(channel("c", [3, 2, 0, 9], samples, np.nan), {"/fit/converged": 0})
    ax = plot.yields(result, prefit=True)
    np.testing.assert_allclose(span(ax, "_negative"), [[0] * 4, samples["b"]])
    np.testing.assert_allclose(labelled(ax, "Model").get_data().values, [3, 0, -2, 0.1])
    assert ax.get_ylim()[0] < -3 and "Uncertainty" not in legend(ax) and not ax.texts
    np.testing.assert_allclose(points(panel := ax.figure.axes[-1]), [[0, 3], [1, 90]])
    assert list(labelled(panel, "_beyond").get_xdata()) == [1, 3]
    (note,) = plot.yields(result, log=True).texts
    assert note.get_text() == "not converged, negative yields are not shown"


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("content", [0, 1e-8, np.nan])
def test_empty_channels_are_drawn(content, log):
    result = stored(channel("c", [np.nan_to_num(content)], {"a": [content]}))
    assert svg(pictures(result, log=log)["yields_workspace_c"])


def test_a_logarithmic_stack_has_the_smallest_sample_at_the_bottom():
    ax = plot.yields(TWO, "SR10", log=True)
    assert not span(ax, "fakes")[0].any() and 0 < ax.get_ylim()[0] < 1


@pytest.mark.parametrize("style", ["default", "dark_background", "CMS", "LHCb2"])
def test_samples_keep_distinct_colours_and_the_legend_hides_nothing(style):
    sheet = style if style.islower() else getattr(pytest.importorskip("mplhep").style, style)
    names = [f"sample {k}" for k in range(20)]
    result = stored(
        channel("all", [40], dict.fromkeys(names, [1])),
        channel("few", [3, 3], dict.fromkeys(names[:-4:-1], [1, 1])),
    )
    with pyplot.style.context(sheet):
        many, few = plot.yields(result, "all"), plot.yields(result, "few", prefit=True)
        assert many.get_legend().get_window_extent().x0 > many.bbox.x1
        few.figure.draw_without_rendering()
        box = few.get_legend().get_window_extent().transformed(few.transData.inverted())
    assert box.y0 > 5.9
    colours = {name: to_rgb(labelled(many, name).get_facecolor()) for name in names}
    assert all(to_rgb(labelled(few, name).get_facecolor()) == colours[name] for name in names[-3:])
    assert min(np.abs(np.subtract(*two)).sum() for two in combinations(colours.values(), 2)) > 0.15


@pytest.mark.parametrize("units", [(1, 1), (1e4, 1e-3)])
@pytest.mark.parametrize("kind", ["limits", "cls"])
def test_the_contours_of_circles(kind, units):
    ax = plot.exclusion(stored(circles(kind, units)))
    for vertices, radius in zip(contours(ax), (1.2, 1), strict=True):
        np.testing.assert_allclose(np.hypot(*(vertices / units).T), radius, atol=0.012)
    for band, (outer, inner) in zip(ax.patches, RADII[[[0, 4], [1, 3]]], strict=True):
        pieces = [(piece / units).T for piece in band.get_path().to_polygons()]
        radii = np.hypot(*np.hstack(pieces))
        assert [radii.min(), radii.max()] == pytest.approx([inner, outer], abs=0.03)
        area = sum(x[:-1] @ y[1:] - x[1:] @ y[:-1] for x, y in pieces) / 2
        assert area == pytest.approx(np.pi * (outer**2 - inner**2), rel=0.005)
    assert np.hypot(*(labelled(ax, "Excluded").get_xydata() / units).T).max() < 1.001
    assert np.hypot(*(labelled(ax, "Not excluded").get_xydata() / units).T).min() > 0.999
    assert ax.get_legend().get_window_extent().x0 > ax.bbox.x1


def test_another_level_moves_the_contour():
    ax = plot.exclusion(stored(circles("cls")), level=0.9, points=False)
    radius = 1 + (1.644854 - 1.281552) / 2
    np.testing.assert_allclose(np.hypot(*contours(ax)[1].T), radius, atol=0.012)
    assert legend(ax)[0] == "Observed, 90% CL" and not ax.lines


@pytest.mark.parametrize(("ends", "kind"), [((0, 1), {"value": 1}), ((0, np.inf), {})])
def test_extreme_results_and_failed_points(ends, kind):
    places = [(0, 0), (0, 1), (1, 0), (1, 1), (0.5, 0.5), (np.nan, 0)]
    ax = plot.exclusion(stored(patchset(places, [*np.repeat(ends, 2), np.nan, 1], **kind)))
    x = contours(ax)[1][:, 0]
    assert np.ptp(x) < 1e-12 and 0.2 < x[0] < 0.8
    assert labelled(ax, "Failed").get_xydata().tolist() == [[0.5, 0.5]]
    assert ax.texts[0].get_text() == "1 point failed, 1 point has no coordinates"


def test_a_grid_without_a_contour_says_so_and_its_legend_takes_the_free_corner():
    places = GRID[GRID[:, 1] <= GRID[:, 0]]
    ax = plot.exclusion(stored(patchset(places, np.full(len(places), 5))))
    assert ax.texts[0].get_text() == "no point is excluded" and not ax.collections
    box = ax.get_legend().get_window_extent().transformed(ax.transData.inverted())
    assert box.x1 < box.y0


CUBE = np.array([(a, b, c) for c in (60, 70) for b in (0, 1) for a in (2, 0, 1)])
SOLID = stored(patchset(CUBE, np.exp(CUBE[:, 0] - CUBE[:, 2] / 100)))
LINE = stored(patchset([(1, 2), (2, 4), (3, 6)], [0.5, 2, np.inf]))


def test_slices_and_swapped_axes():
    np.testing.assert_allclose(contours(plot.exclusion(SOLID, where={"c": 70}))[1][:, 0], 0.7)
    ax = plot.exclusion(SOLID, y="a", where={"c": 60}, rename={"a": "$m$"})
    np.testing.assert_allclose(contours(ax)[1][:, 1], 0.6)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "$m$")


def test_results_along_one_coordinate():
    ax = plot.exclusion(SOLID, where={"b": 1, "c": 60})
    limits = np.exp(np.arange(3) - 0.6)
    np.testing.assert_allclose(labelled(ax, "Observed").get_xydata().T, [[0, 1, 2], limits])
    np.testing.assert_allclose(labelled(ax, "Expected").get_ydata(), 0.8 * limits)
    for band, factors in zip(ax.collections, ([0.6, 1], [0.7, 0.9]), strict=True):
        heights = np.unique(band.get_paths()[0].vertices[:, 1])
        np.testing.assert_allclose(heights, np.unique(np.outer(limits, factors)))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "Upper limit on mu")
    assert list(labelled(plot.exclusion(LINE, "b"), "No limit").get_xdata()) == [6]


@pytest.mark.parametrize(
    "result",
    [
        SOLID,
        LINE,
        stored(patchset([(1, 1)], [0], value=1)),
        stored(patchset([(np.nan,), (np.nan,)], [0.5, 2])),
        stored(patchset([(0, 0), (0, 1), (1, 0)], [np.nan] * 3)),
        stored(patchset(np.zeros((2, 0)), [0.5, 2])),
    ],
)
def test_the_command_draws_any_patchset(result):
    (ax,) = (figure := pictures(result)["exclusion"]).axes
    assert ticks(ax) == result.datasets["/patchset/names"] and svg(figure)


def test_the_command_on_a_file(tmp_path):
    result = stored(SIGNAL, CONTROL, circles("cls"))
    with h5py.File(path := tmp_path / "r.h5", "w") as file:
        file.attrs.update(knode_version="1", format_version=1)
        file.update(result.datasets)
    figures = pictures(path)
    names = ["yields_workspace_SR2", "yields_workspace_SR10", "yields_workspace", "exclusion"]
    assert list(figures) == list(pictures(result)) == names
    (pair := figures[names[1]]).draw_without_rendering()
    before, after, *panels = pair.axes
    assert (before.get_title(), after.get_title()) == ("Before the fit", "After the fit")
    np.testing.assert_allclose(2 * span(before, "top"), span(after, "top"))
    assert before.get_ylim() == after.get_ylim() and panels[0].get_ylim() == panels[1].get_ylim()
    assert before.bbox.width == pytest.approx(after.bbox.width)
    assert len(contours(figures["exclusion"].axes[0])) == 2


def test_names_stay_text():
    patches = patchset([(1,), (1,)], [1, 2]) | {"/patchset/names": ["p", AWKWARD]}
    result = stored(SIGNAL, channel(AWKWARD, [1], {AWKWARD: [1]}), patches)
    assert svg(plot.yields(result).figure).count(f">{AWKWARD}<") == 2
    figures = pictures(result)
    assert svg(figures[f"yields_workspace_{AWKWARD}"]).count(f">{AWKWARD}<") == 2
    assert f">{AWKWARD}<" in svg(figures["exclusion"])


NODES = stored(SIGNAL, CONTROL, channel("SR2", [7], {"top": [1]}, node="other"))


def test_a_node_is_needed_only_if_several_have_the_channel():
    assert list(points(plot.yields(NODES, "SR10"))[1]) == [9, 0, 4]
    assert list(points(plot.yields(NODES, node="other"))[1]) == [7]


@pytest.mark.parametrize(
    ("function", "result", "options", "message"),
    [
        ("yields", SOLID, {}, "has no channels"),
        ("yields", TWO, {"channel": "VR"}, "no channel 'VR'; the choices are 'SR2', 'SR10'"),
        ("yields", TWO, {"channel": []}, "one or more different channels"),
        ("yields", NODES, {"channel": "SR2"}, "name the node"),
        ("yields", TWO, {"edges": range(6)}, "edges need one channel"),
        ("yields", TWO, {"channel": "SR2", "edges": [0, 1]}, "edges must be 3 finite"),
        ("yields", TWO, {"ratio": "yes"}, "ratio must be True, False or"),
        ("yields", TWO, {"prefit": "no"}, "prefit must be True or False"),
        ("yields", TWO, {"rename": {"Top": "t"}}, "no 'Top' to rename"),
        ("exclusion", TWO, {}, "has no signal points"),
        ("exclusion", SOLID, {}, "'a', 'b', 'c' vary; name two"),
        ("exclusion", SOLID, {"x": "a", "y": "b"}, "'p0' and 'p6' coincide.*value of 'c'"),
        ("exclusion", SOLID, {"x": "a", "y": "a"}, "must be different"),
        ("exclusion", SOLID, {"x": "d"}, "no coordinate 'd'"),
        ("exclusion", SOLID, {"where": {"c": 65}}, "'c' = 65; the choices are 60, 70"),
        ("exclusion", SOLID, {"where": {"c": "60"}}, "where must map coordinates to numbers"),
        ("exclusion", SOLID, {"level": 95}, "between 0 and 1"),
        ("exclusion", SOLID, {"level": 0.9}, "limits for the level 0.95"),
        ("exclusion", LINE, {}, "lie on one line"),
        ("exclusion", stored(patchset([(0, 0), (1, 1)], [1, 1])), {}, "at least 3 points"),
    ],
)
def test_wrong_arguments_are_explained_and_leave_no_figure(function, result, options, message):
    with pytest.raises(InputError, match=message):
        getattr(plot, function)(result, **options)
    assert not pyplot.get_fignums()


def test_the_example_is_what_its_script_writes(tmp_path):
    run(sys.executable, shutil.copy(ROOT / "inputs/make_workspace.py", tmp_path))
    names = "workspace.json", "patchset.json"
    workspace, patches = texts = [(ROOT / "inputs" / name).read_text() for name in names]
    assert texts == [(tmp_path / name).read_text() for name in names]
    digest = hashlib.sha256(json.dumps(json.loads(workspace), sort_keys=True).encode()).hexdigest()
    assert json.loads(patches)["metadata"]["digests"] == {"sha256": digest}
