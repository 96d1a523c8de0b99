"""The ranking of nuisance parameters: their impacts as bars, and their pulls as points."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._errors import InputError
from ._axes import Size, axes_for, background, foreground, name_axes, palette, scaled, text_size
from ._captions import Caption, captions_of, joined, plain
from ._legends import add_legend
from ._source import Result, Source, opened

USUAL_ROWS = 20


def ranking_size(rows: int) -> Size:
    return scaled((8, max(3, 1.6 + 0.27 * rows)))


def draw_ranking(
    ax: Axes | None, source: Source, most: int, rename: Mapping[str, str] | None = None
) -> Axes:
    everyone, poi = source.texts("/impacts/names"), source.text("/impacts/poi")
    captions = captions_of([poi, *everyone], rename, source.blind("/impacts", everyone))
    rows = np.arange(len(names := everyone[:most]))
    ax = axes_for(ax, ranking_size(len(names)))

    entries: list[tuple[Any, Caption]] = []
    reach = 0.0
    for kind in "postfit", "prefit":
        shifts = np.nan_to_num(source[f"/impacts/{kind}"][:most])
        reach = max(reach, np.abs(shifts).max())
        for side, colour, sign in zip((1, 0), 2 * palette(), "+−", strict=False):
            style: dict[str, Any] = {"facecolor": (background() + colour) / 2, "linewidth": 0}
            if kind == "prefit":
                style = {"fill": False, "edgecolor": colour, "linewidth": 0.1 * text_size()}
            ax.barh(rows, shifts[:, side], height=0.7, **style)
            entries.append((Patch(**style), plain(f"{kind.capitalize()} {sign}1 σ")))
    reach = 1.1 * reach or 1
    ax.set(xlim=(-reach, reach), ylim=(len(names) - 0.4, -0.6), yticks=rows)
    ax.locator_params("x", nbins=6)
    ax.tick_params(axis="y", which="both", length=0)
    for label, name in zip(ax.set_yticklabels(["-"] * len(names)), names, strict=True):
        label.set(**captions[name].style)
    ax.set_yticklabels([captions[name].text for name in names])
    shown = f" ({len(names)} largest of {len(everyone)})" if len(names) < len(everyone) else ""
    name_axes(ax, joined("Impact on ", captions[poi], shown))

    # The pulls have a scale of their own, along the top.
    pulls, errors = source["/impacts/pulls"][:most], source["/impacts/pull_errors"][:most]
    widest = max(2.0, 1.1 * np.nan_to_num(np.abs(pulls) + errors).max())
    top = ax.twiny()
    points = top.errorbar(
        pulls,
        rows,
        xerr=errors,
        fmt="o",
        color=foreground(),
        ms=0.4 * text_size(),
        lw=0.12 * text_size(),
    )
    for place in -1, 0, 1:
        top.axvline(place, color="0.5", ls=":", lw=0.08 * text_size(), zorder=1)
    top.set_xlim(-widest, widest)
    name_axes(top, plain("Pull, in units of the constraint's σ"))
    entries.append((points, plain("Pull")))
    add_legend(ax, entries, loc="upper left", bbox_to_anchor=(1.01, 1), handlelength=1.3)
    return ax


def ranking(
    result: Result,
    most: int = USUAL_ROWS,
    *,
    ax: Axes | None = None,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws the nuisance parameters with the largest impacts, and returns the axes of the impacts.

    A filled bar shows how far the parameter of interest moves if the nuisance parameter is held
    one error from its best value. An open bar shows the same for its constraint's sigma.

    Args:
        result: The result of `impacts`, or the path of its output file.
        most: How many parameters to show at most.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        rename: Texts to show in place of parameters' names. They may hold mathtext.

    Raises:
        InputError: If an argument is wrong, or the result is not that of impacts.
    """
    with opened(result) as source:
        if not source.texts("/impacts/names"):
            raise InputError("the result has no impacts")
        if not isinstance(most, int | np.integer) or most < 1:
            raise InputError(f"most must be a whole number of at least 1, not {most!r}")
        return draw_ranking(ax, source, most, rename)
