"""NumPy's indexing and rearranging, in terms of the ops slice, take and reshape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _checks
from ._calls import call_op, port_of
from ._errors import InputError
from ._nodes import Function, Value

#: These functions give 1 or 0, which NumPy receives as True or False.
CONDITIONS = {
    *("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"),
    *("logical_and", "logical_or", "logical_not"),
}


def is_condition(value: Value) -> bool:
    return isinstance(value._node, Function) and value._node.function in CONDITIONS


def apply(op: str, value: Value, **settings: Any) -> Value:
    return port_of(call_op(op, {"in": value, **settings}))


def reshape(value: Value, shape: Sequence[int]) -> Value:
    return value if tuple(shape) == value._shape else apply("reshape", value, shape=list(shape))


def axes_of(axis: Any, rank: int) -> list[int]:
    given = range(rank) if axis is None else axis if isinstance(axis, tuple | list) else [axis]
    return [_checks.integer("the axis", each, -rank, rank - 1) % rank for each in given]


def reduce(op: str, value: Value, axis: Any, keepdims: bool) -> Value:
    axes = axes_of(axis, len(value._shape))
    result = apply(op, value, axis=axes) if axes else value
    kept = [1 if k in axes else extent for k, extent in enumerate(value._shape)]
    return reshape(result, kept) if keepdims else result


def permute(value: Value, axes: Sequence[int]) -> Value:
    rank = len(value._shape)
    order = axes_of(list(axes), rank)
    if sorted(order) != list(range(rank)):
        raise InputError(f"transpose: {tuple(axes)} is no order of {rank} axes")
    if order == sorted(order):
        return value
    if order == sorted(order, reverse=True):
        return apply("transpose", value)
    positions = np.arange(math.prod(value._shape)).reshape(value._shape).transpose(order)
    return apply("take", value, indices=positions)


def _along(value: Value, axis: int, index: Any) -> Value:
    """Applies one index to one axis. An int leaves the axis in place, with the extent 1."""
    extent = value._shape[axis]
    if isinstance(index, int):
        if not -extent <= index < extent:
            raise IndexError(f"the index {index} is outside axis {axis}, whose extent is {extent}")
        index = slice(index % extent, index % extent + 1)
    if not isinstance(index, slice):
        return apply("take", value, indices=index, axis=axis)
    chosen = range(*index.indices(extent))
    if chosen == range(extent):
        return value
    if chosen.step < 0 or not chosen:
        return apply("take", value, indices=np.array(chosen, dtype=np.int64), axis=axis)
    return apply("slice", value, start=chosen.start, stop=chosen.stop, step=chosen.step, axis=axis)


def _plain(index: Any) -> Any:
    """Checks one index, and returns it in a standard form.

    That is an int, a slice, None, an ellipsis, a lazy array, or a NumPy array of ints or booleans.
    """
    if isinstance(index, Value) and is_condition(index):
        raise InputError(
            "a lazy array of flags cannot select elements, since the shape would not be known; "
            "use knode.where, or numpy.asarray(flags)"
        )
    if index is None or index is ... or isinstance(index, slice | Value):
        return index
    array = np.asarray(index)
    if (
        array.dtype.kind not in "biu"
        and array.size > 0
        or array.dtype.kind == "b"
        and array.ndim != 1
    ):
        raise IndexError(
            "an index must be a whole number, a slice, an array of whole numbers or a vector of "
            f"flags, not {_checks.described(index)}"
        )
    return int(array) if array.ndim == 0 else array


def get_item(value: Value, key: Any) -> Value:
    indices = [_plain(each) for each in (key if isinstance(key, tuple) else [key])]
    picks = [k for k, each in enumerate(indices) if isinstance(each, int | np.ndarray | Value)]
    arrays = sum(not isinstance(indices[k], int) for k in picks)
    if arrays > 1 or (arrays == 1 and picks[-1] - picks[0] >= len(picks)):
        raise InputError(
            "an array of indices cannot be combined with another one, or with a whole number that "
            "is not beside it; index in two steps, or use knode.take"
        )
    ellipses = [k for k, each in enumerate(indices) if each is ...] or [len(indices)]
    used = sum(each is not None and each is not ... for each in indices)
    if used > len(value._shape) or len(ellipses) > 1:
        raise IndexError(f"there are too many indices for an array of shape {value._shape}")
    indices[ellipses[0] : ellipses[0] + 1] = [slice(None)] * (len(value._shape) - used)

    axis, shape = 0, []
    for index in indices:
        if index is None:
            shape.append(1)
            continue
        if isinstance(index, np.ndarray) and index.dtype.kind == "b":
            if len(index) != value._shape[axis]:
                raise IndexError(f"there are {len(index)} flags for {value._shape[axis]} elements")
            index = np.flatnonzero(index)
        rank, value = len(value._shape), _along(value, axis, index)
        end = axis + 1 + len(value._shape) - rank
        shape += [] if isinstance(index, int) else value._shape[axis:end]
        axis = end
    return reshape(value, shape)
