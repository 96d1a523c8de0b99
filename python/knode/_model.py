"""Observables, and the algebra of PDFs: sums of species, each a yield times a product of shapes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _checks
from ._array import Array, ArrayLike, asarray
from ._errors import ComputeError, InputError
from ._inputs import as_number
from ._lowering import Lowering, Program, read
from ._nodes import ObservableNode, ParameterNode, Value, observables_of


class Observable(Array):
    """A quantity that is measured for each event, and the range on which PDFs are normalised.

    The observable has the name of a column in the data. `label` and `unit` are for the axes of
    pictures. An expression of observables is written with the operators of arrays. It becomes a PDF
    through `pdf.formula`, or can be a setting of another observable's shape.

    A `conditional` observable, such as a per-event error, has no PDF. The PDFs of the other
    observables are normalised at each event's value of it.
    """

    __slots__ = ("_region", "conditional", "high", "label", "low", "unit")

    def __init__(
        self,
        name: str,
        low: float,
        high: float,
        *,
        label: str = "",
        unit: str = "",
        conditional: bool = False,
    ) -> None:
        self._declare(name, label, unit, conditional)
        self.low, self.high = low, high = [
            _checks.number(f"observable '{name}': '{key}'", end)
            for key, end in (("low", low), ("high", high))
        ]
        if not 0 < high - low < float("inf"):
            raise InputError(f"observable '{name}': [{low:g}, {high:g}] is no finite, rising range")

    def _declare(self, name: str, label: str, unit: str, conditional: bool) -> None:
        super().__init__(ObservableNode(_checks.text("the name of an observable", name), self), ())
        self.label, self.unit, self.conditional = str(label), str(unit), bool(conditional)
        #: If events can lie in only a part of the ranges, as in a Dalitz plot, this is 1 there.
        self._region: Array | None = None

    def _job_settings(self) -> dict[str, Any]:
        """Returns its settings as a job writes them, without the label and the unit."""
        return {"range": [self.low, self.high], "conditional": self.conditional}

    @property
    def name(self) -> str:
        return self._node.name

    def __repr__(self) -> str:
        return f"Observable({self.name!r}, {self.low}, {self.high})"


class Category(Observable):
    """A discrete observable, such as a tag of -1 or +1, or the number of a run.

    To normalise a PDF, knode sums over a category's `values` in place of integrating.
    """

    __slots__ = ("values",)

    def __init__(
        self, name: str, values: Iterable[float], *, label: str = "", conditional: bool = False
    ) -> None:
        if isinstance(values, list | tuple) and any(isinstance(each, str) for each in values):
            raise InputError(f"category '{name}': its values must be numbers, not texts")
        numbers = _checks.doubles(f"category '{name}': 'values'", values)
        if numbers.ndim != 1 or len(set(numbers.tolist())) != max(len(numbers), 1):
            raise InputError(f"category '{name}': its values must be a list of different numbers")
        self.values: tuple[float, ...] = tuple(numbers.tolist())
        self._declare(name, label, "", conditional)
        self.low, self.high = min(self.values), max(self.values)

    def _job_settings(self) -> dict[str, Any]:
        return {"categories": sorted(self.values), "conditional": self.conditional}

    def select(self, choices: ArrayLike) -> Array:
        """Returns the choice for each event's category, given one choice for each of `values`."""
        if isinstance(choices, list | tuple) and any(isinstance(each, Model) for each in choices):
            raise InputError(
                "select chooses numbers, not models; for another shape in each category, add up "
                "one cost for each, or give each species a yield of 0 in the other categories"
            )
        vector = asarray(choices)
        if vector.shape != (len(self.values),):
            raise InputError(
                f"'{self.name}' has {len(self.values)} categories, but the choices have the shape "
                f"{vector.shape}"
            )
        return vector[sum((k * (self == value) for k, value in enumerate(self.values)), 0 * self)]

    def __repr__(self) -> str:
        return f"Category({self.name!r}, {list(self.values)})"


@dataclass(frozen=True, eq=False)
class Factor:
    pdf: str
    observables: tuple[Observable, ...]
    settings: Mapping[str, Any]

    def job_settings(self) -> dict[str, Any]:
        """Returns the factor's settings as a job writes them."""
        of = [each.name for each in self.observables] or None
        settings = {"pdf": self.pdf, "of": of, **self.settings}
        if "components" in settings:
            settings["components"] = [part.job_settings() for part in self.settings["components"]]
        return settings

    def values(self) -> Iterator[Value]:
        """Yields the factor's observables, and the arrays among its settings."""
        yield from self.observables
        waiting = list(self.settings.values())
        while waiting:
            if isinstance(item := waiting.pop(0), Value):
                yield item
            elif isinstance(item, Factor):
                yield from item.values()
            elif isinstance(item, list | tuple):
                waiting += item


@dataclass(frozen=True, eq=False)
class Species:
    factors: tuple[Factor, ...]
    scale: Array | float | None = None
    name: str = ""

    def times(self, other: "Species") -> "Species":
        mine, theirs = self.scale, other.scale
        scale = theirs if mine is None else mine if theirs is None else mine * theirs
        return Species(self.factors + other.factors, scale, self.name or other.name)

    def legend(self) -> str:
        node = self.scale._node if isinstance(self.scale, Array) else None
        return self.name or (node.name if isinstance(node, ParameterNode) else "")


class Model:
    """A PDF, or a sum of species that each have a yield. The functions of knode.pdf make one.

    Multiplying a model by a number or a scalar array gives it a yield. The sum of two models has
    the species of both. The product of two models is a model of the observables of both.
    """

    __array_ufunc__ = None
    _not_an_array_message = (
        "a model is no array; give it to unbinned_nll or generate, or for a binned fit write the "
        "expected counts as an array, such as a function of bin_centers(edges)"
    )

    def __init__(self, species: Sequence[Species]) -> None:
        self._species = tuple(species)

    def named(self, name: str) -> "Model":
        """Returns the same single species, with a name for the legends of pictures."""
        if len(self._species) > 1:
            raise InputError("a sum of species has no name of its own; name each of them")
        return Model([replace(self._species[0], name=_checks.text("a name", name))])

    def __add__(self, other: "Model") -> "Model":
        if as_number(other) == 0:  # as at the start of Python's sum
            return self
        if not isinstance(other, Model):
            raise InputError(
                f"only a model can be added to a model, not {_checks.described(other)}"
            )
        return Model(self._species + other._species)

    __radd__ = __add__

    def __mul__(self, other: "Model | ArrayLike") -> "Model":
        if not isinstance(other, Model):
            scale = asarray(other) if (number := as_number(other)) is None else number
            if isinstance(scale, Array) and not _can_be_yield(scale):
                raise InputError(
                    "a model can only be multiplied by another one, or by a yield, which is one "
                    "number for all events of a category; pdf.formula makes a PDF from an "
                    "expression, and pdf.acceptance an efficiency"
                )
            other = Model([Species((), scale)])
        for model in self, other:
            if len(model._species) > 1 and any(each.scale is None for each in model._species):
                raise InputError(
                    "a sum can only be multiplied if each of its species has a yield or a "
                    "fraction, as in f * a + (1 - f) * b; or use pdf.mixture"
                )
        return Model([a.times(b) for a in self._species for b in other._species])

    __rmul__ = __mul__

    def __repr__(self) -> str:
        def shown(species: Species) -> str:
            scale = [] if species.scale is None else [species.legend() or "yield"]
            shapes = [
                f"{f.pdf}({', '.join(o.name for o in f.observables)})" for f in species.factors
            ]
            return " * ".join(scale + shapes)

        return f"<knode.Model: {' + '.join(map(shown, self._species))}>"


def _can_be_yield(scale: Array) -> bool:
    used = observables_of([scale])
    return scale.size == 1 and all(each.conditional or isinstance(each, Category) for each in used)


def _is_extended(species: Sequence[Species]) -> bool:
    scales = [each.scale for each in species if each.scale is not None]
    total = sum((asarray(scale).reshape(()) for scale in scales), asarray(0))
    try:
        if len(scales) == len(species):
            return any(abs(value - 1) >= 1e-12 for value in _trial_values(total))
        if not total._node.has_observables and read(total) > 1:
            raise InputError(
                "a species has no yield, so the others' are taken as fractions, but they add up "
                "to more than 1; give every species a yield"
            )
    except ComputeError:  # The fit reports an invalid start.
        pass
    return len(scales) == len(species)


def _trial_values(total: Array) -> Iterator[float]:
    """Yields the total for a few trial events, before and after a small step of the parameters."""
    choices = {
        each.name: each.values
        if isinstance(each, Category)
        else np.linspace(each.low, each.high, 4)[1:3]
        for each in observables_of([total])
    }
    for trial in range(max(map(len, choices.values()), default=1)):
        lowering = Lowering()
        lowering.observed = {
            name: float(values[trial % len(values)]) for name, values in choices.items()
        }
        lowering.add([total._node])
        program = Program(lowering.native)
        start = zip(program.free_names, program.defaults[program.free], strict=True)
        moved = {name: value + 1e-3 / (k + 1) for k, (name, value) in enumerate(start)}
        for values in None, moved:
            yield float(program.read(lowering[total], values))


def observable_settings(values: Iterable[Value]) -> dict[str, dict[str, Any]]:
    """Returns the observables that these values use, in their order, as a job writes them."""
    found: dict[str, Observable] = {}
    for each in (observable for value in values for observable in observables_of([value])):
        if found.setdefault(each.name, each)._job_settings() != each._job_settings():
            raise InputError(f"two observables are named '{each.name}', with different ranges")
    return {
        n: each._job_settings() | {"label": each.label, "unit": each.unit}
        for n, each in found.items()
    }


def model_settings(
    model: Model | None,
    observables: Sequence[Observable] | Mapping[str, Any] | None,
    species: Sequence[Mapping[str, Any]] | None,
    extended: bool | None,
) -> dict[str, Any]:
    """Returns the settings of unbinned_nll or generate for a model."""
    if model is None and isinstance(observables, Mapping) and species is not None:
        return {"observables": observables, "species": species, "extended": extended}
    if not isinstance(model, Model) or species is not None or isinstance(observables, Mapping):
        raise InputError(
            "the model must be made of knode.pdf's functions, as in n * knode.pdf.gauss(...), and "
            "'observables' a list of Observable objects; or leave the model out, and give "
            "'observables' and 'species' as a job does"
        )
    used = [
        value for each in model._species for factor in each.factors for value in factor.values()
    ]
    used += [each.scale for each in model._species if isinstance(each.scale, Value)]
    return {
        "observables": observable_settings([*used, *(observables or [])]),
        "species": [
            {
                "yield": each.scale,
                "name": each.legend(),
                "factors": [f.job_settings() for f in each.factors],
            }
            for each in model._species
        ],
        "extended": _is_extended(model._species) if extended is None else extended,
    }
