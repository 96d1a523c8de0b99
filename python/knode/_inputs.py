"""Brings other libraries' arrays, columns and histograms to the device."""

import os
from collections.abc import Mapping
from numbers import Real
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from . import _core
from ._checks import Numbers, described, name_of, unknown
from ._errors import InputError
from ._nodes import Constant, DataNode, Value

# DLPack's kinds of device.
CPU, CUDA, CUDA_MANAGED = 1, 2, 13
NATIVE_TYPES = [np.dtype(code) for code in ("f8", "f4", "i8", "i4", "u8", "u4")]
#: The node of each user's array, by the array's id. A node keeps its array alive, so no other array
#: can have that id.
_nodes_by_id: WeakValueDictionary[int, DataNode] = WeakValueDictionary()


class NotAnArray(InputError):
    """An argument is not an array. After this error, an operator lets its other operand try."""


def is_histogram(given: Any) -> bool:
    """Returns whether the object follows the UHI protocol of hist, boost-histogram and uproot."""
    kind = type(given)
    return callable(getattr(kind, "values", None)) and hasattr(kind, "variances")


def is_counts_and_edges(given: Any) -> bool:
    """Returns whether the object is the pair that numpy.histogram returns."""
    is_pair = type(given) is tuple and [type(each) for each in given] == [np.ndarray] * 2
    return is_pair and given[0].ndim == 1 and given[1].shape == (len(given[0]) + 1,)


def edges_of(axis: Any) -> Numbers | None:
    """Returns the edges of a UHI axis, or None if its bins are categories."""
    if axis.traits.discrete:
        return None
    bins = [axis[k] for k in range(len(axis))]
    return np.array([low for low, _ in bins] + [bins[-1][1]], dtype=np.float64)


def _widened(array: Any) -> Any:
    """Returns the array in single precision, which holds every narrower type exactly."""
    if "complex" in str(array.dtype):
        raise InputError("knode takes real numbers, not complex ones")
    return array.float() if hasattr(array, "float") else array.astype("float32")


def _to_numpy(given: Any) -> Numbers:
    if hasattr(given, "__dlpack_device__") and not isinstance(given, np.ndarray):
        options = {} if given.__dlpack_device__()[0] == CPU else {"device": "cpu"}
        if str(getattr(given, "dtype", "")).endswith("bfloat16"):  # NumPy has no such type.
            given = _widened(given)
        return np.from_dlpack(given, **options)  # type: ignore[arg-type]
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        raise InputError("the array has masked elements; use its compressed() or filled()")
    try:
        array = np.asarray(given)
        if array.dtype.kind == "O" and array.ndim > 0:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"expected numbers in rows of equal length, but {described(given)} has something "
            "else, such as a list for each event, a text or a missing value"
        ) from error
    return array


def _from_host(given: Any, copy: bool) -> _core.Data:
    array = _to_numpy(given)
    if array.dtype.kind == "c":
        raise InputError("knode takes real numbers, not complex ones")
    if array.dtype.kind not in "biuf":
        found = described(given) if array.ndim == 0 else f"an array of type {array.dtype}"
        raise NotAnArray(f"expected numbers but found {found}")
    dtype = array.dtype.newbyteorder("=")
    if dtype not in NATIVE_TYPES:
        is_narrow_float = dtype.kind == "f" and dtype.itemsize < 4
        dtype = np.dtype("f4" if is_narrow_float else "f8" if dtype.kind == "f" else "i4")
    data = _core.import_array(np.require(array, dtype, ["C", "A"]), copy)
    assert data is not None
    return data


def _from_device(given: Any, copy: bool) -> _core.Data:
    """Imports an array that is on the GPU.

    The array's library makes knode's stream wait for its own work, as DLPack prescribes.
    """
    device, stream = _core.device()
    if (own := given.__dlpack_device__()[1]) != device:
        raise InputError(
            f"the array is on GPU {own}, but knode computes on GPU {device}; move it, or call "
            f"knode.configure(device={own}) before knode first computes"
        )
    legacy_default_stream = 1

    def attempt(array: Any, copy: bool) -> _core.Data | None:
        return _core.import_array(array.__dlpack__(stream=stream or legacy_default_stream), copy)

    if (data := attempt(given, copy)) is not None:
        return data
    if not str(given.dtype).endswith(tuple(map(str, NATIVE_TYPES))):
        given = _widened(given)
    data = attempt(given.contiguous() if hasattr(given, "contiguous") else given.copy(), False)
    if data is None:
        raise InputError(f"an array of type {given.dtype} on the GPU cannot be made contiguous")
    return data


def _load(given: Any, copy: bool) -> _core.Data:
    if is_histogram(given):
        given = given.values()
    elif hasattr(type(given), "traits"):  # The axis of a histogram stands for its edges.
        given = edges_of(given)
    elif type(given).__module__.startswith("uproot.") and hasattr(given, "array"):
        given = given.array()
    if getattr(given, "requires_grad", False) is True:
        given = given.detach()
    try:
        kind = given.__dlpack_device__()[0] if hasattr(given, "__dlpack_device__") else CPU
        on_device = _core.on_gpu and kind in (CUDA, CUDA_MANAGED)
        return _from_device(given, copy) if on_device else _from_host(given, copy)
    except BufferError as error:
        raise InputError(f"the array cannot be shared through DLPack: {error}") from error


def as_number(given: Any) -> float | None:
    is_number = isinstance(given, Real | np.bool_) or (
        isinstance(given, np.ndarray) and given.ndim == 0 and given.dtype.kind in "biuf"
    )
    return float(given) if is_number else None


def is_complex(given: Any) -> bool:
    """Returns whether the object is a complex number, a complex NumPy array or a Complex."""
    if isinstance(given, np.ndarray | np.generic):
        return given.dtype.kind == "c"
    return isinstance(given, complex) or hasattr(type(given), "_part")


def as_value(given: Any, copy: bool = False) -> Value:
    if isinstance(given, Value):
        return given
    if (number := as_number(given)) is not None:
        return Value(Constant(number), ())
    if refusal := getattr(type(given), "_not_an_array_message", None):
        raise NotAnArray(refusal)
    if is_counts_and_edges(given):
        node = _new_node(given[0], copy)
        node.edges = given[1].astype(np.float64)
    else:
        node = _new_node(given, copy) if copy or is_histogram(given) else _shared_node(given)
    return Value(node, tuple(node.data.shape))


def _new_node(given: Any, copy: bool = False) -> DataNode:
    node = DataNode(_load(given, copy), None if copy else lambda: _load(given, False))
    if is_histogram(given) and len(given.axes) == 1:
        node.edges, node.label = edges_of(given.axes[0]), str(getattr(given.axes[0], "label", ""))
        if (variances := given.variances()) is None or not np.allclose(variances, given.values()):
            node.is_weighted, node.variances = True, variances
    return node


def _shared_node(given: Any) -> DataNode:
    """Returns the array's node. An array that is passed again, unchanged, gets the same node.

    A model then reads that array once, and computes a repeated term such as sin(x) once.
    """
    node, earlier = _new_node(given), _nodes_by_id.get(id(given))
    if earlier is not None and earlier.data.is_identical_to(node.data):
        return earlier
    _nodes_by_id[id(given)] = node
    return node


def _refuse_file(table: Any) -> None:
    """Refuses a file's name, and a ROOT file in place of one of its trees."""
    if isinstance(table, str | os.PathLike):
        raise InputError(
            f"'{table}' is a name, not a table; read the file first, as with pandas.read_csv or "
            'uproot.open("file.root:tree")'
        )
    if hasattr(type(table), "classnames"):
        trees = table.keys(cycle=False, filter_classname=["TTree", "TNtuple*", "*RNTuple"])
        example = f", as in file[{trees[0]!r}]" if trees else ""
        raise InputError(f"a ROOT file or folder is not a table; give one of its trees{example}")


def column_names(table: Any) -> list[str] | None:
    """Returns the names of a table's columns, or None if the object is not a table.

    A table is a dict, a DataFrame, an array of records, a tree or the like. A file is refused.
    """
    _refuse_file(table)
    if isinstance(table, Mapping):
        return [name_of(key) for key in table.keys()]  # noqa: SIM118
    names = getattr(getattr(table, "dtype", None), "names", None)
    for attribute in "column_names", "columns", "fields":
        if names is None and hasattr(type(table), attribute):
            names = getattr(table, attribute)
    if hasattr(type(table), "keys") and not hasattr(table, "dtype") and not hasattr(table, "array"):
        names = table.keys()
    return None if names is None or len(names) == 0 else [str(name) for name in names]


def column(table: Any, name: str) -> Value:
    names = column_names(table) or []
    if name not in names:
        raise InputError(unknown("the data have no column", name, names))
    key = list(table.keys())[names.index(name)] if isinstance(table, Mapping) else name
    try:
        given = table[key]
        if isinstance(given, Value):
            return given
        # A change to a table may replace the column's array.
        node = DataNode(_load(given, False), lambda: _load(table[key], False))
    except InputError as error:
        raise InputError(f"the column '{name}': {error}") from error
    return Value(node, tuple(node.data.shape))
