"""Values and gradients at a point."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _checks, _console
from ._array import ArrayLike, Ports, asarray, evaluate_array
from ._checks import Numbers
from ._complex import Complex
from ._cost import Cost, Problem, as_problem
from ._errors import InputError
from ._lowering import Settings, program_of
from ._model import Model
from ._nodes import DataNode, OpCall, Value, ancestors


def evaluate(array: ArrayLike | Problem, values: Settings = None) -> Any:
    """Computes an array or a cost, and returns a NumPy array; for Ports, a dict of them.

    `values` is a dict of parameters' values by their names, or the result of a fit. The other
    parameters keep their own values. The value of a cost is -2 ln L, including the constraints of
    its parameters.
    """
    if isinstance(array, Problem):
        program = array._current()
        return np.array(program.native.objective(program.point(values), None))
    if isinstance(array, Complex):
        return evaluate_array(array.real, values) + 1j * evaluate_array(array.imag, values)
    if isinstance(array, Ports):
        return {port: evaluate_array(array[port], values) for port in array.keys()}  # noqa: SIM118
    return evaluate_array(asarray(array), values)


def value_and_gradient(
    cost: Problem | ArrayLike, values: Settings = None
) -> tuple[float, dict[str, Any]]:
    """Returns a cost's value, and a dict of its derivatives by the names of the free parameters.

    The value is on the scale of -2 ln L. `values` is as for `evaluate`. An invalid point raises a
    ComputeError.
    """
    program = (cost if isinstance(cost, Problem) else as_problem(cost))._current()
    gradient = np.empty(len(program.free))
    return program.native.objective(program.point(values), gradient), program.by_name(gradient)


def _has_weighted_events(cost: Cost) -> bool:
    return any(
        isinstance(node, OpCall) and node.op == "unbinned_nll" and "weights" in node.settings
        for node in ancestors(value._node for value, _ in cost._terms)
    )


class Objective:
    """A cost as a function of a vector of its free parameters, for iminuit, SciPy or a sampler.

    Each method takes one point, or a matrix with a point in each row, which is computed as a batch.
    An invalid point has the value infinity and a gradient of zeros. The function keeps the settings
    that the parameters have when it is made. `values` gives some parameters other values, as for
    `evaluate`.

        f = Objective(cost)
        scipy.optimize.minimize(f.value_and_gradient, f.start, jac=True, bounds=f.bounds)
        iminuit.Minuit(f, *f.start).migrad()
    """

    #: The rise of the cost that corresponds to one standard deviation. iminuit reads this.
    errordef = 1.0

    def __init__(self, cost: Problem | ArrayLike, values: Settings = None) -> None:
        problem = as_problem(cost)
        program = problem._current()
        if isinstance(problem, Cost) and _has_weighted_events(problem):
            _console.warn(
                ["the events have weights, which only the errors of knode.fit are corrected for"]
            )
        if program.blind:
            raise InputError(
                f"another minimiser would show the true value of the blind parameter "
                f"'{program.blind[0]}'; use knode.fit"
            )
        if not program.free_names:
            raise InputError("the cost has no free parameter")
        self._program, self._point = program, program.point(values)
        #: The names of the vector's elements, their starting values, and their limits.
        self.names = list(program.free_names)
        self.start: Numbers = self._point[program.free]
        self.bounds = [program.limits[k] for k in program.free]
        self._parameters = dict(zip(self.names, self.bounds, strict=True))  # for iminuit

    def _compute(self, given: tuple[ArrayLike, ...], with_gradient: bool) -> tuple[Any, Any]:
        points = given[0] if len(given) == 1 else given
        try:
            rows = np.ascontiguousarray(points, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(f"a point must be numbers, not {_checks.described(points)}") from None
        if rows.shape[-1] != len(self.names):
            raise InputError(f"a point must have {len(self.names)} numbers, not {rows.shape[-1]}")
        values = np.empty(rows.shape[:-1])
        gradients = np.empty(rows.shape) if with_gradient else None
        if self._program.has_old_data():
            raise InputError("the data of this Objective has been refreshed; make a new Objective")
        if self._program.native.objectives(self._point, rows, values, gradients):
            is_invalid = np.isnan(values)
            values[is_invalid] = np.inf
            if gradients is not None:
                gradients[is_invalid] = 0
        return values if values.ndim else float(values), gradients

    def __call__(self, *point: ArrayLike) -> Any:
        """Returns the value at a point, which is given as a vector or as separate numbers."""
        return self._compute(point, False)[0]

    def gradient(self, *point: ArrayLike) -> Numbers:
        """Returns the derivatives, in the order of `names`."""
        gradients: Numbers = self._compute(point, True)[1]
        return gradients

    grad = gradient  # iminuit looks for this name.

    def value_and_gradient(self, *point: ArrayLike) -> tuple[Any, Numbers]:
        """Returns the value and the gradient, which are computed in one pass."""
        return self._compute(point, True)


def _values_in(given: Any) -> Iterator[Value]:
    if isinstance(given, Cost):
        yield from (value for value, _ in given._terms)
    elif isinstance(given, Ports):
        yield from given
    elif isinstance(given, Value):
        yield given
    else:
        advice = "give the cost that uses it" if isinstance(given, Model | np.ndarray) else ""
        raise InputError(
            f"refresh: it takes knode's arrays and costs, not {_checks.described(given)}"
            + (advice and f"; {advice}")
        )


def refresh(*arrays: ArrayLike | Cost) -> None:
    """Reads again all the data that these arrays or costs use. Call it after changing that data."""
    for node in ancestors(value._node for each in arrays for value in _values_in(each)):
        if isinstance(node, DataNode):
            node.reload()


def graphviz(array: ArrayLike | Problem) -> str:
    """Returns the graph of an array or a cost in Graphviz's language, with its fused groups."""
    program = array._current() if isinstance(array, Problem) else program_of(asarray(array)._node)
    return program.native.graphviz()
