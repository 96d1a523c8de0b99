"""Makes nodes from Python's arguments. They are checked at once, so an error points to its line."""

import math
from collections.abc import Mapping
from functools import partial
from os import PathLike, fspath
from typing import Any

import numpy as np

from . import _checks
from ._checks import Numbers
from ._errors import InputError
from ._inputs import as_number, as_value
from ._lowering import Lowering, read
from ._nodes import (
    MAIN,
    Function,
    NativeObject,
    OpCall,
    OptionalPort,
    ParameterNode,
    Value,
    free_parameter_of,
)

#: A longer list of numbers goes to the device as one array, and not as a literal.
LONGEST_LITERAL = 1000
DEEPEST_SETTING = 32


def word_of(number: float) -> str:
    return (
        repr(number)
        if math.isfinite(number)
        else repr(number).replace("nan", ".nan").replace("inf", ".inf")
    )


def _contents(key: str, value: Value) -> Numbers:
    """Computes the numbers of a setting that an op must know while it is being built."""
    if name := free_parameter_of(value):
        raise InputError(f"'{key}' cannot depend on the free parameter '{name}'")
    return np.array(read(value), dtype=np.float64, order="C")


class SettingsBuilder:
    """Turns Python's objects into the words, lists and maps of a job, and names each array."""

    def __init__(self, names: Mapping[str, Value] | None = None) -> None:
        self.names: dict[str, Value | NativeObject] = dict(names or {})

    def of(self, key: str, given: Any, depth: int = 0) -> Any:
        if depth > DEEPEST_SETTING:
            raise InputError(f"'{key}' is nested more than {DEEPEST_SETTING} levels deep")
        if isinstance(given, str | PathLike):
            return _checks.unicode(f"'{key}'", fspath(given))
        if isinstance(given, bool | np.bool_) and depth == 1:
            return "true" if given else "false"
        if isinstance(given, int | np.integer):
            return str(int(given))
        if (number := as_number(given)) is not None:
            return word_of(number)
        if isinstance(given, Mapping):
            named = {_checks.name_of(name): item for name, item in given.items()}
            return {
                name: self.of(name, item, 1 if isinstance(item, bool) else depth + 1)
                for name, item in named.items()
                if item is not None
            }
        if isinstance(given, list | tuple | range) and not self._is_long_array(given):
            return [self.of(key, item, depth + 1) for item in given]
        if isinstance(given, NativeObject):
            self.names[name := f"<{key} {len(self.names)}>"] = given
            return name, None
        try:
            value = as_value(given)
        except InputError as error:
            raise InputError(f"'{key}': {error}") from error
        # The op 'covariance' takes parameters by their names.
        is_named = key == "parameters" and isinstance(value._node, ParameterNode)
        self.names[name := value._node.name if is_named else f"<{key} {len(self.names)}>"] = value
        return name, partial(_contents, key, value)

    @staticmethod
    def _is_long_array(items: Any) -> bool:
        return len(items) > LONGEST_LITERAL and all(as_number(item) is not None for item in items)


def call_op(
    op: str, arguments: Mapping[str, Any], names: Mapping[str, Value] | None = None
) -> OpCall:
    """Makes and checks the node of an op.

    `names` has the arrays that the op looks up by itself, as a formula does.
    """
    try:
        settings = SettingsBuilder(names)
        node = OpCall(op, settings.of("", arguments), settings.names)
        probe = Lowering(probe=True)
        probe.add(value._node for value in node.inputs)
        ports, node.scale = node.build(probe)
    except InputError as error:
        message = str(error)
        raise InputError(message if message.startswith(op) else f"{op}: {message}") from None
    node.shapes = {
        port: None if number is None else tuple(probe.native.shape(number))
        for port, number in ports.items()
    }
    node.allows_placeholder = (main := ports.get(MAIN)) is None or not probe.native.is_bits(main)
    return node


def port_of(node: OpCall, port: str = MAIN) -> Value:
    if (shape := node.shapes[port]) is not None:
        return Value(node, shape, port)
    sibling = next(name for name, shape in node.shapes.items() if shape is not None)
    optional = OptionalPort(port_of(node, sibling), port)
    probe = Lowering(probe=True)
    probe.add(value._node for value in node.inputs)
    probe.add_one(node)
    return Value(optional, tuple(probe.native.shape(optional.lower(probe)[MAIN])))


def call_function(name: str, *given: Any) -> Value:
    """Makes the node of an element-wise function.

    An operand that is a number does not become a node, so that x ** 2 can become a product.
    """
    operands = [as_value(each) if (n := as_number(each)) is None else n for each in given]
    shapes = [each._shape for each in operands if isinstance(each, Value)]
    try:
        shape = np.broadcast_shapes(*shapes) if len(set(shapes)) != 1 else shapes[0]
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise InputError(f"{name}: the shapes {listed} do not broadcast together") from None
    return Value(Function(name, operands), shape)
