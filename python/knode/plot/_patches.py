"""The signal points of a patchset, and the triangles on which their results are interpolated."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np
from matplotlib.path import Path
from matplotlib.tri import Triangulation

from .._errors import InputError
from ._find_spectra import unused
from ._source import Array, Source, choose, listing

# A significance is clipped at this distance from the threshold, and a limit at this factor from 1.
MOST_SIGMAS, LARGEST_FACTOR = 6.0, 1e3


@dataclass(frozen=True)
class Points:
    """Signal points with their CLs values, or with their upper limits."""

    names: list[str]
    # The points' values of each coordinate, by its label. NaN stands for what is no number.
    coordinates: dict[str, Array]
    # The rows are the five expected results from -2 σ to +2 σ, and then the observed result.
    results: Array
    level: float
    # The tested value if the results are CLs values, or None if they are upper limits.
    tested: float | None

    @property
    def threshold(self) -> float:
        """A point is excluded if its result is below this number."""
        return 1 if self.tested is None else 1 - self.level

    @property
    def failed(self) -> Array:
        return np.asarray(np.isnan(self.results).any(axis=0))

    @property
    def excluded(self) -> Array:
        return np.asarray((self.results[-1] < self.threshold) & ~self.failed)

    @property
    def varying(self) -> list[str]:
        """The coordinates that have more than one value."""
        columns = self.coordinates.items()
        return [label for label, each in columns if len(set(each[np.isfinite(each)])) > 1]

    def only(self, kept: Array) -> "Points":
        """Returns the points that a mask or a list of indices picks."""
        return Points(
            [self.names[k] for k in np.arange(len(self.names))[kept]],
            {label: values[kept] for label, values in self.coordinates.items()},
            self.results[:, kept],
            self.level,
            self.tested,
        )

    def margins(self) -> Array:
        """Returns the results on a scale that suits interpolation. Positive values exclude."""
        if self.tested is None:
            # An infinite limit lies above the parameter's bound, as no finite limit does.
            largest = self.results[np.isfinite(self.results)].max(initial=10)
            limits = np.clip(self.results, 1 / LARGEST_FACTOR, min(largest, LARGEST_FACTOR))
            return np.asarray(-np.log(limits))
        quantile = np.vectorize(NormalDist().inv_cdf, otypes=[float])
        sigmas = quantile(self.threshold) - quantile(np.clip(self.results, 1e-300, 1 - 1e-16))
        return np.asarray(np.clip(sigmas, -MOST_SIGMAS, MOST_SIGMAS))


def has_points(source: Source) -> bool:
    return "/patchset/observed" in source and source.size("/patchset/observed") > 0


def read_points(source: Source, level: float | None = None) -> Points:
    if not has_points(source):
        raise InputError("the result has no signal points, which only the test of a patchset has")
    if level is not None and not (isinstance(level, Real) and 0 < 1 - level < 1):
        raise InputError(f"level must be a number between 0 and 1, such as 0.95, but is {level!r}")
    tested = source.number("/patchset/value") if "/patchset/value" in source else None
    own = source.number("/patchset/level", 0.95)
    if tested is None and level is not None and abs(level - own) > 1e-9:
        raise InputError(f"the result holds limits for the level {own:g}, and not for {level:g}")
    names, labels = source.texts("/patchset/names"), source.texts("/patchset/labels")
    values = source["/patchset/values"].astype(float).reshape(len(names), -1) if labels else None
    coordinates: dict[str, Array] = {}
    for label, column in zip(labels, [] if values is None else values.T, strict=True):
        coordinates[unused(label, coordinates)] = column
    results = np.vstack([source["/patchset/expected"].T, source["/patchset/observed"]], dtype=float)
    return Points(names, coordinates, results, own if level is None else float(level), tested)


def sliced(points: Points, where: Mapping[str, float] | None) -> Points:
    """Returns the points whose coordinates have the given values."""
    if where is None:
        return points
    if not isinstance(where, Mapping) or not all(isinstance(v, Real) for v in where.values()):
        choices = listing(points.coordinates)
        raise InputError(f"where must map coordinates to numbers; the coordinates are {choices}")
    for label, wanted in where.items():
        values = points.coordinates[choose("coordinate", label, points.coordinates)]
        if not (kept := np.isclose(values, wanted, rtol=1e-9, atol=0)).any():
            found = ", ".join(f"{each:.10g}" for each in np.unique(values[np.isfinite(values)]))
            ending = f"the choices are {found}" if found else "that coordinate is no number"
            raise InputError(f"no point has {label!r} = {wanted:.10g}; {ending}")
        points = points.only(kept)
    return points


def placed(points: Points, labels: list[str]) -> Points:
    """Returns the points that have numbers for these coordinates.

    No two may be in the same place.
    """
    places = np.column_stack([points.coordinates[label] for label in labels])
    if not (kept := np.isfinite(places).all(axis=1)).any():
        raise InputError(f"no point has numbers for {listing(labels)}")
    points, seen = points.only(kept), dict[tuple[float, ...], str]()
    for name, place in zip(points.names, map(tuple, places[kept]), strict=True):
        if place in seen:
            others = [label for label in points.varying if label not in labels]
            advice = f"; use where to fix the value of {listing(others)}" if others else ""
            pair = f"{seen[place]!r} and {name!r}"
            raise InputError(f"the points {pair} coincide in {listing(labels)}{advice}")
        seen[place] = name
    return points


def unit_square(points: Points, labels: list[str]) -> Array:
    """Returns the points' places [N, 2], with each coordinate scaled to run from 0 to 1."""
    places = np.column_stack([points.coordinates[label] for label in labels])
    spans = np.ptp(places, axis=0)
    return np.asarray((places - places.min(axis=0)) / np.where(spans > 0, spans, 1))


def are_collinear(points: Points, labels: list[str]) -> bool:
    places = unit_square(points, labels)
    return bool(np.linalg.matrix_rank(places - places[0], tol=1e-7) < 2)


def triangulated(points: Points, labels: list[str]) -> Triangulation:
    """Returns the Delaunay triangles of the points, after scaling them to the same spread.

    The spread is made equal in every direction. So the coordinates' units do not matter, and the
    triangles follow a grid that lies along a diagonal.
    """
    if (count := len(points.names)) < 3:
        raise InputError(f"a contour needs at least 3 points that have not failed, but has {count}")
    if are_collinear(points, labels):
        raise InputError(
            f"the points lie on one line in {listing(labels)}, so they have no contour; "
            "name only x to draw them along that coordinate"
        )
    x, y = (points.coordinates[label] for label in labels)
    places = unit_square(points, labels)
    places = np.linalg.svd(places - places.mean(axis=0), full_matrices=False)[0]
    triangles = Triangulation(*places.T).triangles
    # Rounding can put triangles without an area along a straight rim of the grid.
    areas = np.abs(np.linalg.det(places[triangles[:, 1:]] - places[triangles[:, :1]]))
    return Triangulation(x, y, triangles[areas > 1e-9 * areas.max()])


def positive_part(corners: list[Array], column: int) -> list[Array]:
    """Returns the part of a convex polygon in which a linear function is positive.

    The function's value at each corner is in the given column.
    """
    kept = []
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        if start[column] > 0:
            kept.append(start)
        if (start[column] > 0) != (end[column] > 0):
            kept.append(start + (end - start) * start[column] / (start[column] - end[column]))
    return kept


def region_between(mesh: Triangulation, outer: Array, inner: Array) -> Path:
    """Returns the region that the outer margins exclude and the inner margins do not.

    The pieces of all triangles make up one path, so that no seams show between them.
    """
    pieces = []
    for corners in np.column_stack([mesh.x, mesh.y, outer, -inner])[mesh.triangles]:
        if polygon := positive_part(positive_part(list(corners), 2), 3):
            pieces.append(Path(np.array([*polygon, polygon[0]])[:, :2], closed=True))
    return Path.make_compound_path(*pieces)
