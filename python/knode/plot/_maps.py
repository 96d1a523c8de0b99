"""The picture of a fit in two observables: the data, the model and the pulls side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize

from .._errors import InputError
from ._axes import Size, add_title, name_axes, pyplot_figure, scaled
from ._captions import captions_of, plain
from ._draw_spectrum import Options, axis_caption, check_flags, in_slice, mark_categories
from ._find_spectra import Groups, are_counts, categories_of, choose_group
from ._poisson import deviance_residuals
from ._source import Array, Result, Source, opened
from ._spectrum import numbered_edges

PANELS = "Data", "Model", "Pull"


@dataclass(frozen=True)
class Side:
    """One of a map's two observables. The edges of a discrete one number its categories."""

    name: str
    edges: Array
    categories: Array | None
    label: str
    unit: str

    def starts(self, factor: int) -> Array:
        """Returns the first bin of each group of `factor` bins. Categories are never merged."""
        bins = len(self.edges) - 1
        return np.arange(0, bins, min(factor, bins) if self.categories is None else 1)


@dataclass(frozen=True)
class Map:
    """The contents of bins, as arrays [x, y]."""

    sides: tuple[Side, ...]
    data: Array
    variance: Array
    model: Array
    slice: str

    def rebinned(self, factor: int) -> "Map":
        x, y = starts = [side.starts(factor) for side in self.sides]
        sides = (
            replace(side, edges=np.append(side.edges[firsts], side.edges[-1]))
            for side, firsts in zip(self.sides, starts, strict=True)
        )
        data, variance, model = (
            np.add.reduceat(np.add.reduceat(contents, x, axis=0), y, axis=1)
            for contents in (self.data, self.variance, self.model)
        )
        return Map(tuple(sides), data, variance, model, self.slice)

    @property
    def is_poisson(self) -> bool:
        return are_counts(self.data, self.variance)

    @property
    def scale(self) -> Array:
        """The factor from each bin's content to that of a bin as large as the first."""
        areas = np.outer(*(np.diff(side.edges) for side in self.sides))
        return np.asarray(areas[0, 0] / areas)

    def pulls(self) -> Array:
        """Returns the pulls, which are NaN where undefined.

        A pull is infinite if a bin has counts where the model expects none.
        """
        if self.is_poisson:
            is_empty = (self.data == 0) & (self.model == 0)
            return np.where(is_empty, np.nan, deviance_residuals(self.data, self.model))
        pulls = (self.data - self.model) / np.sqrt(self.variance)
        return np.where(self.variance > 0, pulls, np.nan)


def map_paths(source: Source) -> Groups:
    return {node: source.members(path) for node, path in source.members("/maps").items()}


def read_map(source: Source, node: str, path: str) -> Map:
    names, labels, units = (source.texts(f"{path}/{key}") for key in ("of", "label", "unit"))
    sides = []
    for letter, name, label, unit in zip("xy", names, labels, units, strict=True):
        edges, categories = source[f"{path}/{letter}_edges"], categories_of(source, node, name)
        shown = edges.astype(float) if categories is None else numbered_edges(len(categories))
        sides.append(Side(name, shown, categories, label, unit))
    data, errors, model = (
        source[f"{path}/{key}"].astype(float) for key in ("data", "errors", "model")
    )
    return Map(tuple(sides), data, errors**2, model, source.text(f"{path}/slice"))


def chosen_map(source: Source, name: str | None, node: str | None) -> Map:
    if not (paths := map_paths(source)):
        raise InputError(
            "the result has no map; ask unbinned_nll for one, as in "
            "projections={'name': {'of': [x, y]}}"
        )
    node, name = choose_group("map", name, node, paths)
    return read_map(source, node, paths[node][name])


def map_size(panels: int) -> Size:
    return scaled((3.7 * panels + 1, 3.9))


def content_norm(data: Array, model: Array, log: bool) -> Normalize:
    """Returns one colour scale for the data and the model.

    A logarithmic scale cuts off a vanishing tail of the model.
    """
    values = np.r_[data.ravel(), model.ravel()]
    values = values[np.isfinite(values)]
    high = values.max(initial=0) or 1
    if not log:
        return Normalize(values.min(initial=0), high)
    least = data[data > 0].min(initial=high)
    return LogNorm(min(max(values[values > 0].min(initial=high), 0.1 * least), 0.5 * high), high)


def draw_cells(ax: Axes, shown: Map, values: Array, norm: Normalize, cmap: str | None) -> QuadMesh:
    """Draws the values as coloured cells. A cell whose value is NaN stays blank."""
    x, y = shown.sides
    ax.grid(False)
    cells = np.ma.masked_invalid(values.T)
    mesh = ax.pcolormesh(x.edges, y.edges, cells, norm=norm, cmap=cmap, rasterized=True)
    ax.set(xlim=x.edges[[0, -1]], ylim=y.edges[[0, -1]])
    for side, axis in (x, ax.xaxis), (y, ax.yaxis):
        if side.categories is not None:
            mark_categories(axis, side.categories)
    return mesh


def draw_pulls(ax: Axes, shown: Map) -> None:
    pulls = shown.pulls()
    largest = np.nanmax(np.abs(pulls), initial=0)
    reach = float(np.clip(largest, 3, 5))
    # The middle of these colours is grey, so a pull of 0 differs from a blank bin.
    cells, norm = np.clip(pulls, -1e300, 1e300), Normalize(-reach, reach)
    mesh = draw_cells(ax, shown, cells, norm, "coolwarm")
    bar = ax.figure.colorbar(mesh, ax=ax, extend="both" if largest > reach else "neither")
    bar.set_label("Standard deviations", loc="center")


def panels_for(ax: object, count: int) -> list[Axes]:
    """Returns the user's axes, or those of a new figure."""
    if ax is None:
        return list(pyplot_figure(map_size(count)).subplots(1, count, sharex=True, sharey=True))
    given = list(ax) if isinstance(ax, Sequence | np.ndarray) else [ax]
    axes = [each for each in given if isinstance(each, Axes)]
    if len(given) != count or len(set(axes)) != count:
        raise InputError(f"ax must be None, or {count} different axes: {', '.join(PANELS[:count])}")
    return axes


def draw_map(
    ax: object, shown: Map, options: Options, caveats: Sequence[str], title: str | None = None
) -> list[Axes]:
    """Draws the panels of a map. It uses only the options `pulls`, `log`, `rebin` and `rename`."""
    shown, rename = shown.rebinned(int(options.rebin)), options.rename or {}
    titles = captions_of([*PANELS, *(side.name for side in shown.sides)], options.rename)
    x, y = (
        axis_caption(side.name, side.label, side.unit, Options(label=rename.get(side.name)))[0]
        for side in shown.sides
    )
    axes = panels_for(ax, 3 if options.pulls else 2)

    data, model = shown.data * shown.scale, shown.model * shown.scale
    norm = content_norm(data, model, options.log)
    draw_cells(axes[0], shown, np.where(shown.variance > 0, data, np.nan), norm, None)
    mesh = draw_cells(axes[1], shown, np.where(model != 0, model, np.nan), norm, None)
    quantity = "Events" if shown.is_poisson else "Weighted events"
    axes[1].figure.colorbar(mesh, ax=axes[1]).set_label(f"{quantity} / bin", loc="center")
    if options.pulls:
        draw_pulls(axes[2], shown)

    for panel, name in zip(axes, PANELS, strict=False):
        panel.set_title(titles[name].text, **titles[name].style)
        name_axes(panel, x=in_slice(x, shown.slice))
    name_axes(axes[0], y=y)
    if title is None:
        add_title(axes[0], None, caveats)
    else:
        caption = plain(", ".join([title, *caveats]))
        axes[0].figure.suptitle(caption.text, **caption.style)
    return axes


def projection_map(
    result: Result,
    name: str | None = None,
    *,
    node: str | None = None,
    ax: Sequence[Axes] | None = None,
    pulls: bool = True,
    log: bool = False,
    rebin: int = 1,
    rename: Mapping[str, str] | None = None,
) -> list[Axes]:
    """Draws an unbinned fit in two observables: the data, the model and the pulls side by side.

    The data and the model have one scale of colours, and their empty bins are blank. A bin has no
    pull if it is empty in both.

    Args:
        result: The result of a fit, or the path of its output file.
        name: The map's name in the `projections` of `unbinned_nll`. It can be left out if there
            is only one.
        node: The likelihood's name. It is needed only if several have a map of that name.
        ax: One axes for each panel. By default, pyplot makes a new figure.
        pulls: Whether there is a third panel, with the pulls.
        log: Whether the colours of the data and the model are logarithmic.
        rebin: How many neighbouring bins are merged along each observable that is not discrete.
        rename: Other texts for the titles "Data", "Model" and "Pull", and for the observables by
            their names. They may hold mathtext, and an observable's may end with a unit.

    Returns:
        The axes of the panels.

    Raises:
        InputError: If an argument is wrong, or the result has no such map.
    """
    check_flags(pulls=pulls)
    options = Options(pulls=pulls, log=log, rebin=rebin, rename=rename)
    with opened(result) as source:
        return draw_map(ax, chosen_map(source, name, node), options, source.fit_caveats)
