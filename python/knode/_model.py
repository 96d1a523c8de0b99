"""Observables, and the algebra of PDFs: sums of species, each a yield times a product of shapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from . import _checks
from ._array import Array, ArrayLike, asarray
from ._errors import ComputeError, InputError
from ._formula_text import formula_text
from ._inputs import as_number
from ._lowering import program_of, read
from ._nodes import ObservableNode, ParameterNode, Value


class Observable(Array):
    """A quantity that is measured for each event, and the range on which PDFs are normalised.

    Its name is that of a column in the data. `label` and `unit` are for the axes of pictures. An
    expression of it, written with the operators of arrays, becomes a PDF through `pdf.formula`.
    """

    __slots__ = ("high", "label", "low", "unit")

    def __init__(
        self, name: str, low: float, high: float, *, label: str = "", unit: str = ""
    ) -> None:
        super().__init__(ObservableNode(_checks.text("the name of an observable", name)), ())
        self.low = _checks.number(f"observable '{name}': 'low'", low)
        self.high = _checks.number(f"observable '{name}': 'high'", high)
        self.label, self.unit = str(label), str(unit)
        if not 0 < self.high - self.low < float("inf"):
            raise InputError(f"observable '{name}': [{low}, {high}] is no finite, rising range")

    @property
    def name(self) -> str:
        return self._node.name

    def __repr__(self) -> str:
        return f"Observable({self.name!r}, {self.low}, {self.high})"


@dataclass(frozen=True, eq=False)
class Factor:
    pdf: str
    observable: Observable
    settings: Mapping[str, Any]

    def written(self, names: dict[str, Value]) -> dict[str, Any]:
        """As a job writes it. The values that its formulas use are added to `names`."""
        settings = {"pdf": self.pdf, "of": self.observable.name, **self.settings}
        if self.pdf == "mixture":
            settings["components"] = [part.written(names) for part in self.settings["components"]]
        if self.pdf == "formula":
            settings["formula"] = formula_text(self.settings["formula"], self.observable, names)
        return settings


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

    A number or a scalar array times a model gives it a yield, the sum of two models has the species
    of both, and their product is a model of the observables of both.
    """

    __array_ufunc__ = None
    _is_no_array = "a model is no array; give it to unbinned_nll or generate"

    def __init__(self, species: Sequence[Species]) -> None:
        self._species = tuple(species)

    def named(self, name: str) -> "Model":
        """The same single species, with a name for the legends of pictures."""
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
            if isinstance(scale, Array) and (scale.size != 1 or scale._node.has_observables):
                raise InputError(
                    "a model can only be multiplied by another one, or by a yield, which is one "
                    "number for all events; pdf.formula makes a PDF from an expression"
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
            return " * ".join(scale + [f"{f.pdf}({f.observable.name})" for f in species.factors])

        return f"<knode.Model: {' + '.join(map(shown, self._species))}>"


def _is_extended(species: Sequence[Species]) -> bool:
    scales = [each.scale for each in species if each.scale is not None]
    total = sum((asarray(scale).reshape(()) for scale in scales), asarray(0))
    try:
        if len(scales) == len(species):
            return not _stays_one(total)
        if scales and read(total) > 1:
            raise InputError(
                "a species has no yield, so the others' are taken as fractions, but they add up "
                "to more than 1; give every species a yield"
            )
    except ComputeError:  # The fit reports an invalid start.
        pass
    return len(scales) == len(species)


def _stays_one(total: Array) -> bool:
    """Whether it is 1, and still is if each free parameter moves by its own small step."""
    program = program_of(total._node)
    moved = {
        name: value + 1e-3 / (k + 1)
        for k, (name, value) in enumerate(
            zip(program.free_names, program.defaults[program.free], strict=True)
        )
    }
    return all(abs(read(total, values) - 1) < 1e-12 for values in (None, moved))


def model_settings(
    model: Model | None,
    observables: Sequence[Observable] | Mapping[str, Any] | None,
    species: Sequence[Mapping[str, Any]] | None,
    extended: bool | None,
) -> tuple[dict[str, Any], dict[str, Value]]:
    """The settings of unbinned_nll or generate for a model, and the names that they use."""
    names: dict[str, Value] = {}
    if model is None and isinstance(observables, Mapping) and species is not None:
        return {"observables": observables, "species": species, "extended": extended}, names
    if not isinstance(model, Model) or species is not None or isinstance(observables, Mapping):
        raise InputError(
            "the model must be made of knode.pdf's functions, as in n * knode.pdf.gauss(...), and "
            "'observables' a list of Observable objects; or leave the model out, and give "
            "'observables' and 'species' as a job does"
        )
    ranges: dict[str, dict[str, Any]] = {}
    used = [factor.observable for each in model._species for factor in each.factors]
    for each in [*used, *(observables or [])]:
        written = {"range": [each.low, each.high], "label": each.label, "unit": each.unit}
        if ranges.setdefault(each.name, written)["range"] != written["range"]:
            raise InputError(f"two observables are named '{each.name}', with different ranges")
    listed = [
        {
            "yield": each.scale,
            "name": each.legend(),
            "factors": [factor.written(names) for factor in each.factors],
        }
        for each in model._species
    ]
    if extended is None:
        extended = _is_extended(model._species)
    return {"observables": ranges, "species": listed, "extended": extended}, names
