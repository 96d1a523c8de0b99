"""Makes a Python function of each op in the C++ registry, so that no op needs a binding."""

import inspect
import keyword
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _checks, _console, _core
from ._array import Array, Ports, asarray, wrap
from ._calls import call_op, port_of
from ._cost import Cost
from ._errors import InputError
from ._field import Field
from ._inputs import as_value, is_counts_and_edges, is_histogram
from ._nodes import MAIN, OpCall, Value, parameters_of
from ._parameter import Parameter


def argument_name(key: str) -> str:
    """Returns the argument's name for a key. Python reserves the words `in` and `from`."""
    return f"{key}_" if keyword.iskeyword(key) else key


def results_of(node: OpCall) -> Array | Cost | Ports:
    if MAIN not in node.shapes:
        return Ports(list(node.shapes), lambda port: wrap(port_of(node, port)))
    return Cost._of([(port_of(node), 1.0)]) if node.scale else wrap(port_of(node))


@dataclass
class Op:
    name: str
    summary: str
    keys: dict[str, str]
    takes_list: bool

    def docstring(self) -> str:
        lines = [f"{argument_name(key)}: {text}" for key, text in self.keys.items()]
        return f"{self.summary}.\n\nA default is given in brackets.\n\n" + "\n".join(lines)

    @property
    def positional(self) -> list[str]:
        """The keys that need no keyword."""
        return list(self.keys)[: 1 if self.takes_list else 3]

    def signature(self) -> inspect.Signature:
        kinds, leading = inspect.Parameter, [] if self.takes_list else self.positional
        arguments = [kinds("arrays", kinds.VAR_POSITIONAL)] if self.takes_list else []
        for key in self.keys:
            kind = kinds.POSITIONAL_OR_KEYWORD if key in leading else kinds.KEYWORD_ONLY
            arguments.append(kinds(argument_name(key), kind, default=None))
        return inspect.Signature(arguments)

    def arguments(self, positional: tuple[Any, ...], named: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the arguments of a call, by the op's own keys."""
        if self.takes_list and len(positional) > 1:
            positional = (list(positional),)
        if len(positional) > len(self.positional):
            listed = ", ".join(f"'{argument_name(key)}'" for key in self.positional)
            raise InputError(f"{self.name}: only {listed} can be given without a keyword")
        arguments = dict(zip(self.keys, positional, strict=False))
        for name, given in named.items():
            key = name.removesuffix("_")
            if key not in self.keys:
                known = map(argument_name, self.keys)
                raise InputError(_checks.unknown(f"{self.name}: it has no argument", name, known))
            if key in arguments:
                raise InputError(f"{self.name}: '{name}' is given twice")
            arguments[key] = given
        return {key: given for key, given in arguments.items() if given is not None}

    def call(self, arguments: dict[str, Any]) -> Array | Cost | Ports:
        # For other ops, 'from' names results whose ports fill in the arguments.
        takes_flavour = self.name == "oscillation_probability"
        if not takes_flavour and (source := arguments.pop("from", None)) is not None:
            if not isinstance(source, Ports | Mapping):
                raise InputError(f"{self.name}: 'from_' takes the results of another op")
            ports = [key for key in source.keys() if key in self.keys]  # noqa: SIM118
            arguments = {key: source[key] for key in ports} | arguments
        if isinstance(arguments.get("field"), Mapping):
            arguments["field"] = _field_of(arguments["field"])
        if self.name == "covariance":
            _find_parameters(arguments)
        if self.name == "hit_table":
            arguments |= {
                key: _in_halves(arguments[key]) for key in {"track", "event"} & arguments.keys()
            }
        if is_binned := self.name in ("poisson", "chi2"):
            _prepare_binned(self.name, arguments)
        if self.name == "histogram":  # A picture uses these again, and must not upload them again.
            arguments |= {
                key: _checked(key, arguments[key]) for key in ("in", "weights") if key in arguments
            }
        node = call_op(self.name, arguments)
        if is_binned or self.name == "histogram":
            node.arguments = arguments
        return results_of(node)

    def function(self) -> Callable[..., Any]:
        def function(*positional: Any, **named: Any) -> Any:
            return self.call(self.arguments(positional, named))

        function.__name__ = function.__qualname__ = self.name
        function.__module__, function.__doc__ = f"{__package__}.ops", self.docstring()
        function.__signature__ = self.signature()  # type: ignore[attr-defined]
        return function


def _checked(key: str, given: Any) -> Array:
    try:
        return asarray(given)
    except InputError as error:
        raise InputError(f"histogram: '{key}': {error}") from error


def _in_halves(given: Any) -> Any:
    """Splits identifiers into their upper and lower 32 bits, since a double cannot hold all 64."""
    if isinstance(given, Value) or hasattr(given, "__cuda_array_interface__"):
        return given
    numbers = np.asarray(given)
    if numbers.ndim != 1 or numbers.dtype.kind not in "iu":
        return given
    return np.stack(np.divmod(numbers.astype(np.int64), 1 << 32), axis=1).astype(np.float64)


def _field_of(settings: Mapping[str, Any]) -> Field:
    known = inspect.signature(Field).parameters
    for key in settings.keys() - known:
        raise InputError(_checks.unknown("a field has no setting", key, known))
    return Field(**settings)


def _find_parameters(arguments: dict[str, Any]) -> None:
    """Replaces each name in `parameters` by the prediction's parameter of that name."""
    prediction, given = arguments.get("in"), arguments.get("parameters")
    if not isinstance(prediction, Value) or isinstance(given, Parameter | None):
        return
    known = {node.name: Value(node, node.table.shape[1:]) for node in parameters_of([prediction])}
    listed = [given] if isinstance(given, str) else given
    arguments["parameters"] = [known.get(p, p) if isinstance(p, str) else p for p in listed]


def _prepare_binned(op: str, arguments: dict[str, Any]) -> None:
    """Converts the arrays of a poisson or a chi2, and uses what a histogram knows of its errors."""
    arrays = arguments.get("in")
    if not isinstance(arrays, list | tuple):
        return
    for data in arrays[1::2]:
        if is_counts_and_edges(data):
            variances, are_counts = None, not np.any(data[0] % 1)
        elif is_histogram(data):
            variances = data.variances()
            are_counts = variances is not None and np.allclose(variances, data.values())
        else:
            continue
        is_unset = not {"variance", "covariance"} & arguments.keys()
        if op == "chi2" and is_unset and variances is not None:
            arguments["variance"] = variances
        elif not are_counts and isinstance(arguments.get("variance", ""), str):
            _console.warn(
                [
                    f"{op}: the histogram holds sums of weights, but the errors will be those of "
                    "plain counts; use chi2 with the sums of the squared weights as its variance, "
                    "or knode.histogram with weights"
                ]
            )
    try:
        arguments["in"] = [asarray(each) for each in arrays]
        if not isinstance(arguments.get("variance"), str | None):
            arguments["variance"] = as_value(arguments["variance"])
    except InputError as error:
        raise InputError(f"{op}: {error}") from error


OPS = {entry[0]: Op(*entry) for entry in _core.ops()}
