"""Places a legend where it hides nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox

from ._captions import Caption
from ._source import Array

Entries = Sequence[tuple[Any, Caption]]


def add_legend(ax: Axes, entries: Entries, **options: Any) -> Legend:
    # The texts are set afterwards, since matplotlib drops a label that starts with an underscore.
    handles = [handle for handle, _ in entries]
    legend = ax.legend(handles, ["-"] * len(entries), frameon=False, **options)
    for text, (_, caption) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=caption.text, **caption.style)
    return legend


def legend_outside(ax: Axes, entries: Entries) -> None:
    """Puts the legend to the right of the axes, beyond the place of a caveat."""
    columns = 1 + (len(entries) - 1) // 14
    add_legend(
        ax, entries, loc="upper left", bbox_to_anchor=(1.03, 1), ncols=columns, handlelength=1
    )


def widen_for_legend(ax: Axes) -> None:
    """Widens the figure by a legend that stands beside the axes, so that they need not shrink."""
    figure, legend = ax.figure.figure, ax.get_legend()
    if legend is not None and (box := legend.get_window_extent()).x0 > ax.bbox.x1:
        figure.set_figwidth(figure.get_figwidth() + box.width / figure.dpi)


def lay_out(ax: Axes) -> None:
    """Gives the axes the size that they will be drawn with."""
    figure = ax.figure.figure
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)


def covered(ax: Axes, legend: Legend) -> Bbox:
    """Returns the box that a legend covers, with a margin, in fractions of the axes."""
    return legend.get_window_extent().transformed(ax.transAxes.inverted()).padded(0.02)


def legend_above(ax: Axes, entries: Entries, outline: Sequence[tuple[Array, Array]]) -> None:
    """Puts the legend into an upper corner, and extends the y axis until it is clear.

    The outline is a list of lines (x, y), with rising x, that must stay visible. The right corner
    is preferred, since experiments put their label into the left one. A legend that would take
    half of the height goes beside the axes.
    """
    lay_out(ax)
    to_fractions = ax.transData + ax.transAxes.inverted()
    lines = [to_fractions.transform(np.column_stack(line)) for line in outline]
    lines = [line[np.isfinite(line).all(axis=1)] for line in lines]

    def stretch(box: Bbox) -> float:
        """Returns the factor by which the y axis must grow to clear the box."""
        if box.y0 <= 0 or box.x0 < -0.02 or box.x1 > 1.02:
            return np.inf
        heights = [box.y0]
        for x, y in (line.T for line in lines if len(line)):
            heights += [*y[(x >= box.x0) & (x <= box.x1)], *np.interp(box.intervalx, x, y, 0, 0)]
        return float(max(heights) / box.y0)

    trials = []
    for columns in range(1, min(3, (len(entries) + 1) // 2) + 1):
        for corner, penalty in ("upper right", 0), ("upper left", 0.25):
            factor = stretch(covered(ax, add_legend(ax, entries, loc=corner, ncols=columns)))
            trials.append((factor + penalty + 0.15 * columns, factor, corner, columns))
    _, factor, corner, columns = min(trials)
    if factor > 2:
        legend_outside(ax, entries)
        return
    add_legend(ax, entries, loc=corner, ncols=columns)
    ax.set_ylim(top=to_fractions.inverted().transform((0, factor))[1])


def legend_in_free_corner(ax: Axes, entries: Entries, grids: Sequence[Array], depth: Array) -> None:
    """Puts the legend into a corner where a grid's depth is nowhere positive, or else outside."""
    lay_out(ax)
    for corner in "upper right", "lower right", "lower left", "upper left":
        box = covered(ax, add_legend(ax, entries, loc=corner, handlelength=1))
        ends = (ax.transAxes + ax.transData.inverted()).transform(box.get_points()).T
        # The depth is linear between the points, so its extremes are at points or on the box's rim.
        below = depth
        for grid, (low, high) in zip(grids, np.sort(ends), strict=True):
            places = np.unique(np.clip(grid, low, high))
            below = np.array([np.interp(places, grid, line) for line in below.T])
        if not (below > 0).any():
            return
    legend_outside(ax, entries)
