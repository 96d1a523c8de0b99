"""Lazy arrays, with NumPy's operators and methods."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar, overload

import numpy as np

from . import _checks, _console, _core, _indexing
from ._calls import call_function, call_op, port_of
from ._checks import Numbers
from ._errors import InputError
from ._inputs import CPU, CUDA, NotAnArray, as_value, is_complex
from ._lowering import Settings, read
from ._nodes import MAIN, Constant, DataNode, OpCall, Shape, Value, free_parameter_of, uses_sweights

if TYPE_CHECKING:
    from ._cost import Cost
    from ._model import Model

#: An Array, a number, a list of numbers, or an array of NumPy, CuPy, PyTorch or JAX.
ArrayLike = Any
Axes = int | Sequence[int] | None
_Self = TypeVar("_Self", bound="Array")


def wrap(value: Value) -> "Array":
    return value if isinstance(value, Array) else Array(value._node, value._shape, value._port)


def apply(name: str, *given: ArrayLike) -> "Array":
    """Applies an element-wise function. If an operand is complex, the result may be a Complex."""
    if any(map(is_complex, given)):
        return Array._call_complex(name, *given)
    return wrap(call_function(name, *given))


def _operator(name: str, reflected: bool = False) -> Callable[["Array", ArrayLike], "Array"]:
    def method(self: "Array", other: ArrayLike) -> "Array":
        try:
            if name.startswith("logical"):
                return join_conditions(name, self, other)
            return apply(name, *((other, self) if reflected else (self, other)))
        except NotAnArray:
            return NotImplemented  # type: ignore[no-any-return]

    return method


def join_conditions(name: str, *given: ArrayLike) -> "Array":
    """Applies &, | or ~ to conditions.

    NumPy applies these operators to the bits of whole numbers. To avoid a different result, data
    and numbers other than 0 and 1 are refused.
    """
    operands = [asarray(each) for each in given]
    for each in operands:
        is_data = isinstance(each._node, DataNode) and ((each != 0) * (each != 1)).sum()
        is_number = isinstance(each._node, Constant) and each._node.number not in (0, 1)
        if is_data or is_number:
            raise InputError(
                "&, | and ~ join conditions and do not work on bits; compare a number first, as in "
                "x != 0, and test the bit of value 4 as x // 4 % 2 == 1"
            )
    return wrap(call_function(name, *operands))


def _warn_if_frozen(value: Value, caller: str) -> None:
    if parameter := free_parameter_of(value):
        _console.warn(
            [
                f"{caller} computes the array now, so its result does not follow the free "
                f"parameter '{parameter}'; use knode.evaluate first if that is meant"
            ]
        )


def _refuse_if_frozen(value: Value, what: str) -> None:
    if name := free_parameter_of(value):
        raise InputError(
            f"{what} would freeze the free parameter '{name}' at its present value; use knode's "
            "functions, or knode.evaluate if that value is what you want"
        )


class Array(Value):
    """An array that is computed only when its numbers are asked for.

    Operators, methods and knode's functions make new arrays from it, with NumPy's broadcasting.
    `numpy.asarray(x)` and `knode.evaluate(x, values)` compute it, and the `from_dlpack` of CuPy,
    PyTorch or JAX takes the result without leaving the device. Make one with `knode.asarray`.
    """

    __slots__ = ()
    __pandas_priority__ = 5000  # so that `series * x` is an Array too
    #: The lazy version of each NumPy function, by its name. _functions.py fills this dict.
    _numpy_functions: ClassVar[dict[str, Callable[..., Any]]] = {}
    #: Applies an element-wise function to complex operands. _complex.py sets it.
    _call_complex: ClassVar[Callable[..., "Array"]]

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    def named(self: _Self, name: str) -> _Self:
        """Gives the node a name for messages, and returns the same array."""
        if self._node.inputs or isinstance(self._node, DataNode | OpCall):
            self._node.name, self._node.program = _checks.text("a name", name), None
        return self

    def compute(self, values: Settings = None) -> "Array":
        """Computes the array now. The result stays on the device, and depends on no parameter."""
        return Array(DataNode(read(self, values, to_host=False)), self._shape)

    if TYPE_CHECKING:  # A Cost or a Model on the right does the operation, and gives its own type.

        @overload
        def __add__(self, other: Cost) -> Cost: ...  # type: ignore[overload-overlap]
        @overload
        def __add__(self, other: object) -> "Array": ...
        def __add__(self, other: object) -> Any: ...
        @overload
        def __mul__(self, other: Model) -> Model: ...  # type: ignore[overload-overlap]
        @overload
        def __mul__(self, other: object) -> "Array": ...
        def __mul__(self, other: object) -> Any: ...

    else:
        __add__, __mul__ = _operator("add"), _operator("multiply")
    __radd__, __rmul__ = _operator("add", True), _operator("multiply", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __and__, __rand__ = _operator("logical_and"), _operator("logical_and", True)
    __or__, __ror__ = _operator("logical_or"), _operator("logical_or", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __hash__ = Value.__hash__

    def __neg__(self) -> "Array":
        return wrap(call_function("negative", self))

    def __pos__(self) -> "Array":
        return self

    def __abs__(self) -> "Array":
        return wrap(call_function("absolute", self))

    def __invert__(self) -> "Array":
        return join_conditions("logical_not", self)

    def __floordiv__(self, other: ArrayLike) -> "Array":
        return wrap(call_function("floor", self / other))

    def __rfloordiv__(self, other: ArrayLike) -> "Array":
        return asarray(other) // self

    def __mod__(self, other: ArrayLike) -> "Array":
        divisor = asarray(other)
        return self - self // divisor * divisor

    def __rmod__(self, other: ArrayLike) -> "Array":
        return asarray(other) % self

    def __xor__(self, other: ArrayLike) -> NoReturn:
        raise InputError("write a power as x ** 2 in Python; for an exclusive or of flags, use !=")

    __rxor__ = __xor__

    def __matmul__(self, other: ArrayLike) -> "Array":
        right = asarray(other)
        if self.ndim > 2 >= right.ndim:
            rows = self.reshape(math.prod(self._shape[:-1]), self._shape[-1])
            return (rows @ right).reshape(self._shape[:-1] + right.shape[1:])
        return wrap(port_of(call_op("matrix_product", {"in": [self, right]})))

    def __rmatmul__(self, other: ArrayLike) -> "Array":
        return wrap(as_value(other)) @ self

    def __getitem__(self, key: Any) -> "Array":
        return wrap(_indexing.get_item(self, key))

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a scalar has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[k] for k in range(len(self)))

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        """Returns the sum along the axes, by default all of them."""
        return wrap(_indexing.reduce("sum_axis", self, axis, keepdims))

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        """Returns the product along the axes, by default all of them."""
        return wrap(_indexing.reduce("product_axis", self, axis, keepdims))

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> "Array":
        """Returns the mean along the axes, by default all of them."""
        count = math.prod(self._shape[k] for k in _indexing.axes_of(axis, self.ndim))
        return self.sum(axis, keepdims=keepdims) / count

    def max(self, axis: int | None = None) -> "Array":
        """Returns the largest element, or the largest along one axis. A NaN is ignored."""
        return self._extreme(axis, largest=True)

    def min(self, axis: int | None = None) -> "Array":
        """Returns the smallest element, or the smallest along one axis. A NaN is ignored."""
        return self._extreme(axis, largest=False)

    def _extreme(self, axis: int | None, largest: bool) -> "Array":
        last = _indexing.axes_of(axis, self.ndim)
        order = [k for k in range(self.ndim) if k not in last] + last
        rows = self.ravel() if axis is None else self.transpose(order)
        node = call_op("kth_value", {"in": rows, "k": 1, "largest": largest})
        return wrap(port_of(node, "values"))

    def reshape(self, *shape: int | Sequence[int]) -> "Array":
        """Returns the same elements under another shape, in which one extent may be -1."""
        extents: Any = shape[0] if len(shape) == 1 and isinstance(shape[0], Sequence) else shape
        return wrap(_indexing.reshape(self, [_checks.integer("an extent", n) for n in extents]))

    def ravel(self) -> "Array":
        """Returns the elements as a vector."""
        return self.reshape(self.size)

    flatten = ravel

    def squeeze(self) -> "Array":
        """Returns the array without its axes of extent 1."""
        return self.reshape([extent for extent in self._shape if extent != 1])

    def transpose(self, *axes: int | Sequence[int]) -> "Array":
        """Returns the array with its axes in the given order, by default the reverse one."""
        order: Any = axes[0] if len(axes) == 1 and isinstance(axes[0], Sequence) else axes
        return wrap(_indexing.permute(self, order or range(self.ndim)[::-1]))

    @property
    def T(self) -> "Array":
        """The array with its axes in reverse order."""
        return self.transpose()

    def __getattr__(self, port: str) -> "Array":
        """Returns another port of the array's op, such as the `matrix` of an energy_resolution."""
        node = None if port.startswith("_") else self._node
        if isinstance(node, OpCall) and self._port == MAIN and port in node.shapes:
            return wrap(port_of(node, port))
        advice = "; numpy.asarray computes it" if hasattr(np.ndarray, port) else ""
        raise AttributeError(f"a knode array has no attribute '{port}'{advice}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Numbers:
        if isinstance(self._node, DataNode) and self.__dlpack_device__()[0] == CPU:
            array = np.asarray(self._node.data.export())
            array.flags.writeable = False
        elif copy is False:
            raise ValueError("this array must be computed, so it cannot be given without a copy")
        else:
            if (package := _console.calling_package()) in ("matplotlib", "scipy"):
                _warn_if_frozen(self, package)
            array, copy = evaluate_array(self, None), None
        return np.array(array, dtype=dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CUDA, _core.device()[0]) if _core.on_gpu else (CPU, 0)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        """Exports the array. It is complete when this returns, so any stream may use it."""
        if options.get("dl_device") == (CPU, 0) and _core.on_gpu:
            if copy is False:
                raise BufferError("the array is on the GPU, so the host can only have a copy")
            return np.asarray(self).__dlpack__(max_version=options.get("max_version"))
        node = self._node
        data = node.data if isinstance(node, DataNode) and not copy else read(self, to_host=False)
        return data.export().__dlpack__(**options)

    def __float__(self) -> float:
        _refuse_if_frozen(self, "turning it into a Python number")
        return float(np.asarray(self))

    def __int__(self) -> int:
        _refuse_if_frozen(self, "turning it into a Python number")
        return int(np.asarray(self))

    def __bool__(self) -> bool:
        _refuse_if_frozen(self, "an 'if', 'and', 'or' or 'not' of it")
        return bool(np.asarray(self))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        function = self._numpy_functions.get(ufunc.__name__)
        if function and method == "__call__" and not options:
            try:
                return function(*inputs)
            except NotAnArray:
                return NotImplemented
        if any(isinstance(each, Array) for each in options.get("out", ())):
            raise InputError("a knode array cannot be written to")
        for each in inputs:
            if isinstance(each, Array):
                _refuse_if_frozen(each, f"this use of '{ufunc.__name__}'")
        return getattr(ufunc, method)(*_computed(inputs), **options)

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
    ) -> Any:
        name = function.__name__
        if function.__module__ == "numpy" and name in self._numpy_functions:
            return self._numpy_functions[name](*args, **kwargs)
        if name not in ("allclose", "isclose", "array_equal"):
            _warn_if_frozen(self, f"numpy's '{name}'")
        return function(*_computed(args), **{key: _computed(item) for key, item in kwargs.items()})

    def __copy__(self: _Self) -> _Self:
        return self

    def __deepcopy__(self: _Self, memo: Any) -> _Self:
        return self

    def __reduce__(self) -> Any:
        raise TypeError("a lazy array cannot be pickled; build it in the process that needs it")

    def __repr__(self) -> str:
        name = f" '{self._node.name}'" if self._node.name else ""
        return f"<knode.Array{name} of shape {self._shape}, made at {self._node.place}>"


def _computed(given: Any) -> Any:
    if type(given) in (list, tuple):
        return type(given)(map(_computed, given))
    return np.asarray(given) if isinstance(given, Array) else given


def evaluate_array(value: Value, values: Settings) -> Numbers:
    if values is None and uses_sweights(value) and free_parameter_of(value):
        _console.warn(
            [
                "these sWeights are computed at the parameters' starting values; for those of the "
                "best fit, write knode.evaluate(cost.sweights, result)"
            ]
        )
    array: Numbers = read(value, values)
    return array.astype(bool) if _indexing.is_condition(value) else array


class Ports:
    """The results of an op that has several, such as the `values` and `indices` of top_k.

    Each result is both an attribute and an item. Iteration gives the results in order, so they can
    be unpacked.
    """

    _not_an_array_message = (
        "this op has several results: choose one of those that its keys() lists, "
        "or pass them all as 'from_' to an op that takes it"
    )

    def __init__(self, names: Sequence[str], make: Callable[[str], Array]) -> None:
        self._names, self._make = list(names), make

    def keys(self) -> list[str]:
        return list(self._names)

    def __getitem__(self, port: str) -> Array:
        if port not in self._names:
            raise KeyError(_checks.unknown("there is no port", port, self._names))
        return self._make(port)

    def __getattr__(self, port: str) -> Array:
        if port.startswith("_") or port not in self._names:
            known = [] if port.startswith("_") else self._names
            raise AttributeError(_checks.unknown("there is no port", port, known))
        return self._make(port)

    def __iter__(self) -> Iterator[Array]:
        return map(self._make, self._names)

    def __dir__(self) -> list[str]:
        return ["keys", *self._names]

    def __repr__(self) -> str:
        return f"<knode.Ports: {', '.join(self._names)}>"


def asarray(array: ArrayLike, *, copy: bool = False) -> Array:
    """Makes a lazy array from numbers, from another library's array or from a histogram.

    A contiguous array of 32-bit or 64-bit numbers on knode's device is used in place. Any other
    array is converted or uploaded once, during this call.

    knode keeps what it has computed from an array, so call `knode.refresh` after changing the
    array. Until then, results may mix old and new numbers. With `copy=True`, knode takes a copy
    that later changes never reach.
    """
    if isinstance(array, list | tuple) and _holds_values(array):
        return stack([asarray(item) for item in array])
    return wrap(as_value(array, bool(copy)))


def _holds_values(items: Any) -> bool:
    return any(
        isinstance(item, Value) or (isinstance(item, list | tuple) and _holds_values(item))
        for item in items
    )


def stack(arrays: Sequence[ArrayLike], axis: int = 0) -> Array:
    """Joins arrays of one shape along a new axis."""
    parts = [asarray(array) for array in arrays]
    if not parts:
        raise InputError("stack: there is no array to stack")
    (k,) = _indexing.axes_of(axis, parts[0].ndim + 1)
    widened = [part.reshape(*part.shape[:k], 1, *part.shape[k:]) for part in parts]
    return wrap(port_of(call_op("concatenate", {"in": widened, "axis": k})))
