"""Builds a C++ graph from lazy expressions, and keeps it for the next call."""

import copy
import hashlib
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _checks, _console, _core
from ._checks import Numbers
from ._errors import InputError
from ._nodes import DataNode, Node, ParameterNode, Shape, Source, Value, ancestors


class Lowering:
    """A graph that is being built. With `probe`, it only checks arguments and is never computed."""

    def __init__(self, shares_events: bool = False, probe: bool = False) -> None:
        self.native = _core.new_program(shares_events)
        self.nodes: list[Node] = []
        self.calls: dict[int, int] = {}  # the C++ number of each OpCall, by its serial
        self.observed: dict[str, float] = {}  # numbers that stand in for observables
        self._probe = probe
        self._ports: dict[int, dict[str, int]] = {}
        self._parameters: dict[str, ParameterNode] = {}

    def __getitem__(self, value: Value) -> int:
        if value._node.serial in self._ports:
            return self._ports[value._node.serial][value._port]
        assert self._probe
        return self.native.add_placeholder(value._shape)

    def add(self, nodes: Iterable[Node]) -> None:
        """Adds the nodes and their ancestors. Parameters are declared in the order of creation."""

        def is_wanted(node: Node) -> bool:
            is_needed = not self._probe or not node.allows_placeholder or node.has_observables
            return is_needed and node.serial not in self._ports

        wanted = ancestors(nodes, is_wanted)
        groups = {
            id(node.group): node.group
            for node in wanted
            if isinstance(node, ParameterNode) and node.group and not self._probe
        }
        partners = [member for members, _ in groups.values() for member in members]
        for node in ancestors([*wanted, *partners], is_wanted) if partners else wanted:
            self.add_one(node)
        for members, matrix in groups.values():
            self.native.correlate([member.name for member in members], matrix)

    def add_one(self, node: Node) -> None:
        first = self.native.size()
        self._ports[node.serial] = node.lower(self)
        self.native.label(first, node.name, node.place)
        self.nodes.append(node)

    def declare(self, node: ParameterNode) -> int:
        if (other := self._parameters.setdefault(node.name, node)) is not node:
            raise InputError(
                f"two different parameters are named '{node.name}', one made at {other.place} and "
                f"one at {node.place}; use one object for both, or give them different names"
            )
        return node.declare(self.native)

    def ports_of(self, node: Node) -> dict[str, int]:
        return self._ports[node.serial]


class Point:
    """Values of parameters that a result has found."""

    #: The values by the names of the elements. A blind parameter has its true value in the first
    #: dict, and its shifted value in the second.
    _true_values: dict[str, float]
    _shown_values: dict[str, float]
    blind: list[str]


Settings = Mapping[Any, Any] | Point | None


class Program:
    """A finished graph. A point of it is a vector of all elements of all its parameters."""

    def __init__(self, native: _core.Program, nodes: Iterable[Node] = ()) -> None:
        self.native = native
        self._checked_at = -1
        #: The nodes of the parameters and the data. A change to one makes the program out of date.
        self.sources = [node for node in nodes if isinstance(node, Source)]
        self._versions = [(node, node.version) for node in self.sources]
        arrays, elements = native.parameters()
        self.names = [name for name, *_ in elements]
        self.defaults = np.array([value for _, value, *_ in elements], dtype=np.float64)
        self.limits = [(low, high) for _, _, low, high, _, _ in elements]
        is_free = [not fixed for *_, fixed, _ in elements]
        self.free = np.flatnonzero(is_free)
        self.blind = [name for name, *_, fixed, blind in elements if blind and not fixed]
        #: The position of each single number, by its name.
        self.positions = {name: k for k, name in enumerate(self.names)}
        #: The elements and the shape of each parameter as it was declared.
        self.arrays: dict[str, tuple[slice, Shape]] = {
            name: (slice(first, first + math.prod(shape)), tuple(shape))
            for name, shape, first in arrays
        }
        self.free_names = [self.names[k] for k in self.free]
        self._free_arrays: list[tuple[str, Any, Shape]] = [
            (name, part if shape else part.start, shape)
            for name, (part, shape) in self.arrays.items()
            if any(is_free[part])
        ]
        self._has_only_scalars = not any(shape for *_, shape in self._free_arrays)
        #: For a node's own program, the number of each port.
        self.ports: dict[str, int] = {}
        #: Datasets that a fit adds to its result.
        self.extras: dict[str, Any] = {}

    def is_current(self) -> bool:
        if self._checked_at != (changes := Source.changes):
            if any(node.version != version for node, version in self._versions):
                return False
            self._checked_at = changes
        return True

    def has_old_data(self) -> bool:
        """Returns whether an array has been refreshed since the graph was built."""
        return not self.is_current() and any(
            isinstance(node, DataNode) and node.version != old for node, old in self._versions
        )

    def point(self, values: Settings, shown: bool = False) -> Numbers:
        """Returns a point with the given values. All other parameters keep their own values."""
        if values is None:
            return self.defaults
        point = self.defaults.copy()
        if type(values) is not dict:
            if isinstance(values, Point):
                self._refuse_unblinding(values, self.positions)
                found = values._shown_values if shown else values._true_values
                return np.array([*map(found.get, self.names, point)], dtype=np.float64)
            if not isinstance(values, Mapping):
                raise InputError(
                    "the values of parameters must be a dict by their names, or the result of a "
                    f"fit, not {_checks.described(values)}"
                )
            values = dict(values)
        if not (others := _core.assign_numbers(point, self.positions, values)):
            return point
        for name in others:
            value, (elements, shape) = values[name], self.arrays.get(name, (None, None))
            if type(value) is np.ndarray and value.shape == shape and value.dtype == point.dtype:
                point[elements] = value.ravel()
            else:
                self._assign(point, _checks.name_of(name), value)
        if len(others) < len(values):  # A single element wins over its whole array.
            _core.assign_numbers(point, self.positions, values)
        return point

    def start(self, values: Settings) -> Numbers:
        """Works like `point`, but an earlier result changes only the parameters that are free."""
        if not isinstance(values, Point):
            return self.point(values)
        self._refuse_unblinding(values, self.free_names)
        point = self.defaults.copy()
        point[self.free] = [*map(values._true_values.get, self.free_names, point[self.free])]
        return point

    def given(self, values: Settings) -> dict[str, float]:
        """Returns the elements that `start` takes from these values, by their names."""
        blank = copy.copy(self)
        blank.defaults = np.full(len(self.names), np.inf)
        pairs = zip(self.names, blank.start(values).tolist(), self.start(values), strict=True)
        return {name: value for name, value, taken in pairs if value == taken or math.isnan(taken)}

    def _refuse_unblinding(self, result: Point, taken: Iterable[str]) -> None:
        for name in sorted(set(result.blind).intersection(taken).difference(self.blind)):
            raise InputError(
                f"the parameter '{name}' is blind in the result, but fixed or not blind here, "
                "where its true value would show; fit again, or give a dict of values"
            )

    def _assign(self, point: Numbers, name: str, given: Any) -> None:
        if name in self.arrays:
            elements, shape = self.arrays[name]
        elif name in self.positions:
            elements, shape = slice(self.positions[name], self.positions[name] + 1), ()
        elif name in ParameterNode.known_names:
            return
        else:
            raise InputError(_checks.unknown("there is no parameter", name, self.arrays))
        numbers = _checks.doubles(f"the value of '{name}'", given)
        if numbers.ndim > 0 and numbers.shape != shape:
            raise InputError(f"'{name}' has the shape {shape}, not {numbers.shape}")
        point[elements] = numbers.ravel()

    def by_name(self, numbers: Numbers) -> dict[str, Any]:
        """Groups a number for each free element by parameter. An array's fixed elements get 0."""
        if self._has_only_scalars:
            return dict(zip(self.free_names, numbers.tolist()))  # noqa: B905, as a keyword is slow
        if len(numbers) < len(self.names):
            numbers, of_free = np.zeros(len(self.names)), numbers
            numbers[self.free] = of_free
        return {
            name: numbers[part].reshape(shape) if shape else numbers.item(part)
            for name, part, shape in self._free_arrays
        }

    def read(self, number: int, values: Settings, to_host: bool = True) -> Any:
        shown = isinstance(values, Point) and bool(self.blind) and self.native.reveals_blind(number)
        result, warnings = self.native.read(number, self.point(values, shown), to_host)
        _console.warn(warnings)
        return result


def program_of(node: Node) -> Program:
    """Returns the node's program. All ports share it, so that they are computed together."""
    if (program := node.program) is None or not program.is_current():
        lowering = Lowering()
        lowering.add([node])
        program = Program(lowering.native, lowering.nodes)
        program.ports = lowering.ports_of(node)
        node.program = None if isinstance(node, Source) else program
    return program


def read(value: Value, values: Settings = None, to_host: bool = True) -> Any:
    """Computes a value, and returns a NumPy array or, without `to_host`, a copy on the device."""
    program = program_of(value._node)
    return program.read(program.ports[value._port], values, to_host)


def fingerprint(values: Iterable[Value]) -> str:
    """Returns a digest of the expressions and their data, which identifies a checkpoint's model."""
    digest = hashlib.sha256()
    nodes = ancestors(value._node for value in values)
    order = {node.serial: k for k, node in enumerate(nodes)}
    for node in nodes:
        inputs = [(order[value._node.serial], value._port) for value in node.inputs]
        if isinstance(node, DataNode):
            array = node.data.download()
            digest.update(f"{array.dtype} {array.shape}".encode() + array.tobytes())
        else:
            digest.update(repr((node.signature(), inputs)).encode())
    return digest.hexdigest()
