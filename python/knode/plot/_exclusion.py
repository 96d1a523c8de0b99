"""Pictures of a patchset: the exclusion contour, or the results along one coordinate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.tri import Triangulation

from .._errors import InputError
from ._axes import (
    WARNING_COLOUR,
    Size,
    add_title,
    axes_for,
    background,
    foreground,
    name_axes,
    name_ticks,
    room_for_ticks,
    setting,
    text_size,
)
from ._captions import Caption, captions_of, joined, plain
from ._draw_spectrum import check_flags
from ._legends import Entries, legend_in_free_corner, legend_outside, widen_for_legend
from ._limits import ONE_SIGMA, TWO_SIGMA
from ._patches import (
    Points,
    are_collinear,
    placed,
    read_points,
    region_between,
    sliced,
    triangulated,
)
from ._source import Array, Result, Source, choose, listing, opened

# The rows of the results between which each band lies, with its colour.
BANDS = (0, 4, TWO_SIGMA), (1, 3, ONE_SIGMA)
MEDIAN, OBSERVED = 2, 5
DASHES = (0, (2.5, 1.3))
# More points than this are numbered along the x axis, and not named.
MOST_NAMES = 60


def line_style(row: int) -> dict[str, Any]:
    is_observed = row == OBSERVED
    return {
        "color": foreground(),
        "linestyle": "-" if is_observed else DASHES,
        "linewidth": (0.18 if is_observed else 0.13) * text_size(),
    }


def curve_entries(points: Points, observed: Any = None) -> Entries:
    return [
        (
            observed or Line2D([], [], marker="", **line_style(OBSERVED)),
            plain(f"Observed, {100 * points.level:g}% CL"),
        ),
        (Line2D([], [], marker="", **line_style(MEDIAN)), plain("Expected")),
        (Patch(color=ONE_SIGMA, linewidth=0), plain("Expected ± 1 σ")),
        (Patch(color=TWO_SIGMA, linewidth=0), plain("Expected ± 2 σ")),
    ]


def mark_points(ax: Axes, points: Points, x: Array, y: Array) -> Entries:
    """Marks each point as excluded, not excluded or failed."""
    size = text_size() * float(np.clip(np.sqrt(60 / len(x)), 0.6, 1))
    allowed = ~(points.excluded | points.failed)
    kinds: list[tuple[str, Array, dict[str, Any]]] = [
        ("Excluded", points.excluded, {"marker": "o", "mfc": foreground()}),
        ("Not excluded", allowed, {"marker": "o", "mfc": tuple(background())}),
        ("Failed", points.failed, {"marker": "x", "mec": WARNING_COLOUR, "mew": 0.15 * size}),
    ]
    entries = []
    style: dict[str, Any]
    for name, kept, own in kinds:
        if kept.any():
            style = {"ls": "", "ms": 0.45 * size, "mec": foreground(), "mew": 0.08 * size, **own}
            (handle,) = ax.plot(x[kept], y[kept], label=name, zorder=3, clip_on=False, **style)
            entries.append((handle, plain(name)))
    return entries


def draw_contours(ax: Axes, mesh: Triangulation, margins: Array) -> None:
    for outer, inner, colour in BANDS:
        region = region_between(mesh, margins[outer], margins[inner])
        if len(region):
            ax.add_patch(PathPatch(region, facecolor=colour, linewidth=0, snap=False))
    for row in MEDIAN, OBSERVED:
        if margins[row].min() <= 0 < margins[row].max():
            style = {f"{name}s": [value] for name, value in line_style(row).items()}
            ax.tricontour(mesh, margins[row], levels=[0], zorder=2, **style)


def legend_beside_mesh(ax: Axes, entries: Entries, mesh: Triangulation, places: Array) -> None:
    """Puts the legend into a corner that holds neither a triangle nor a point, or else outside."""
    starts, ends = np.column_stack([mesh.x, mesh.y])[mesh.edges.T]
    along_edges = starts + np.linspace(0, 1, 100)[:, None, None] * (ends - starts)
    x, y = np.vstack([along_edges.reshape(-1, 2), places]).T
    counts, *edges = np.histogram2d(x, y, 100, [sorted(ax.get_xlim()), sorted(ax.get_ylim())])
    legend_in_free_corner(ax, entries, [(each[1:] + each[:-1]) / 2 for each in edges], counts)


def with_margin(values: Array) -> tuple[float, float]:
    margin = 0.04 * np.ptp(values) or 0.5
    return values.min() - margin, values.max() + margin


def shown_results(ax: Axes, points: Points) -> Array:
    """Sets the y axis, and returns the results with those beyond the axis moved to its ends."""
    results = np.where(points.failed, np.nan, points.results)
    finite = results[np.isfinite(results)]
    low = max(finite.min(initial=points.threshold) / 1.5, 1e-3 * points.threshold)
    high = finite.max(initial=1) * 1.5
    ax.set(ylim=(low, high), yscale="log")
    return np.asarray(np.clip(results, low, high))


def draw_series(ax: Axes, points: Points, x: Array, is_joined: bool, marks: bool) -> Entries:
    """Draws the results against x, joined by lines or else in a column for each point."""
    results, valid = shown_results(ax, points), ~points.failed
    across, heights = x[valid], results[:, valid]
    if not is_joined:
        # A NaN separates each column from the next.
        across = np.add.outer(x, [-0.5, 0.5, np.nan]).ravel()
        heights = np.repeat(results, 3, axis=1)
    for low, high, colour in BANDS:
        ax.fill_between(across, heights[low], heights[high], color=colour, linewidth=0)
    ax.plot(across, heights[MEDIAN], marker="", label="Expected", **line_style(MEDIAN))
    dots = None
    if is_joined:
        ax.plot(across, heights[OBSERVED], marker="", label="Observed", **line_style(OBSERVED))
        ax.set_xlim(*with_margin(x))
    else:
        style: dict[str, Any] = {
            "color": foreground(),
            "ms": 0.25 * text_size(),
            "label": "Observed",
        }
        (dots,) = ax.plot(x, results[OBSERVED], "o", **style)
        ax.set_xlim(x[0] - 0.5, x[-1] + 0.5)
    line = ax.axhline(points.threshold, color=WARNING_COLOUR, lw=0.1 * text_size(), marker="")
    quantity = "Limit" if points.tested is None else "CLs"
    entries = [*curve_entries(points, dots), (line, plain(f"{quantity} = {points.threshold:g}"))]
    if marks:
        entries += mark_points(ax, points, x, np.where(valid, results[OBSERVED], points.threshold))
    if (endless := np.isposinf(points.results[OBSERVED]) & valid).any():
        style = {"color": foreground(), "ms": 0.8 * text_size(), "clip_on": False, "zorder": 4}
        (arrows,) = ax.plot(x[endless], results[OBSERVED, endless], "^", label="No limit", **style)
        entries.append((arrows, plain("No limit")))
    return entries


def counted(count: int, singular: str, plural: str) -> list[str]:
    return (
        [] if not count else [f"1 point {singular}" if count == 1 else f"{count} points {plural}"]
    )


def exclusion_size(points: Points, labels: list[str], least: Size) -> Size:
    """Returns a figure's size with room for the points' names, if the x axis shows them."""
    if labels or len(points.names) > MOST_NAMES:
        return least
    return room_for_ticks(least, [plain(name) for name in points.names])


def draw_exclusion(
    ax: Axes | None,
    source: Source,
    points: Points,
    labels: list[str],
    marks: bool = True,
    legend: bool = True,
    rename: Mapping[str, str] | None = None,
    titled: bool = False,
) -> Axes:
    """Draws the points over two coordinates, along one, or else by their names."""
    poi, given = source.text("/patchset/poi"), len(points.names)
    captions = captions_of(dict.fromkeys([*points.coordinates, poi]), rename)
    points = placed(points, labels) if labels else points
    caveats = counted(points.failed.sum(), "failed", "failed")
    caveats += counted(given - len(points.names), "has no coordinates", "have no coordinates")
    if len(labels) == 2:
        valid = points.only(~points.failed)
        mesh = triangulated(valid, labels)
        x, y = (points.coordinates[label] for label in labels)
        ax = axes_for(ax)
        draw_contours(ax, mesh, valid.margins())
        entries = [*curve_entries(points), *(mark_points(ax, points, x, y) if marks else [])]
        ax.set(xlim=with_margin(x), ylim=with_margin(y))
        name_axes(ax, captions[labels[0]], captions[labels[1]])
        if valid.excluded.all() or not valid.excluded.any():
            caveats.append(f"{'every' if valid.excluded.all() else 'no'} point is excluded")
    else:
        ax = axes_for(ax, exclusion_size(points, labels, setting("figure.figsize")))
        if labels:
            points = points.only(np.argsort(points.coordinates[labels[0]]))
        x = points.coordinates[labels[0]] if labels else np.arange(given)
        entries = [*draw_series(ax, points, x, bool(labels) and len(x) > 1, marks)]
        name_series(ax, points, captions[labels[0]] if labels else None, captions[poi])

    tested = 1 if points.tested is None else points.tested
    add_title(ax, f"Exclusion of {poi} = {tested:g}" if titled else None, caveats)
    if legend and len(labels) == 2:
        legend_beside_mesh(ax, entries, mesh, np.column_stack([x, y]))
    elif legend:
        legend_outside(ax, entries)
    return ax


def name_series(ax: Axes, points: Points, coordinate: Caption | None, poi: Caption) -> None:
    if points.tested is None:
        name_axes(ax, y=joined("Upper limit on ", poi))
    else:
        name_axes(ax, y=joined("CLs for ", poi, f" = {points.tested:g}"))
    if coordinate is not None:
        name_axes(ax, coordinate)
    elif len(points.names) > MOST_NAMES:
        name_axes(ax, plain("Signal point"))
    else:
        name_ticks(ax, np.arange(len(points.names)), [plain(name) for name in points.names])
        ax.tick_params(axis="x", which="minor", length=0)


def usual_coordinates(points: Points) -> list[str]:
    """Returns the one or two coordinates that vary, or none if they cannot serve as axes."""
    if not 1 <= len(labels := points.varying) <= 2:
        return []
    try:
        points = placed(points, labels)
        if len(labels) == 2:
            triangulated(points.only(~points.failed), labels)
    except InputError:
        return []
    return labels


def chosen_coordinates(points: Points, x: str | None, y: str | None) -> list[str]:
    """Returns the labels of the x axis and of the y axis, as far as those axes show coordinates."""
    named = [choose("coordinate", each, points.coordinates) for each in (x, y) if each is not None]
    if len(named) == 2:
        if x == y:
            raise InputError(f"x and y must be different coordinates, but both are {x!r}")
        return named
    others = [label for label in points.varying if label not in named]
    if x is not None and others:
        everywhere = placed(points, [x, *others])
        if all(are_collinear(everywhere, [x, other]) for other in others):
            return named
    if len(named) + len(others) > 2:
        raise InputError(
            f"the coordinates {listing(points.varying)} vary; name two of them as x and y, and "
            "use where to fix the values of the others"
        )
    if y is not None and not others:
        raise InputError(f"y needs another coordinate that varies; name {y!r} as x instead")
    return [*others, *named] if y is not None else [*named, *others]


def exclusion(
    result: Result,
    x: str | None = None,
    y: str | None = None,
    *,
    where: Mapping[str, float] | None = None,
    level: float | None = None,
    ax: Axes | None = None,
    points: bool = True,
    legend: bool = True,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws the observed and the expected exclusion contour of a patchset, and returns the axes.

    The significance of each CLs, or the logarithm of each upper limit, is interpolated linearly on
    triangles between the signal points. Points that failed are left out of the interpolation.

    If only one coordinate varies, the CLs or the limit is drawn along that coordinate. If none
    varies, the points are drawn by their names.

    Args:
        result: The result of testing a patchset, or the path of its output file.
        x: The coordinate of the x axis. By default, x and y are the coordinates that vary. If the
            points lie on one line, name only x to draw them along that coordinate.
        y: The coordinate of the y axis.
        where: Values of coordinates, such as {"mass": 60}. Only points with these are drawn.
        level: The confidence level at which a CLs excludes. Default: 0.95. Upper limits have
            the level that they were computed for.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        points: Whether to mark each signal point as excluded, not excluded or failed.
        legend: Whether to draw a legend. It goes beside the axes if no corner is free.
        rename: Texts to show in place of the names of the coordinates and of the parameter of
            interest. They may hold mathtext.

    Raises:
        InputError: If an argument is wrong, or the result is not that of a patchset. Also if two
            points coincide, or if the points of a contour are fewer than three or on one line.
    """
    check_flags(points=points, legend=legend)
    with opened(result) as source:
        chosen = sliced(read_points(source, level), where)
        labels = chosen_coordinates(chosen, x, y)
        drawn = draw_exclusion(ax, source, chosen, labels, points, legend, rename)
        if ax is None:
            widen_for_legend(drawn)
        return drawn
