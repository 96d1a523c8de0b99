"""Pictures of a fitted model beside its data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._errors import InputError
from ._draw_spectrum import Options, draw_spectrum
from ._find_spectra import (
    Groups,
    are_edges,
    binned_terms,
    choose_group,
    names_in,
    projection_paths,
    read_projection,
)
from ._maps import chosen_map, draw_map, map_paths
from ._source import Result, Source, choose, opened
from ._spectrum import Spectrum

NO_PROJECTION = "no projection of an unbinned likelihood"
NO_BINNED_TERM = "no poisson or chi2 of vectors (a job must list both sides in its outputs)"


def chosen_projection(source: Source, observable: str | None, node: str | None) -> Spectrum:
    if not (paths := projection_paths(source)):
        raise InputError(f"the result has {NO_PROJECTION}")
    node, observable = choose_group("observable", observable, node, paths)
    return read_projection(source, node, observable, paths[node][observable])


def chosen_term(source: Source, name: str | None, edges: ArrayLike | None) -> Spectrum:
    if not (terms := binned_terms(source)):
        raise InputError(f"the result has {NO_BINNED_TERM}")
    spectrum = terms[choose("binned term", name, terms)]
    return spectrum if edges is None else with_edges(spectrum, edges)


def with_edges(spectrum: Spectrum, edges: ArrayLike) -> Spectrum:
    """Checks the user's edges, and gives them to the spectrum."""
    bins = len(spectrum.data)
    message = f"edges must be {bins + 1} finite and rising numbers, for {bins} bins"
    try:
        given = np.asarray(edges, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(message) from error
    if not are_edges(given, bins):
        raise InputError(message)
    return replace(spectrum, axis=spectrum.axis or "", edges=given)


def projection(
    result: Result,
    observable: str | None = None,
    *,
    node: str | None = None,
    ax: Axes | None = None,
    pulls: bool | Axes = True,
    log: bool = False,
    rebin: int = 1,
    label: str | None = None,
    unit: str | None = None,
    legend: bool = True,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws an unbinned fit along one observable: the data, the model and its species.

    Counts have Poisson error bars. A bin that is not wholly in the fitted range shows no point,
    and the curves are dashed outside that range. A note says if the fit has not converged.
    A discrete observable has a flat bar for each category, and a slice is named below the axis.

    Args:
        result: The result of a fit, or the path of its output file.
        observable: The observable's name, or a name in the `projections` of `unbinned_nll`. It can
            be left out if there is only one.
        node: The likelihood's name. It is needed only if several have that observable.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        pulls: True takes a panel for the pulls from the bottom of the axes, and False leaves
            the pulls out. Given other axes, the pulls are drawn on those.
        log: Whether the y axis is logarithmic.
        rebin: How many neighbouring bins are merged into one. If the last bin gets fewer, its
            content is scaled to the width of the others.
        label: The text of the x axis, in place of the observable's. It may hold mathtext, and
            may end with a unit, as in "mass [GeV]".
        unit: The unit of the x axis, in place of the observable's. It may hold mathtext.
        legend: Whether to draw a legend. The y axis is extended until the legend hides nothing.
        rename: Texts for the legend, by the names "Data", "Model" and those of the species. They
            may hold mathtext.

    Returns:
        The main axes. A new panel of pulls is the last of its figure's axes.

    Raises:
        InputError: If an argument is wrong, or the result has no such projection.
    """
    options = Options(pulls, log, rebin, label, unit, legend, rename)
    with opened(result) as source:
        spectrum = chosen_projection(source, observable, node)
        return draw_spectrum(ax, spectrum, options, source.fit_caveats)


def binned(
    result: Result,
    name: str | None = None,
    *,
    edges: ArrayLike | None = None,
    ax: Axes | None = None,
    pulls: bool | Axes = True,
    log: bool = False,
    rebin: int = 1,
    label: str | None = None,
    unit: str | None = None,
    legend: bool = True,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws the data and the model of a `poisson` or `chi2` term, and returns the main axes.

    Counts in unequal bins are scaled to the commonest width, which the y axis names.

    Args:
        result: The result of a fit, or the path of its output file.
        name: The term's name. It can be left out if there is only one.
        edges: The edges of the bins. By default they are those of the data's histogram, and
            without a histogram the bins are numbered.

    The other arguments are those of `projection`.
    """
    options = Options(pulls, log, rebin, label, unit, legend, rename)
    with opened(result) as source:
        return draw_spectrum(ax, chosen_term(source, name, edges), options, source.fit_caveats)


def is_map(name: str | None, node: str | None, lines: Groups, maps: Groups) -> bool:
    """Returns whether the name is a map's.

    Without a node, a projection of that name comes first.
    """
    if node is None:
        return name in names_in(maps) and name not in names_in(lines)
    return any(name == each for own, group in maps.items() if own == node for each in group)


def fit(
    result: Result,
    name: str | None = None,
    *,
    node: str | None = None,
    edges: ArrayLike | None = None,
    ax: Axes | None = None,
    pulls: bool | Axes = True,
    log: bool = False,
    rebin: int = 1,
    label: str | None = None,
    unit: str | None = None,
    legend: bool = True,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws a fit with `projection`, `projection_map` or `binned`, whichever suits it.

    It returns the main axes, which for a map are those of the data.

    Args:
        result: The result of a fit, or the path of its output file.
        name: An observable of an unbinned likelihood, a name in its `projections`, or a binned
            term. It can be left out if the fit has only one of these.

    The other arguments are those of `projection` and `binned`.
    """
    options = Options(pulls, log, rebin, label, unit, legend, rename)
    with opened(result) as source:
        lines, maps = projection_paths(source), map_paths(source)
        observables = names_in(lines)
        if node is None and edges is None:
            if not (choices := [*observables, *names_in(maps), *binned_terms(source)]):
                raise InputError(f"the result has {NO_PROJECTION}, and {NO_BINNED_TERM}")
            name = choose("observable or binned term", name, choices)
        elif node is not None and edges is not None:
            raise InputError("give node for an unbinned fit or edges for a binned one, not both")
        if edges is None and is_map(name, node, lines, maps):
            if ax is not None or isinstance(pulls, Axes) or (label, unit) != (None, None):
                raise InputError(
                    f"{name!r} is a map, so it takes no single axes, label or unit; give "
                    "projection_map the axes of its panels, and texts in rename"
                )
            return draw_map(None, chosen_map(source, name, node), options, source.fit_caveats)[0]
        if edges is None and (node is not None or name in observables):
            spectrum = chosen_projection(source, name, node)
        else:
            spectrum = chosen_term(source, name, edges)
        return draw_spectrum(ax, spectrum, options, source.fit_caveats)
