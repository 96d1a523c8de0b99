"""The parameters of a model."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _checks, _core
from ._array import Array, ArrayLike
from ._checks import Numbers
from ._errors import InputError
from ._nodes import ParameterNode, Shape

#: The rows of a ParameterNode's table, and what None stands for in each.
ROWS = {
    "value": math.nan,
    "min": -math.inf,
    "max": math.inf,
    "fixed": 0.0,
    "sigma": math.nan,
    "center": math.nan,
}
Blind = bool | str | Mapping[str, Any] | tuple[str, float] | None


def _blinding(name: str, blind: Blind) -> tuple[str, float] | None:
    if blind is None or isinstance(blind, bool):
        return ("true", 1.0) if blind else None
    phrase: object
    phrase, scale = blind if isinstance(blind, tuple) and len(blind) == 2 else (blind, 1.0)
    if isinstance(blind, Mapping):
        for key in blind.keys() - {"phrase", "scale"}:
            raise InputError(_checks.unknown("'blind' has no key", key, ["phrase", "scale"]))
        phrase, scale = blind.get("phrase"), blind.get("scale", 1.0)
    what = f"parameter '{name}': the"
    return _checks.text(f"{what} phrase", phrase), _checks.number(f"{what} scale", scale)


def _row(name: str, key: str, given: Any, shape: Shape) -> Numbers:
    numbers = _checks.doubles(f"parameter '{name}': '{key}'", ROWS[key] if given is None else given)
    if numbers.ndim > 0 and numbers.shape != shape:
        raise InputError(f"parameter '{name}': '{key}' has the shape {numbers.shape}, not {shape}")
    return np.broadcast_to(numbers, shape)


class _Setting:
    """An attribute of a Parameter. A change is checked, and holds for all later computations."""

    def __set_name__(self, owner: type, key: str) -> None:
        self._key, self._row = key, list(ROWS).index(key)

    def __get__(self, parameter: "Parameter | None", owner: type | None = None) -> Any:
        if parameter is None:
            return self
        row = np.array(parameter._node.table[self._row], bool if self._key == "fixed" else float)
        if np.isnan(row).all():
            return None
        row.flags.writeable = False
        return row if row.ndim else row.item()

    def __set__(self, parameter: "Parameter", given: ArrayLike) -> None:
        node = parameter._node
        table = node.table.copy()
        table[self._row] = _row(node.name, self._key, given, parameter.shape)
        if self._key == "sigma" and given is None:
            table[5] = math.nan
        _center_and_check(node.name, table, node.blind)
        node.table = table
        node.changed()


def _center_and_check(name: str, table: Numbers, blind: tuple[str, float] | None) -> None:
    """Gives each constraint without a centre the present value, and checks all settings.

    The centre then stays in place when the value changes.
    """
    table[5] = np.where(np.isnan(table[5]) & ~np.isnan(table[4]), table[0], table[5])
    _core.new_program(False).add_parameter(name, table.shape[1:], table, blind)


class Parameter(Array):
    """A number, or an array of numbers, that a fit may change.

    `value` is the value at which a fit starts, and a fit does not change this attribute. `min` and
    `max` are limits, and a `fixed` parameter is not fitted. `sigma` adds a Gaussian constraint
    around `center`, which by default is the value. All six settings are attributes that can be
    assigned to.

    The parameter's shape is `shape`, or else the shape of the value. Each setting is one number for
    all elements, or an array of that shape.

    `blind` hides the fitted value behind a secret offset. It is a phrase, or a pair of a phrase and
    the largest size of the offset, which is otherwise 1.
    """

    __slots__ = ()
    _node: ParameterNode

    value = _Setting()
    min = _Setting()
    max = _Setting()
    fixed = _Setting()
    sigma = _Setting()
    center = _Setting()

    def __init__(
        self,
        name: str,
        value: ArrayLike,
        *,
        min: ArrayLike = None,
        max: ArrayLike = None,
        fixed: ArrayLike = False,
        sigma: ArrayLike = None,
        center: ArrayLike = None,
        shape: int | Sequence[int] | None = None,
        blind: Blind = None,
    ) -> None:
        name = _checks.text("the name of a parameter", name)
        extents: Any = _checks.doubles(f"parameter '{name}': 'value'", value).shape
        if shape is not None:
            extents = shape if isinstance(shape, Sequence) else [shape]
        extents = tuple(_checks.integer("an extent", extent, 1) for extent in extents)
        if math.prod(extents) > 2**20:
            raise InputError(f"parameter '{name}': the shape {extents} has over {2**20} elements")
        given = zip(ROWS, (value, min, max, fixed, sigma, center), strict=True)
        table = np.array([_row(name, key, each, extents) for key, each in given], order="C")
        _center_and_check(name, table, blinding := _blinding(name, blind))
        super().__init__(ParameterNode(name, table, blinding), extents)

    @classmethod
    def _of(cls, name: str, table: Numbers) -> "Parameter":
        """Makes a parameter from the table of a ParameterNode, which must already be checked."""
        parameter = cls.__new__(cls)
        Array.__init__(parameter, ParameterNode(name, table, None), table.shape[1:])
        return parameter

    @property
    def name(self) -> str:
        return self._node.name

    @property
    def blind(self) -> bool:
        """Whether its fitted value is hidden."""
        return self._node.blind is not None

    def __repr__(self) -> str:
        usual = {"min": -math.inf, "max": math.inf, "fixed": False, "sigma": None}
        unusual = [key for key in usual if np.any(getattr(self, key) != usual[key])]
        settings = "".join(f", {key}={getattr(self, key)!r}" for key in unusual)
        blind = ", blind=..." if self.blind else ""
        return f"Parameter({self.name!r}, {self.value!r}{settings}{blind})"


Name = str | Parameter


def parameter_name(given: Any) -> str:
    """Returns the name of a parameter that is given as a Parameter or as a text."""
    name = given.name if isinstance(given, Parameter) else given
    return _checks.text("the name of a parameter", name)


def parameter_names(given: Any) -> list[str]:
    """Returns the names of one parameter or of several."""
    is_one = isinstance(given, Parameter | str) or not isinstance(given, Iterable)
    return [parameter_name(each) for each in ([given] if is_one else given)]


def correlate(parameters: Sequence[Parameter], correlation: ArrayLike) -> None:
    """Joins the constraints of parameters that have a sigma, with this matrix of correlations.

    An array of parameters stands for all its elements. A cost that uses one of the parameters then
    includes all of them.
    """
    listed: Any = parameters if isinstance(parameters, list | tuple) else [parameters]
    if not all(isinstance(each, Parameter) for each in listed):
        raise InputError("correlate: it takes a list of Parameter objects")
    nodes = [parameter._node for parameter in listed]
    matrix = _checks.doubles("the correlation matrix", correlation)
    probe = _core.new_program(False)
    for node in nodes:
        if node.group and not all(member in nodes for member in node.group[0]):
            raise InputError(f"parameter '{node.name}' is already correlated with others")
        node.declare(probe)
    probe.correlate([node.name for node in nodes], matrix)
    group = nodes, matrix
    for node in nodes:
        node.group = group
        node.changed()
