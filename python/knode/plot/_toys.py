"""Pictures of toys: a histogram of pulls or of fitted values for each parameter."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._errors import InputError
from ._axes import Size, add_title, foreground, name_axes, pyplot_figure, scaled, text_size, tint
from ._captions import Caption, captions_of, joined, plain, resolved
from ._source import Array, Result, Source, choose_parameters, listing, opened

MOST_PANELS = 20


class Toys:
    """The pulls of the toys that have converged or, if they have no errors, their values."""

    def __init__(self, source: Source, rename: Mapping[str, str] | None = None) -> None:
        self.names = source.texts("/toys/names")
        self.blind = source.blind("/toys", self.names)
        self.captions = captions_of(self.names, rename, self.blind)
        good = source["/toys/converged"] == 1
        self.converged, self.count = int(good.sum()), len(good)
        self.truth = source["/toys/truth"]
        values, errors = source["/toys/values"][good], source["/toys/errors"][good]
        self.has_pulls = bool(np.isfinite(errors).any())
        self.samples = ((values - self.truth) / errors if self.has_pulls else values).T

    def draw(self, ax: Axes, name: str) -> None:
        """Draws one parameter's histogram, with a unit Gaussian or a line at the truth."""
        k = self.names.index(name)
        name_axes(ax, self.axis_caption(name), plain("Toys"))
        ax.locator_params(nbins=4)
        ax.locator_params("y", integer=True)
        if not len(sample := self.samples[k][np.isfinite(self.samples[k])]):
            return
        # The outermost bins take what lies beyond.
        bins = 40 if len(sample) >= 400 else 20
        edges = np.histogram_bin_edges(sample, bins, (-5, 5) if self.has_pulls else None)
        counts, _ = np.histogram(np.clip(sample, edges[0], edges[-1]), edges)
        ax.stairs(counts, edges, color=tint(0.55), fill=True, linewidth=0)
        style: dict[str, Any] = {"color": foreground(), "lw": 0.1 * text_size(), "marker": ""}
        mean, width, top = sample.mean(), sample.std(), counts.max()
        if self.has_pulls:
            x = np.linspace(-5, 5, 201)
            peak = len(sample) * (edges[1] - edges[0]) / math.sqrt(2 * math.pi)
            ax.plot(x, peak * np.exp(-(x**2) / 2), **style)
            ax.set(xlim=(-5, 5), xticks=[-4, -2, 0, 2, 4])
            error, top = width / math.sqrt(len(sample)), max(top, peak)
            digits = 2 if len(sample) < 5000 else 3
            summary = (
                f"mean {mean:.{digits}f} ± {error:.{digits}f}\n"
                f"width {width:.{digits}f} ± {error / math.sqrt(2):.{digits}f}"
            )
        else:
            ax.plot([self.truth[k]] * 2, [0, top], **style)
            summary = f"mean {resolved(mean, width)}\nwidth {width:.4g}"
        ax.set_ylim(0, 1.4 * top)
        summary, size = summary.replace(" -", " −"), 0.9 * text_size()
        ax.text(0.05, 0.95, summary, transform=ax.transAxes, va="top", fontsize=size, usetex=False)

    def axis_caption(self, name: str) -> Caption:
        if self.has_pulls:
            return joined("Pull of ", self.captions[name])
        return joined(self.captions[name], " − truth" if name in self.blind else "")


def table_shape(panels: int) -> tuple[int, int]:
    columns = panels if panels <= 3 else math.ceil(math.sqrt(panels))
    return math.ceil(panels / columns), columns


def table_size(panels: int) -> Size:
    rows, columns = table_shape(panels)
    return scaled((1 + 2.9 * columns, 0.8 + 2.2 * rows))


def add_panels(figure: Figure, panels: int) -> list[Axes]:
    table = figure.add_gridspec(*table_shape(panels))
    return [figure.add_subplot(table[k]) for k in range(panels)]


def toys(
    result: Result,
    parameters: str | Sequence[str] | None = None,
    *,
    ax: Axes | Sequence[Axes] | Array | None = None,
    rename: Mapping[str, str] | None = None,
) -> Array:
    """Draws each parameter's pulls beside a unit Gaussian, and returns a vector of the axes.

    Toys without errors show their fitted values and the truth. Toys that have not converged are
    left out, and a note says how many there are.

    Args:
        result: The result of toys, or the path of their output file.
        parameters: The names of the parameters to show. It can be left out for up to 20.
        ax: Axes for each parameter, as `pyplot.subplots` returns them. Any further ones are left
            alone. By default, pyplot makes a new figure.
        rename: Texts to show in place of parameters' names. They may hold mathtext.

    Raises:
        InputError: If an argument is wrong, or the result has no toy that has converged.
    """
    with opened(result) as source:
        if not source.texts("/toys/names"):
            raise InputError("the result has no toys")
        if not (study := Toys(source, rename)).converged:
            raise InputError("none of the toys has converged")
        if parameters is None and len(study.names) > MOST_PANELS:
            raise InputError(
                f"name the parameters to draw, since there are more than {MOST_PANELS}; "
                f"the choices are {listing(study.names)}"
            )
        names = study.names if parameters is None else choose_parameters(parameters, study.names)
        given = add_panels(pyplot_figure(table_size(len(names))), len(names)) if ax is None else ax
        panels = np.array(given, dtype=object).ravel()[: len(names)]
        if len(panels) < len(names) or not all(isinstance(each, Axes) for each in panels):
            raise InputError(f"ax must hold matplotlib axes for each of {listing(names)}")
        failed = study.count - study.converged
        for panel, name in zip(panels, names, strict=True):
            study.draw(panel, name)
            add_title(panel, None, [f"{failed} of {study.count} failed"] if failed else [])
        return panels
