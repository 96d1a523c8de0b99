"""NumPy's functions for lazy arrays. A call such as numpy.exp(x) is dispatched to them too."""

from collections.abc import Callable, Sequence
from functools import partial
from math import e, inf, nan, pi
from typing import Any

from . import _checks, _indexing, ops
from ._array import Array, ArrayLike, Axes, apply, asarray, join_conditions, stack
from ._inputs import as_number

# fmt: off
__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh",
    "arctan", "arctan2", "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "clip",
    "cos", "cosh", "diff", "divide", "dot", "equal", "erf", "erfc", "erfcx", "exp", "expm1",
    "floor", "gammaln", "greater", "greater_equal", "hypot", "isnan", "less", "less_equal",
    "lgamma", "log", "log10", "log1p", "log2", "logical_and", "logical_not", "logical_or",
    "matmul",
    "max", "maximum", "mean", "min", "minimum", "multiply", "negative", "not_equal", "outer",
    "pow", "power", "prod", "sign", "sin", "sinh", "sqrt", "square", "subtract", "sum", "tan",
    "tanh", "transpose", "where", "e", "inf", "nan", "pi",
]
# fmt: on


def _operand(given: ArrayLike) -> Any:
    return asarray(given) if isinstance(given, list | tuple) else given


def _register(function: Any, name: str, meaning: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = meaning
    Array._numpy_functions[name] = function


def _unary(name: str, meaning: str) -> Callable[[ArrayLike], Array]:
    def function(x: ArrayLike, /) -> Array:
        return apply(name, _operand(x))

    _register(function, name, f"{meaning} of each element.")
    return function


def _binary(name: str, meaning: str) -> Callable[[ArrayLike, ArrayLike], Array]:
    def function(a: ArrayLike, b: ArrayLike, /) -> Array:
        return apply(name, _operand(a), _operand(b))

    _register(function, name, f"{meaning}, element by element.")
    return function


negative = _unary("negative", "The negative")
absolute = abs = _unary("absolute", "The absolute value")
sign = _unary("sign", "The sign, -1, 0 or 1,")
floor = _unary("floor", "The floor")
sqrt = _unary("sqrt", "The square root")
exp = _unary("exp", "The exponential")
expm1 = _unary("expm1", "exp(x) - 1")
log = _unary("log", "The natural logarithm")
log1p = _unary("log1p", "log(1 + x)")
log2 = _unary("log2", "The logarithm to base 2")
log10 = _unary("log10", "The logarithm to base 10")
sin = _unary("sin", "The sine")
cos = _unary("cos", "The cosine")
tan = _unary("tan", "The tangent")
arcsin = asin = _unary("arcsin", "The inverse sine")
arccos = acos = _unary("arccos", "The inverse cosine")
arctan = atan = _unary("arctan", "The inverse tangent")
sinh = _unary("sinh", "The hyperbolic sine")
cosh = _unary("cosh", "The hyperbolic cosine")
tanh = _unary("tanh", "The hyperbolic tangent")
arcsinh = asinh = _unary("arcsinh", "The inverse hyperbolic sine")
arccosh = acosh = _unary("arccosh", "The inverse hyperbolic cosine")
arctanh = atanh = _unary("arctanh", "The inverse hyperbolic tangent")
erf = _unary("erf", "The error function")
erfc = _unary("erfc", "The complementary error function")
erfcx = _unary("erfcx", "exp(x ** 2) erfc(x)")
lgamma = gammaln = _unary("lgamma", "The logarithm of the gamma function")
logical_not = _unary("logical_not", "1 for 0, and 0 for any other value,")

add = _binary("add", "a + b")
subtract = _binary("subtract", "a - b")
multiply = _binary("multiply", "a * b")
divide = _binary("divide", "a / b")
power = pow = _binary("power", "a to the power of b")
arctan2 = atan2 = _binary("arctan2", "The angle of the point (b, a)")
hypot = _binary("hypot", "sqrt(a ** 2 + b ** 2) without an overflow")
minimum = _binary("minimum", "The smaller of a and b")
maximum = _binary("maximum", "The larger of a and b")
less = _binary("less", "1 where a < b and else 0")
less_equal = _binary("less_equal", "1 where a <= b and else 0")
greater = _binary("greater", "1 where a > b and else 0")
greater_equal = _binary("greater_equal", "1 where a >= b and else 0")
equal = _binary("equal", "1 where a == b and else 0")
not_equal = _binary("not_equal", "1 where a != b and else 0")
logical_and = _binary("logical_and", "1 where neither a nor b is 0, and else 0")
logical_or = _binary("logical_or", "1 where a or b is not 0, and else 0")


def where(condition: ArrayLike, then: ArrayLike, otherwise: ArrayLike, /) -> Array:
    """Returns `then` where the condition is not 0, and `otherwise` elsewhere.

    The branch that is not chosen may be invalid.
    """
    return apply("where", *map(_operand, (condition, then, otherwise)))


def square(x: ArrayLike, /) -> Array:
    """Returns the square of each element."""
    return power(x, 2)


def ceil(x: ArrayLike, /) -> Array:
    """Returns the ceiling of each element."""
    return -floor(negative(x))


def isnan(x: ArrayLike, /) -> Array:
    """Returns 1 for each element of an input that is NaN, and 0 for the others."""
    array = asarray(x)
    return not_equal(array, array)


def clip(x: ArrayLike, min: ArrayLike = None, max: ArrayLike = None) -> Array:
    """Returns the array with each element limited to the range from `min` to `max`."""
    array = asarray(x) if min is None else maximum(x, min)
    return array if max is None else minimum(array, max)


def sum(x: ArrayLike, /, *more: ArrayLike, axis: Axes = None, keepdims: bool = False) -> Array:
    """Returns the sum of one array along the axes, as in NumPy.

    Given several arrays or a list of arrays, this function is the op `sum`, which adds them element
    by element.
    """
    is_list = isinstance(x, list | tuple) and any(as_number(each) is None for each in x)
    if len(more) == 1 and isinstance(more[0], int | tuple | None) and axis is None:
        axis, more = more[0], ()
    if (is_list or more) and axis is None:
        return ops.sum(x, *more)
    return asarray([x, *more] if more else x).sum(axis, keepdims=keepdims)


def prod(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the product along the axes, by default all of them."""
    return asarray(x).prod(axis, keepdims=keepdims)


def mean(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the mean along the axes, by default all of them."""
    return asarray(x).mean(axis, keepdims=keepdims)


def max(x: ArrayLike, /, axis: int | None = None) -> Array:
    """Returns the largest element, or the largest along one axis. `maximum` compares two arrays."""
    return Array.max(asarray(x), axis)


def min(x: ArrayLike, /, axis: int | None = None) -> Array:
    """Returns the smallest element, or the smallest along one axis.

    `minimum` compares two arrays.
    """
    return Array.min(asarray(x), axis)


def matmul(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Returns the product of two matrices or vectors."""
    return asarray(a) @ asarray(b)


dot = matmul


def outer(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Returns the matrix of all products of an element of a with one of b."""
    return asarray(a).reshape(-1, 1) * asarray(b).ravel()


def diff(x: ArrayLike, /, n: int = 1, axis: int = -1) -> Array:
    """Returns the differences of neighbouring elements along an axis, taken n times."""
    array = asarray(x)
    before = (slice(None),) * _indexing.axes_of(axis, array.ndim)[0]
    for _ in range(_checks.integer("'n'", n, 0, array.shape[len(before)])):
        array = array[(*before, slice(1, None))] - array[(*before, slice(-1))]
    return array


def transpose(in_: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """Returns the array with its axes in the given order, by default the reverse one."""
    return asarray(in_).transpose(axes or ())


Array._numpy_functions |= {
    **{each.__name__: each for each in (where, square, ceil, isnan, clip, prod, mean, max, min)},
    **{each.__name__: each for each in (matmul, outer, diff, stack)},
    "sum": lambda x, axis=None, keepdims=False: asarray(x).sum(axis, keepdims=keepdims),
    "concatenate": lambda arrays, axis=0: ops.concatenate(arrays, axis=axis),
    "take": ops.take,
    "dot": dot,
    "fabs": absolute,
    "gammaln": lgamma,
    "bitwise_and": partial(join_conditions, "logical_and"),
    "bitwise_or": partial(join_conditions, "logical_or"),
    "invert": partial(join_conditions, "logical_not"),
    "positive": asarray,
    "floor_divide": lambda a, b: asarray(a) // b,
    "remainder": lambda a, b: asarray(a) % b,
    "transpose": transpose,
    "reshape": lambda x, shape: asarray(x).reshape(shape),
    "ravel": lambda x: asarray(x).ravel(),
    "shape": lambda x: x.shape,
    "ndim": lambda x: x.ndim,
    "size": lambda x: x.size,
}
