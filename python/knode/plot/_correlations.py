"""The picture of a fit's correlation matrix."""

import math
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from .._errors import InputError
from ._axes import Size, add_title, axes_for, scaled, text_size
from ._captions import Caption, captions_of
from ._legends import lay_out
from ._source import Array, Result, Source, choose_parameters, opened

MOST_NUMBERED, MOST_NAMED = 20, 60


def correlation_matrix(source: Source) -> Array:
    covariance = source["/fit/covariance"]
    sigma = np.sqrt(np.diag(covariance))
    return np.asarray(covariance / np.outer(sigma, sigma))


def matrix_size(parameters: int) -> Size:
    side = float(np.clip(3 + 0.35 * parameters, 5, 12))
    return scaled((1.1 * side + 0.6, side))


def parameter_captions(source: Source, rename: Mapping[str, str] | None) -> dict[str, Caption]:
    names = source.texts("/fit/names")
    return captions_of(names, rename, source.blind("/fit", names))


def draw_matrix(ax: Axes, matrix: Array, captions: Sequence[Caption]) -> None:
    n, size = len(captions), text_size()
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="0.6")
    # With square cells, matplotlib's layout would cut off long names.
    image = ax.imshow(
        matrix, colours, vmin=-1, vmax=1, aspect="auto", origin="upper", interpolation="nearest"
    )
    bar = ax.figure.colorbar(image, ax=ax, ticks=[-1, -0.5, 0, 0.5, 1], aspect=30)
    bar.set_label("Correlation", loc="center")
    ticks = range(0, n, math.ceil(n / MOST_NAMED))
    for axis, rotation in (ax.xaxis, 90), (ax.yaxis, 0):
        font = size if n <= MOST_NUMBERED else 0.8 * size
        axis.set_ticks(ticks, [captions[k].text for k in ticks], rotation=rotation, fontsize=font)
        for text, k in zip(axis.get_ticklabels(), ticks, strict=True):
            text.set(**captions[k].style)
    ax.minorticks_off()
    ax.tick_params(length=0)
    ax.grid(False)
    if n <= MOST_NUMBERED:
        write_values(ax, matrix)


def write_values(ax: Axes, matrix: Array) -> None:
    """Writes each correlation into its cell, in a size that fits the cell."""
    lay_out(ax)
    cell = 72 * ax.bbox.width / ax.figure.dpi / len(matrix)
    for (i, j), value in np.ndenumerate(matrix):
        if i != j and abs(value) >= 0.005:
            ax.text(
                j,
                i,
                f"{value:.2f}".replace("-", "−"),
                ha="center",
                va="center",
                fontsize=min(text_size(), cell / 3.6),
                color="white" if abs(value) > 0.6 else "black",
                usetex=False,
            )


def correlations(
    result: Result,
    parameters: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws the correlation matrix of a fit, and returns its axes.

    A cell is grey where an error is NaN. The values are written into a matrix of up to 20
    parameters.

    Args:
        result: The result of a fit, or the path of its output file.
        parameters: The names of the parameters to show, in order. By default, all free ones.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        rename: Texts to show in place of parameters' names. They may hold mathtext.

    Raises:
        InputError: If an argument is wrong, or the result is not that of a fit.
    """
    with opened(result) as source:
        if not (names := source.texts("/fit/names")):
            raise InputError("the result has no fitted parameters, and so no correlations")
        shown = names if parameters is None else choose_parameters(parameters, names)
        captions, rows = parameter_captions(source, rename), [names.index(name) for name in shown]
        if (whole := correlation_matrix(source)).size == 0:
            raise InputError("the fit has no covariance, because it was made without errors")
        matrix = whole[np.ix_(rows, rows)]
        ax = axes_for(ax, matrix_size(len(shown)))
        draw_matrix(ax, matrix, [captions[name] for name in shown])
        add_title(ax, None, source.fit_caveats)
        return ax
