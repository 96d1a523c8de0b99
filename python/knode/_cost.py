"""Costs, which are what a fit minimises, and the base class that they share with loaded jobs."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from . import _checks, _core
from ._array import Array, ArrayLike, asarray, wrap
from ._calls import port_of
from ._errors import InputError
from ._inputs import as_number
from ._lowering import Lowering, Program, fingerprint
from ._model import Model
from ._nodes import MAIN, NativeObject, OpCall, Value
from ._spectra import attach_spectra

_Self = TypeVar("_Self", bound="Cost")


class Problem:
    """An objective on the scale of -2 ln L, which keeps its program for the next call."""

    _program: Program | None = None
    #: The attribute 'job' of its output files, and the input files that those must not replace.
    _text = ""
    _files: tuple[Path, ...] = ()

    def _build(
        self,
        shares_events: bool = False,
        outputs: Mapping[str, Value] | None = None,
        derived: Mapping[str, Value] | None = None,
    ) -> Program:
        raise NotImplementedError

    def _fingerprint(self) -> str:
        return self._text

    def _current(self) -> Program:
        if (program := self._program) is None or not program.is_current():
            program = self._program = self._build()
        return program


class Cost(Problem):
    """A sum of terms on the scale of -2 ln L, as `poisson`, `chi2` and `unbinned_nll` give them.

    The sum of two costs is a simultaneous fit. A cost can also be multiplied by a number. A scalar
    array can be added to a cost, or be made into a cost with `Cost(array)`. Such an array must be
    on the scale of -2 ln L, as a chi-square is. The constraints of the parameters are added
    automatically.
    """

    __array_ufunc__ = None  # so that NumPy's numbers leave the arithmetic to this class
    _not_an_array_message = (
        "a cost is no array; its attribute 'array' is one, on the scale of -2 ln L"
    )

    def __init__(self, term: ArrayLike) -> None:
        if isinstance(term, Cost):
            self._terms: tuple[tuple[Value, float], ...] = term._terms
            return
        array = asarray(term)
        if array.size != 1:
            raise InputError(
                f"a cost must be one number, but this array has the shape {array.shape}; "
                "its sum() is one"
            )
        self._terms = ((array, 1.0),)

    @classmethod
    def _of(cls, terms: Iterable[tuple[Value, float]]) -> "Cost":
        cost = cls.__new__(cls)
        cost._terms = tuple(terms)
        return cost

    def _statistic(self) -> OpCall | None:
        (value, _), *others = self._terms
        node = value._node
        return node if isinstance(node, OpCall) and node.scale and not others else None

    @property
    def array(self) -> Array:
        """The terms' sum as a lazy scalar on the scale of -2 ln L, without the constraints."""
        first, *others = (
            weight * _scale_of(value) * wrap(value).reshape(()) for value, weight in self._terms
        )
        return sum(others, first)

    def named(self: _Self, name: str) -> _Self:
        """Names a single term, for messages, pictures and the output file, and returns it."""
        if len(self._terms) > 1:
            raise InputError("a sum of costs has no name of its own; name each of its terms")
        wrap(self._terms[0][0]).named(name)
        self._program = None
        return self

    def __add__(self, other: "Cost | ArrayLike") -> "Cost":
        if as_number(other) == 0:  # as at the start of Python's sum
            return self
        return Cost._of(self._terms + Cost(other)._terms)

    __radd__ = __add__

    def __mul__(self, factor: float) -> "Cost":
        if (number := as_number(factor)) is None or not math.isfinite(number):
            raise InputError(
                "a cost can only be multiplied by a finite number; for anything else, compute with "
                "its attribute 'array'"
            )
        return Cost._of((value, weight * number) for value, weight in self._terms)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Cost":
        return self * (1 / _checks.number("the divisor of a cost", divisor))

    def __neg__(self) -> "Cost":
        return self * -1

    def __sub__(self, other: "Cost | ArrayLike") -> "Cost":
        return self + -Cost(other)

    def __rsub__(self, other: ArrayLike) -> "Cost":
        return -self + Cost(other)

    def __float__(self) -> float:
        program = self._current()
        return program.native.objective(program.defaults, None)

    def __getattr__(self, port: str) -> Array:
        """Returns another port of the cost's op, such as the `sweights` of an unbinned_nll."""
        node = None if port.startswith("_") else self._statistic()
        if node and port in node.shapes:
            return wrap(port_of(node, port))
        ports = [name for name in node.shapes if name != MAIN] if node else []
        raise AttributeError(_checks.unknown("this cost has no attribute or port", port, ports))

    def __repr__(self) -> str:
        nodes = [value._node for value, _ in self._terms]
        return f"<knode.Cost: {' + '.join(n.name or getattr(n, 'op', 'array') for n in nodes)}>"

    def _fingerprint(self) -> str:
        weights = [weight for _, weight in self._terms]
        return f"{weights} {fingerprint(value for value, _ in self._terms)}"

    def _build(
        self,
        shares_events: bool = False,
        outputs: Mapping[str, Value] | None = None,
        derived: Mapping[str, Value] | None = None,
    ) -> Program:
        lowering = Lowering(shares_events)
        native = lowering.native
        lowering.add(value._node for value, _ in self._terms)
        for value, weight in self._terms:
            native.minimize(lowering[value], weight)
        extras: dict[str, Any] = {}
        for name, node in _statistics(lowering).items():
            native.attach(name, lowering.calls[node.serial])
            extras |= attach_spectra(lowering, name, node)
            objects = (each for each in node.names.values() if isinstance(each, NativeObject))
            self._files = tuple({*self._files, *(file for each in objects for file in each._files)})
        fitted = set(native.parameters()[1])
        for add, values in (native.add_output, outputs), (native.add_derived, derived):
            for name, value in (values or {}).items():
                lowering.add([value._node])
                add(name, lowering[value])
                _refuse_unfitted(name, native, fitted)
        program = Program(native, lowering.nodes)
        program.extras = extras
        return program


def _scale_of(value: Value) -> float:
    node = value._node
    return node.scale if isinstance(node, OpCall) and node.scale and value._port == MAIN else 1


def _statistics(lowering: Lowering) -> dict[str, OpCall]:
    """Returns the statistics under unique names. One without a name is named after its op."""
    named: dict[str, OpCall] = {}
    for node in lowering.nodes:
        if isinstance(node, OpCall) and node.scale:
            stem = node.name or node.op.removeprefix("unbinned_")
            names = (stem if k == 1 else f"{stem}_{k}" for k in range(1, len(named) + 2))
            named[next(name for name in names if name not in named)] = node
    return named


def _refuse_unfitted(name: str, native: _core.Program, fitted: set[Any]) -> None:
    for element in native.parameters()[1]:
        if element not in fitted and not element[4]:
            raise InputError(
                f"'{name}' uses the free parameter '{element[0]}', which the cost does not have, "
                "so the fit cannot find it; fix that parameter"
            )


def as_problem(cost: Problem | ArrayLike) -> Problem:
    """Returns the argument as a Problem. A scalar array keeps its program for the next call."""
    if isinstance(cost, Problem):
        return cost
    if not isinstance(cost, Array):
        advice = "; unbinned_nll makes a cost of it and the data" if isinstance(cost, Model) else ""
        if type(cost).__name__ == "Patchset":
            advice = "; only cls and limit take all of its points, and patchset[name] is one"
        elif isinstance(cost, str | Path | Mapping):
            advice = "; load_job reads a job, and histfactory a workspace"
        raise InputError(
            f"expected a cost, a scalar array or a job, but found {_checks.described(cost)}{advice}"
        )
    problem = Cost(cost)
    program = cost._node.objectives.get(cost._port)
    if program is None or not program.is_current():
        program = cost._node.objectives[cost._port] = problem._build()
    problem._program = program
    return problem
