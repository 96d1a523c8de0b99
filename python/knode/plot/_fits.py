"""Pictures of a fitted model beside its data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._errors import InputError
from ._draw_spectrum import Options, draw_spectrum
from ._find_spectra import are_edges, binned_terms, projection_paths, read_projection
from ._source import Result, Source, choose, opened
from ._spectrum import Spectrum

NO_PROJECTION = "no projection of an unbinned likelihood"
NO_BINNED_TERM = "no poisson or chi2 of vectors (a job must list both sides in its outputs)"


def observables_of(source: Source) -> list[str]:
    groups = projection_paths(source).values()
    return list(dict.fromkeys(name for group in groups for name in group))


def chosen_projection(source: Source, observable: str | None, node: str | None) -> Spectrum:
    if not (paths := projection_paths(source)):
        raise InputError(f"the result has {NO_PROJECTION}")
    choices = observables_of(source) if node is None else list(paths[choose("node", node, paths)])
    observable = choose("observable", observable, choices)
    node = choose("node", node, [name for name in paths if observable in paths[name]])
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

    Args:
        result: The result of a fit, or the path of its output file.
        observable: The observable's name. It can be left out if there is only one.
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
    """Draws a fit with `projection` or `binned`, whichever suits it, and returns the main axes.

    Args:
        result: The result of a fit, or the path of its output file.
        name: An observable of an unbinned likelihood, or a binned term. It can be left out if
            the fit has only one of these.

    The other arguments are those of `projection` and `binned`.
    """
    options = Options(pulls, log, rebin, label, unit, legend, rename)
    with opened(result) as source:
        observables = observables_of(source)
        if node is None and edges is None:
            if not (choices := [*observables, *binned_terms(source)]):
                raise InputError(f"the result has {NO_PROJECTION}, and {NO_BINNED_TERM}")
            name = choose("observable or binned term", name, choices)
        elif node is not None and edges is not None:
            raise InputError("give node for an unbinned fit or edges for a binned one, not both")
        if edges is None and (node is not None or name in observables):
            spectrum = chosen_projection(source, name, node)
        else:
            spectrum = chosen_term(source, name, edges)
        return draw_spectrum(ax, spectrum, options, source.fit_caveats)
