"""Data beside a model in bins, and the numbers that a picture of them shows."""

from dataclasses import dataclass, field, replace

import numpy as np

from ._poisson import deviance_residuals, garwood_errors
from ._source import Array


def numbered_edges(bins: int) -> Array:
    """Returns the edges of bins whose centres are 0, 1, 2 and so on."""
    return np.arange(bins + 1) - 0.5


@dataclass(frozen=True)
class Spectrum:
    """The contents of bins, as they were fitted. Only `scale` accounts for unequal bins."""

    # The name of the x axis, and the edges along it. Without an axis, the edges number the bins.
    axis: str | None
    edges: Array
    data: Array
    model: Array
    # What the bins count, such as "Events". It is None for measurements, which have no density.
    quantity: str | None
    # The data are Poisson counts, or else have this variance, or else have unknown errors.
    is_poisson: bool = False
    variance: Array | None = None
    # The model's parts by name, in bins. A model of one species has no parts.
    species: dict[str, Array] = field(default_factory=dict)
    # Each species' events per unit of the axis, in fine equal bins over the whole range.
    curves: Array | None = None
    # The rising intervals [k, 2] of the axis that the fit used, or None if it used all of it.
    fitted: Array | None = None
    label: str = ""
    unit: str = ""
    # How many of the original bins each bin holds, or None if none are merged.
    merged: Array | None = None
    # The values of a discrete observable. Each has one bin, and the edges number those bins.
    categories: Array | None = None
    # Which events are shown, such as "q = -1", if not all are.
    slice: str = ""

    def rebinned(self, factor: int) -> "Spectrum":
        """Merges each `factor` neighbours. The last bin takes those that are left.

        Categories are never merged.
        """
        if factor == 1 or self.categories is not None:
            return self
        starts = np.arange(0, len(self.data), min(factor, len(self.data)))

        def summed(contents: Array) -> Array:
            return np.add.reduceat(contents, starts)

        return replace(
            self,
            edges=np.append(self.edges[starts], self.edges[-1]),
            data=summed(self.data),
            model=summed(self.model),
            variance=None if self.variance is None else summed(self.variance),
            species={name: summed(part) for name, part in self.species.items()},
            merged=summed(np.ones(len(self.data))),
        )

    @property
    def widths(self) -> Array:
        """The bins' widths along the axis if they count something, or else in original bins."""
        if self.quantity is not None:
            return np.diff(self.edges)
        return np.ones(len(self.data)) if self.merged is None else self.merged

    @property
    def width(self) -> float:
        """The width that contents are shown for: the commonest, and the first one among equals."""
        widths = self.widths
        kinds = np.round(np.log(widths / widths[0]), 6)
        _, firsts, counts = np.unique(kinds, return_index=True, return_counts=True)
        return float(widths[firsts[counts == counts.max()].min()])

    @property
    def scale(self) -> Array:
        """The factor from each bin's content to its height in the picture."""
        ratio = self.width / self.widths
        return np.where(np.abs(ratio - 1) < 1e-6, 1, ratio)

    @property
    def inside(self) -> Array:
        """Whether each bin lies wholly in a fitted interval."""
        if self.fitted is None:
            return np.ones(len(self.data), dtype=bool)
        slack = 1e-6 * np.diff(self.edges)
        starts, ends = self.fitted.T[:, :, None]
        within = (self.edges[:-1] + slack >= starts) & (self.edges[1:] - slack <= ends)
        return np.asarray(within.any(axis=0))

    @property
    def has_errors(self) -> bool:
        return self.is_poisson or self.variance is not None

    def errors(self) -> Array:
        """Returns the lengths [below, above] of the error bars."""
        if self.is_poisson:
            return garwood_errors(self.data)
        variance = np.zeros(len(self.data)) if self.variance is None else self.variance
        return np.tile(np.sqrt(variance), (2, 1))

    def residuals(self) -> Array:
        """Returns the pulls, or plain differences if the errors are unknown.

        Undefined ones are NaN.
        """
        if self.is_poisson:
            residuals = deviance_residuals(self.data, self.model)
        elif self.variance is not None:
            residuals = (self.data - self.model) / np.sqrt(self.variance)
        else:
            residuals = (self.data - self.model) * self.scale
        return np.where(self.inside & np.isfinite(residuals), residuals, np.nan)
