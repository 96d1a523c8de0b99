"""Finds the projections of unbinned likelihoods, and the binned terms, in a result."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ._job import array_of, is_weighted, listed, takes_counts, yields
from ._source import MOST_POINTS, Array, Source, choose
from ._spectrum import Spectrum, numbered_edges

# The paths of projections or of maps, by likelihood and name.
Groups = dict[str, dict[str, str]]


def unused(name: str, taken: Collection[str]) -> str:
    """Returns the name, with a number appended if it is taken."""
    repeats = (f"{name}_{k}" for k in range(2, len(taken) + 3))
    return next(each for each in (name, *repeats) if each not in taken)


def projection_paths(source: Source) -> Groups:
    return {node: source.members(path) for node, path in source.members("/projections").items()}


def names_in(paths: Groups) -> list[str]:
    return list(dict.fromkeys(name for group in paths.values() for name in group))


def choose_group(kind: str, name: str | None, node: str | None, paths: Groups) -> tuple[str, str]:
    """Returns the likelihood and the name that the user means."""
    choices = names_in(paths) if node is None else list(paths[choose("node", node, paths)])
    name = choose(kind, name, choices)
    return choose("node", node, [each for each in paths if name in paths[each]]), name


def categories_of(source: Source, node: str, observable: str) -> Array | None:
    """Returns the values of a discrete observable, if a projection of the likelihood has them."""
    for name, path in projection_paths(source).get(node, {}).items():
        if (source.text(f"{path}/of") or name) == observable:
            return source.get(f"{path}/categories")
    return None


def are_counts(data: Array, variance: Array) -> bool:
    return bool(np.allclose(variance, data, atol=0))


def species_names(source: Source, node: str, path: str, count: int) -> list[str]:
    """Returns each species' own name, or else that of its yield, or else its number."""
    own = dict(enumerate(source.texts(f"{path}/names")))
    is_complete = all(own.get(k) for k in range(count))
    of_yields = {} if is_complete else dict(enumerate(yields(source.job, node)))
    names: list[str] = []
    for k in range(count):
        name = own.get(k) or of_yields.get(k)
        names.append(unused(name if name and name not in names else f"species {k}", names))
    return names


def joined_intervals(intervals: Array) -> Array:
    """Makes one interval of those that touch, so that a bin across their border is inside."""
    starts, ends = intervals.reshape(-1, 2).T
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    return np.column_stack([starts[np.r_[0, gaps + 1]], ends[np.r_[gaps, -1]]])


def by_category(spectrum: Spectrum, categories: Array) -> Spectrum:
    """Gives each category a bin of the same width, however far apart their values are."""
    edges = numbered_edges(len(categories))
    fitted = np.column_stack([edges[:-1], edges[1:]])[spectrum.inside]
    return replace(spectrum, edges=edges, curves=None, fitted=fitted, categories=categories)


def read_projection(source: Source, node: str, name: str, path: str) -> Spectrum:
    edges, data, errors, model, parts = (
        source[f"{path}/{key}"].astype(float)
        for key in ("edges", "data", "errors", "model", "species")
    )
    if (fitted := source.get(f"{path}/fitted")) is None:
        # Older files do not hold the intervals, but have neither data nor a model outside them.
        fitted = np.column_stack([edges[:-1], edges[1:]])[(data != 0) | (model != 0)]
    is_poisson = are_counts(data, errors**2)
    names = species_names(source, node, path, len(parts)) if len(parts) > 1 else []
    spectrum = Spectrum(
        source.text(f"{path}/of") or name,
        edges,
        data,
        model,
        "Events" if is_poisson else "Weighted events",
        is_poisson=is_poisson,
        variance=errors**2,
        species=dict(zip(names, parts, strict=False)),
        curves=source.get(f"{path}/curve"),
        fitted=joined_intervals(fitted) if fitted.size else None,
        label=source.text(f"{path}/label"),
        unit=source.text(f"{path}/unit"),
        slice=source.text(f"{path}/slice"),
    )
    categories = source.get(f"{path}/categories")
    return spectrum if categories is None else by_category(spectrum, categories)


def are_edges(edges: Array, bins: int) -> bool:
    has_shape = edges.shape == (bins + 1,)
    return has_shape and bool(np.isfinite(edges).all() and (np.diff(edges) > 0).all())


def axis_of(name: str, edges: Array | None, bins: int) -> tuple[str | None, Array]:
    """Returns the name and the edges if they can be drawn, or else the numbers of the bins."""
    if edges is not None and are_edges(edges, bins):
        return name, edges.astype(float)
    return None, numbered_edges(bins)


def per_bin(variance: Array | None, bins: int) -> Array | None:
    if variance is None or variance.size not in (1, bins):
        return None
    return np.full(bins, variance.ravel(), dtype=float)


def stored_term(source: Source, path: str) -> Spectrum:
    data, model = (source[f"{path}/{name}"].astype(float).ravel() for name in ("data", "model"))
    is_poisson = bool(source.number(f"{path}/counts"))
    edges = source.get(f"{path}/edges")
    # Only a histogram has edges, and it counts events whichever statistic fits it.
    counted = "Events" if is_poisson or (data == np.round(data)).all() else "Weighted events"
    return Spectrum(
        *axis_of("", edges, len(data)),
        data,
        model,
        counted if is_poisson or edges is not None else None,
        is_poisson=is_poisson,
        variance=per_bin(source.get(f"{path}/variance"), len(data)),
        label=source.text(f"{path}/label"),
        unit=source.text(f"{path}/unit"),
    )


def job_terms(source: Source, node: dict[str, Any]) -> Iterator[Spectrum]:
    """Yields each pair of a poisson or a chi2 whose data and model are outputs or job literals."""
    names = listed(node.get("in")) if node.get("op") in ("poisson", "chi2") else []
    for expected, observed in zip(names[::2], names[1::2], strict=False):
        model, data = array_of(source, expected), array_of(source, observed)
        if model is None or data is None or data.ndim != 1 or model.shape != data.shape:
            continue
        if not len(data):
            continue
        origin = source.job["nodes"].get(observed, {}) if isinstance(observed, str) else {}
        is_histogram = origin.get("op") == "histogram"
        edges = array_of(source, origin.get("edges")) if is_histogram else None
        weighted, independent = is_weighted(source.job, observed), "covariance" not in node
        variance = array_of(source, node["variance"]) if "variance" in node else None
        counted = "Weighted events" if weighted else "Events"
        yield Spectrum(
            *axis_of(str(listed(origin.get("in"))[0]), edges, len(data)),
            data.astype(float),
            model.astype(float),
            counted if is_histogram or takes_counts(node) else None,
            is_poisson=takes_counts(node) and independent and not weighted,
            variance=per_bin(variance, len(data)) if independent else None,
        )


def binned_terms(source: Source) -> dict[str, Spectrum]:
    """Returns the binned terms by name. A node's second pair is NAME_2, and so on."""
    stored = source.members("/binned")
    terms = {
        name: stored_term(source, path)
        for name, path in stored.items()
        if 0 < source.size(f"{path}/data") <= MOST_POINTS
    }
    nodes = {} if source.has_flag("--points") else source.job.get("nodes", {})
    for name, node in nodes.items():
        for spectrum in () if name in stored else job_terms(source, node):
            terms[unused(name, terms)] = spectrum
    return terms
