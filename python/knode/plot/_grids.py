"""Pictures of scans and of Feldman-Cousins intervals, in one or two parameters."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._errors import InputError
from ._axes import add_title, axes_for, foreground, guide, name_axes, palette, text_size, tint
from ._captions import Caption, captions_of, plain, resolved
from ._job import has_weighted_data
from ._legends import legend_above, legend_in_free_corner
from ._source import Array, Result, Source, choose_parameters, listing, member, opened

# The dataset of each group that has a value for each point of the grid.
HEIGHTS = {"/scan": "/scan/objective", "/interval": "/interval/p_value"}


@dataclass(frozen=True)
class View:
    """One or two axes of a grid, with rising values, and the least height along the other axes."""

    names: list[str]
    captions: list[Caption]
    grids: list[Array]
    height: Array
    is_blind: bool


def has_grid(source: Source, group: str) -> bool:
    return HEIGHTS[group] in source and bool(np.isfinite(source[HEIGHTS[group]]).any())


def long_axes(source: Source, group: str) -> list[str]:
    """Returns the axes with more than one point, or else the first one."""
    names, shape = source.texts(f"{group}/axes"), source[HEIGHTS[group]].shape
    return [name for name, extent in zip(names, shape, strict=True) if extent > 1] or names[:1]


def default_views(source: Source, group: str) -> list[list[str]]:
    """Returns each pair of the grid's axes, or its only axis."""
    names = long_axes(source, group) if has_grid(source, group) else []
    return [list(kept) for kept in combinations(names, min(len(names), 2)) if kept]


def chosen_axes(source: Source, group: str, parameters: str | Sequence[str] | None) -> list[str]:
    if HEIGHTS[group] not in source:
        raise InputError(f"the result has no {group[1:]}")
    if not has_grid(source, group):
        raise InputError(f"no point of the {group[1:]} is valid")
    choices = long_axes(source, group)
    names = choices if parameters is None else choose_parameters(parameters, choices)
    if len(names) > 2:
        raise InputError(f"name one or two parameters to draw; the choices are {listing(choices)}")
    return names


def view_of(
    source: Source, group: str, names: list[str], height: Array, rename: Mapping[str, str] | None
) -> View:
    axes = source.texts(f"{group}/axes")
    blind = source.blind(group, axes)
    captions = captions_of(axes, rename, blind)
    height = np.moveaxis(height, [axes.index(name) for name in names], range(len(names)))
    height = np.fmin.reduce(height, axis=tuple(range(len(names), height.ndim)))
    grids = [source[member(f"{group}/grid", name)] for name in names]
    return View(
        names,
        [captions[name] for name in names],
        [np.sort(grid) for grid in grids],
        height[np.ix_(*map(np.argsort, grids))],
        not blind.isdisjoint(names),
    )


def draw_profile(ax: Axes, view: View, values: Array, quantity: str) -> None:
    """Draws a line with a dot for each point of the grid, unless the dots would merge."""
    size = 0.33 * text_size() if len(values) <= 100 else 0
    ax.plot(view.grids[0], values, "o-", color=palette()[0], markersize=size, markeredgewidth=0)
    if np.ptp(view.grids[0]):
        ax.set_xlim(*view.grids[0][[0, -1]])
    name_axes(ax, view.captions[0], plain(quantity))


def draw_regions(
    ax: Axes, view: View, levels: dict[str, float], best: Sequence[float], best_name: str
) -> None:
    """Shades where the height is under each of the rising levels, and marks the best point."""
    shades = [tint(strength) for strength in (0.9, 0.5, 0.2)[: len(levels)]]
    bounds = [min(np.nanmin(view.height), *levels.values()) - 1, *levels.values()]
    ax.contourf(*view.grids, view.height.T, bounds, colors=shades)
    (point,) = ax.plot(
        *best, "o", color="white", mec=foreground(), ms=0.6 * text_size(), mew=0.1 * text_size()
    )
    name_axes(ax, *view.captions)
    handles = [*(Patch(color=shade) for shade in shades), point]
    entries = list(zip(handles, map(plain, [*levels, best_name]), strict=True))
    legend_in_free_corner(ax, entries, view.grids, bounds[-1] - view.height)


def mark_sigmas(ax: Axes, view: View) -> None:
    """Draws lines at 1, 2 and 3 σ. Their labels stand clear of the curve, above its minimum."""
    grid, top = view.grids[0], np.nanmax(view.height)
    place = np.clip((grid[np.nanargmin(view.height)] - grid[0]) / np.ptp(grid), 0.06, 0.94)
    for sigmas in (k for k in (1, 2, 3) if k**2 < top):
        guide(ax, sigmas**2)
        # Under a high curve, the lines are too close together for a label each.
        if top < 60 or sigmas == 3:
            ax.text(
                place,
                sigmas**2,
                f"{sigmas} σ",
                transform=ax.get_yaxis_transform(),
                ha="center",
                va="bottom",
                color="0.4",
                fontsize=0.9 * text_size(),
                clip_on=True,
                usetex=False,
            )


def draw_scan(
    ax: Axes | None,
    source: Source,
    names: list[str],
    rename: Mapping[str, str] | None = None,
    titled: bool = False,
) -> Axes:
    objective = source["/scan/objective"]
    view = view_of(source, "/scan", names, objective - np.nanmin(objective), rename)
    # With weights, a rise of the objective does not correspond to a confidence level.
    weighted = bool(source.number("/scan/weighted")) or has_weighted_data(source.job)
    ax = axes_for(ax)

    title = "Profile" if "/scan/names" in source else "Scan"
    title += " of a weighted likelihood" if weighted else ""
    title += " (blind)" if view.is_blind else ""
    caveats = ["weighted likelihood"] if weighted and not titled else []
    lowest = np.unravel_index(np.nanargmin(objective), objective.shape)
    for name, k in zip(source.texts("/scan/axes"), lowest, strict=True):
        grid = source[member("/scan/grid", name)]
        if len(grid) > 1 and grid[k] in (grid.min(), grid.max()):
            caveats.append(f"{'from a ' if titled else ''}lowest point on the grid's edge")
            break
    add_title(ax, title if titled else None, caveats)

    if len(names) == 2:
        # These are the quantiles of a chi-square with two degrees of freedom.
        levels = {f"{p:.1%}": -2 * math.log(1 - p) for p in (0.68269, 0.954499, 0.9973)}
        if weighted:
            levels = {f"Δ = {step}": step for step in (1, 4, 9)}
        i, j = np.unravel_index(np.nanargmin(view.height), view.height.shape)
        draw_regions(ax, view, levels, (view.grids[0][i], view.grids[1][j]), "Lowest")
        return ax
    draw_profile(ax, view, view.height, "Δ(−2 ln L)")
    ax.set_ylim(bottom=0)
    if not weighted:
        mark_sigmas(ax, view)
    return ax


def draw_interval(
    ax: Axes | None,
    source: Source,
    names: list[str],
    rename: Mapping[str, str] | None = None,
    titled: bool = False,
) -> Axes:
    view = view_of(source, "/interval", names, 1 - source["/interval/p_value"], rename)
    level, blind = source.number("/interval/level"), " (blind)" if view.is_blind else ""
    ax = axes_for(ax)
    if len(names) == 2:
        add_title(ax, f"Feldman-Cousins regions{blind}" if titled else None)
        best = dict(zip(source.texts("/interval/axes"), source["/interval/best"], strict=True))
        levels = {f"{100 * p:.4g}%": p for p in sorted({0.6827, level, 0.99})}
        draw_regions(ax, view, levels, [best[name] for name in names], "Best fit")
        return ax

    draw_profile(ax, view, 1 - view.height, "p-value")
    guide(ax, 1 - level)
    ax.set(ylim=(0, 1.03), yticks=np.linspace(0, 1, 6))
    summary, bounds = f"{100 * level:g}% CL", source.get("/interval/bounds")
    method = "One-sided" if "/interval/test_statistic" in source else "Feldman-Cousins"
    if bounds is None or not np.isfinite(bounds).all():
        add_title(ax, f"{method}, {summary}{blind}" if titled else None)
        return ax
    band = ax.fill_between(bounds, 0, 1, color=tint(0.2), linewidth=0, zorder=0)
    summary += ": " + " to ".join(resolved(end, np.ptp(bounds)) for end in bounds) + blind
    caveats = ["reaching the grid's end"] if np.isin(bounds, view.grids[0][[0, -1]]).any() else []
    add_title(ax, f"{method}, {summary}" if titled else None, caveats)
    if not titled:
        outline = [(view.grids[0], 1 - view.height), (bounds, np.ones(2))]
        legend_above(ax, [(band, plain(summary))], outline)
    return ax


def scan(
    result: Result,
    parameters: str | Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws the objective above its lowest point, and returns the axes.

    One parameter gives a curve with lines at 1, 2 and 3 σ. Two give the regions for 68.3, 95.4 and
    99.7%. A likelihood with weights shows no confidence levels, because its rise does not
    correspond to a confidence level.

    Args:
        result: The result of a scan, or the path of its output file.
        parameters: One or two of the scanned parameters, for the x axis and the y axis. The
            lowest value along the others is shown. It can be left out if there are no others.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        rename: Texts to show in place of parameters' names. They may hold mathtext.

    Raises:
        InputError: If an argument is wrong, or the result is not that of a scan.
    """
    with opened(result) as source:
        return draw_scan(ax, source, chosen_axes(source, "/scan", parameters), rename)


def interval(
    result: Result,
    parameters: str | Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws a Feldman-Cousins construction, and returns the axes.

    One parameter gives the p-value and the interval. Two give the regions for 68.27%, for the
    result's own level and for 99%.

    Args:
        result: The result of an interval, or the path of its output file.
        parameters: One or two of the grid's parameters, for the x axis and the y axis. The
            highest p-value along the others is shown. It can be left out if there are no others.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        rename: Texts to show in place of parameters' names. They may hold mathtext.

    Raises:
        InputError: If an argument is wrong, or the result is not that of an interval.
    """
    with opened(result) as source:
        return draw_interval(ax, source, chosen_axes(source, "/interval", parameters), rename)
