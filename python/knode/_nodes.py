"""The lazy expressions behind the arrays. They belong to no graph until they are lowered."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _console, _core
from ._checks import Numbers
from ._errors import InputError

if TYPE_CHECKING:
    from ._lowering import Lowering, Program
    from ._model import Observable

Shape = tuple[int, ...]
MAIN = ""  # the port of a node's main result


class Value:
    """One result of a node."""

    __slots__ = ("__weakref__", "_node", "_port", "_shape")

    def __init__(self, node: "Node", shape: Shape, port: str = MAIN) -> None:
        self._node, self._shape, self._port = node, shape, port


class Node:
    """A step of an expression. Nodes are numbered as they are made, so inputs come first."""

    _serials = itertools.count()
    #: Whether a placeholder of the same shape can stand in for it while an op is checked.
    allows_placeholder = True

    def __init__(self, inputs: Iterable[Value] = ()) -> None:
        self.inputs = tuple(inputs)
        self.serial = next(Node._serials)
        self.name = ""
        self.place = _console.place()
        self.program: Program | None = None
        #: The programs that have one of this node's ports as their cost, by the port.
        self.objectives: dict[str, Program] = {}
        #: Whether a parameter or an observable is among its ancestors.
        self.has_parameters: bool = any(value._node.has_parameters for value in self.inputs)
        self.has_observables: bool = any(value._node.has_observables for value in self.inputs)

    def lower(self, lowering: "Lowering") -> dict[str, int]:
        """Adds the node to a graph, and returns the number of each port."""
        raise NotImplementedError

    def signature(self) -> object:
        """Returns what decides the node's results, apart from its inputs."""
        return None


class Source(Node):
    """A node whose contents can change after it was made."""

    allows_placeholder = False
    #: Counts the changes of all sources, so that a program can quickly tell that there were none.
    changes = 0
    version = 0

    def changed(self) -> None:
        self.version += 1
        Source.changes += 1


class Constant(Node):
    allows_placeholder = False

    def __init__(self, number: float) -> None:
        super().__init__()
        self.number = number

    def lower(self, lowering: "Lowering") -> dict[str, int]:
        return {MAIN: lowering.native.add_constant(self.number)}

    def signature(self) -> object:
        return self.number


class DataNode(Source):
    """An array on the device. `load` reads the user's array again, and is None for a copy."""

    #: A histogram also has its edges, the title of its axis and, if it has weights, its variances.
    edges: Numbers | None = None
    label = ""
    is_weighted = False
    variances: Numbers | None = None

    def __init__(self, data: _core.Data, load: Callable[[], _core.Data] | None = None) -> None:
        super().__init__()
        self.data, self.load = data, load

    def reload(self) -> None:
        if self.load is None:
            return
        data = self.load()
        if data.shape != self.data.shape:
            raise InputError(
                f"{self.place}: the array has changed its shape from {tuple(self.data.shape)} to "
                f"{tuple(data.shape)}; build the model again"
            )
        self.data = data
        self.changed()

    def lower(self, lowering: "Lowering") -> dict[str, int]:
        return {MAIN: lowering.native.add_data(self.data)}


class ParameterNode(Source):
    #: The name of every parameter that has been made. This set tells a spelling mistake from a
    #: parameter that an expression merely does not use.
    known_names: set[str] = set()  # noqa: RUF012
    #: The parameters whose constraints are correlated with this one's, and their matrix.
    group: tuple[Sequence["ParameterNode"], Numbers] | None = None

    def __init__(self, name: str, table: Numbers, blind: tuple[str, float] | None) -> None:
        """The rows of the table are the values, minima, maxima, fixed flags, sigmas and centres."""
        super().__init__()
        self.name, self.table, self.blind = name, table, blind
        self.has_parameters = True
        self.known_names.add(name)

    def declare(self, native: _core.Program) -> int:
        return native.add_parameter(self.name, self.table.shape[1:], self.table, self.blind)

    def lower(self, lowering: "Lowering") -> dict[str, int]:
        return {MAIN: lowering.declare(self)}


class ObservableNode(Node):
    def __init__(self, name: str, observable: "Observable") -> None:
        super().__init__()
        self.name, self.observable, self.has_observables = name, observable, True

    def lower(self, lowering: "Lowering") -> dict[str, int]:
        if self.name in lowering.observed:
            return {MAIN: lowering.native.add_constant(lowering.observed[self.name])}
        return {MAIN: lowering.native.add_symbol(self.name)}

    def signature(self) -> object:
        return self.name


class Function(Node):
    """An element-wise function, by NumPy's name, of values and numbers."""

    def __init__(self, function: str, operands: Sequence[Value | float]) -> None:
        super().__init__(each for each in operands if isinstance(each, Value))
        self.function, self.operands = function, operands

    def lower(self, lowering: "Lowering") -> dict[str, int]:
        operands = [lowering[each] if isinstance(each, Value) else each for each in self.operands]
        return {MAIN: lowering.native.add_function(self.function, operands)}

    def signature(self) -> object:
        return self.function, [None if isinstance(each, Value) else each for each in self.operands]


class NativeObject:
    """A magnetic field or a workspace, as the ops see it. Its repr must identify its contents."""

    _native: _core.Field | _core.HistFactoryModel
    #: The files that it was read from, which no result may replace.
    _files: tuple[Path, ...] = ()


class OpCall(Node):
    """A call of an op of the registry. Its settings refer to the values and objects in `names`."""

    #: The factor that turns a statistic into -2 ln L. It is 0 for any other node.
    scale = 0.0
    shapes: dict[str, Shape | None]  # None for a port that is made only on request
    #: The arguments as the user gave them. They are kept only for ops whose pictures need them.
    arguments: dict[str, Any]

    def __init__(
        self, op: str, settings: dict[str, Any], names: dict[str, Value | NativeObject]
    ) -> None:
        super().__init__(each for each in names.values() if isinstance(each, Value))
        self.op, self.settings, self.names = op, settings, names
        self.has_observables &= "observables" not in settings  # A model integrates them out.
        self.arguments = {}

    def build(self, lowering: "Lowering") -> tuple[dict[str, int | None], float]:
        names = {
            name: lowering[each] if isinstance(each, Value) else each._native
            for name, each in self.names.items()
        }
        number, main, ports, scale = lowering.native.add_op(self.op, self.settings, names)
        lowering.calls[self.serial] = number
        return ports if main is None else {MAIN: main, **ports}, scale

    def lower(self, lowering: "Lowering") -> dict[str, int]:
        ports, _ = self.build(lowering)
        return {port: number for port, number in ports.items() if number is not None}

    def signature(self) -> object:
        def plain(setting: Any) -> Any:
            if isinstance(setting, dict):
                return {key: plain(item) for key, item in setting.items()}
            if isinstance(setting, list):
                return [plain(item) for item in setting]
            return setting[0] if isinstance(setting, tuple) else setting

        objects = [repr(each) for each in self.names.values() if isinstance(each, NativeObject)]
        return self.op, plain(self.settings), objects


class OptionalPort(Node):
    """A port that takes much memory, and so is a node of its own. `sibling` is any other port."""

    def __init__(self, sibling: Value, port: str) -> None:
        super().__init__([sibling])
        self.port = port

    def lower(self, lowering: "Lowering") -> dict[str, int]:
        owner = lowering.calls[self.inputs[0]._node.serial]
        return {MAIN: lowering.native.add_optional_port(owner, self.port)}

    def signature(self) -> object:
        return self.port


def ancestors(nodes: Iterable[Node], enters: Callable[[Node], bool] = lambda _: True) -> list[Node]:
    """Returns the nodes and their ancestors, inputs first.

    The search skips each node for which `enters` is false, and does not visit that node's inputs.
    """
    found: dict[int, Node] = {}
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if node.serial not in found and enters(node):
            found[node.serial] = node
            waiting += [value._node for value in node.inputs]
    return [found[serial] for serial in sorted(found)]


def parameters_of(values: Iterable[Value]) -> list[ParameterNode]:
    nodes = ancestors((value._node for value in values), lambda node: node.has_parameters)
    return [node for node in nodes if isinstance(node, ParameterNode)]


def observables_of(values: Iterable[Value]) -> list["Observable"]:
    nodes = ancestors((value._node for value in values), lambda node: node.has_observables)
    return [node.observable for node in nodes if isinstance(node, ObservableNode)]


def uses_sweights(value: Value) -> bool:
    nodes = ancestors([value._node], lambda node: node.has_parameters)
    return any(isinstance(node, OptionalPort) and node.port == "sweights" for node in nodes)


def free_parameter_of(value: Value) -> str | None:
    """Returns the name of a free parameter that the value depends on, if there is one."""
    return next((node.name for node in parameters_of([value]) if not node.table[3].all()), None)
