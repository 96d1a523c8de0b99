"""Operators, functions and indexing do what NumPy's do."""

import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import knode as kn

RANDOM = np.random.default_rng(1)
A, B = RANDOM.uniform(0.1, 0.9, (3, 4)), RANDOM.uniform(0.1, 0.9, 4)
CUBE = RANDOM.normal(size=(3, 4, 5))
UNARY = (
    "abs negative sign floor ceil square sqrt exp expm1 log log1p log2 log10 sin cos tan arcsin "
    "arccos arctan sinh cosh tanh arcsinh arctanh logical_not isnan diff"
)
BINARY = (
    "add subtract multiply divide power arctan2 hypot minimum maximum less less_equal greater "
    "greater_equal equal not_equal logical_and logical_or matmul dot outer"
)


def same(lazy, expected):
    assert isinstance(lazy, kn.Array) and lazy.shape == np.shape(expected)
    found = kn.evaluate(lazy)
    assert isinstance(found, np.ndarray) and found.shape == lazy.shape
    assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("name", UNARY.split())
def test_functions_of_one_array(name):
    same(getattr(kn, name)(A), getattr(np, name)(A))
    same(getattr(np, name)(kn.asarray(A)), getattr(np, name)(A))


@pytest.mark.parametrize("name", BINARY.split())
def test_functions_of_two_arrays(name):
    same(getattr(kn, name)(A, B), getattr(np, name)(A, B))
    same(getattr(np, name)(A, kn.asarray(B)), getattr(np, name)(A, B))


@pytest.mark.parametrize("name", ["erf", "erfc", "lgamma"])
def test_special_functions(name):
    same(getattr(kn, name)(B), [getattr(math, name)(each) for each in B])


@pytest.mark.parametrize(
    "name",
    ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "gt", "ge", "eq", "ne"],
)
@pytest.mark.parametrize("other", [B, B.tolist(), 2, 0.5, np.float32(0.5), np.array(0.25)])
def test_operators_on_either_side(name, other):
    apply = getattr(operator, name)
    same(apply(kn.asarray(A), other), apply(A, other))
    same(apply(other, kn.asarray(A)), apply(other, A))


def test_logic_and_choice():
    x = kn.asarray(A)
    flags = (x > 0.3) & ~(x > 0.6) | (x < 0.2)
    expected = (A > 0.3) & ~(A > 0.6) | (A < 0.2)
    assert np.asarray(flags).dtype == bool
    assert_array_equal(flags, expected)
    same(kn.where(flags, x, -1), np.where(expected, A, -1))
    same(np.clip(x, 0.3, 0.6), np.clip(A, 0.3, 0.6))
    same(kn.where(x > 0.5, kn.log(x - 0.5), 0), np.log(np.where(A > 0.5, A - 0.5, 1)))


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "max", "min"])
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_reductions(name, axis):
    expected = getattr(CUBE, name)(axis)
    same(getattr(kn.asarray(CUBE), name)(axis), expected)
    same(getattr(kn, name)(CUBE, axis=axis), expected)
    same(getattr(np, name)(kn.asarray(CUBE), axis=axis), expected)


def test_rearranging():
    x = kn.asarray(CUBE)
    same(x.sum((0, 2), keepdims=True), CUBE.sum((0, 2), keepdims=True))
    same(x.reshape(-1, 6), CUBE.reshape(-1, 6))
    same(x.T, CUBE.T)
    same(x.transpose(1, 0, 2), CUBE.transpose(1, 0, 2))
    same(np.concatenate([x, CUBE], axis=1), np.concatenate([CUBE, CUBE], axis=1))
    same(kn.stack([x, 2 * x], axis=2), np.stack([CUBE, 2 * CUBE], axis=2))
    same(kn.asarray([x[0, 0, 0], 2]), [CUBE[0, 0, 0], 2])
    same(A.T @ kn.asarray(A) @ B, A.T @ A @ B)
    same(x.transpose(0, 2, 1) @ A.T, CUBE.transpose(0, 2, 1) @ A.T)


def random_index(random, extent):
    def end():
        return random.choice([None, *range(-extent - 2, extent + 3)])

    if random.random() < 0.3:
        return int(random.integers(-extent, extent))
    return slice(end(), end(), random.choice([None, 1, 2, 3, -1, -2]))


@pytest.mark.parametrize("seed", range(60))
def test_random_indexing(seed):
    random = np.random.default_rng(seed)
    key = [random_index(random, extent) for extent in CUBE.shape]
    if seed % 3 == 0:
        key[random.integers(3)] = ...
    if seed % 4 == 0:
        key.insert(random.integers(4), None)
    same(kn.asarray(CUBE)[tuple(key)], CUBE[tuple(key)])


@pytest.mark.parametrize(
    "key", [[2, 0, 2], (slice(None), np.array([[0, -1], [1, 1]])), np.array([True, False, True])]
)
def test_arrays_as_indices(key):
    same(kn.asarray(CUBE)[key], CUBE[key])


def test_parameters_keep_their_values():
    p, v = kn.Parameter("p", 2), kn.Parameter("v", [1, 2, 3, 4])
    y = p * v + B
    assert_allclose(kn.evaluate(y, {"p": 3}), 3 * np.arange(1, 5) + B)
    assert_allclose(kn.evaluate(y, {v: B, "v[1]": 0.0}), 3 * B - [0, 2 * B[1], 0, 0])
    same(y, 2 * np.arange(1, 5) + B)
    p.value = 5
    same(y, 5 * np.arange(1, 5) + B)
    with pytest.raises(kn.InputError, match="no parameter 'pq'"):
        kn.evaluate(y, {"pq": 1})


def test_gradient_against_its_closed_form():
    p, v = kn.Parameter("p", 0.3), kn.Parameter("v", B, fixed=[False, True, False, False])
    constant = kn.Parameter("constant", 2, fixed=True)
    value, gradient = kn.value_and_gradient((constant * kn.exp(p * A) * v).sum())
    assert value == pytest.approx((2 * np.exp(0.3 * A) * B).sum(), rel=1e-13)
    assert list(gradient) == ["p", "v"]
    assert gradient["p"] == pytest.approx((2 * A * np.exp(0.3 * A) * B).sum(), rel=1e-13)
    assert_allclose(gradient["v"], 2 * np.exp(0.3 * A).sum(0) * [1, 0, 1, 1], rtol=1e-13)


def test_a_long_chain_needs_no_recursion():
    p = kn.Parameter("p", 1)
    total = p
    for k in range(3000):
        total = total + k
    assert kn.value_and_gradient(total) == (1 + sum(range(3000)), {"p": 1})


def test_a_free_parameter_is_not_frozen_in_silence():
    p = kn.Parameter("p", 1)
    for freeze in math.exp, bool, np.cbrt:
        with pytest.raises(kn.InputError, match="freeze the free parameter 'p'"):
            freeze(2 * p)
    with pytest.warns(kn.ResultWarning, match="free parameter 'p'"):
        assert_allclose(np.cumsum(p * B), np.cumsum(B))


def test_errors_name_their_cause_and_place():
    assert issubclass(kn.InputError, ValueError)
    with pytest.raises(kn.InputError, match=r"\(3, 4\) and \(3,\) do not broadcast"):
        kn.asarray(A) + np.ones(3)
    with pytest.raises(kn.InputError, match="two different parameters are named 'p'"):
        kn.evaluate(kn.Parameter("p", 1) + kn.Parameter("p", 2))
    with pytest.raises(kn.InputError, match="'p'.*limit"):
        kn.Parameter("p", 3, max=2)
    with pytest.raises(kn.ComputeError, match=r"test_arrays\.py:\d+"):
        kn.evaluate(kn.log(kn.asarray(A) - 1))


def test_the_operators_of_conditions_refuse_bits():
    bits, flags = kn.asarray(np.array([1, 2, 6])), np.array([True, False, True])
    for wrong in (lambda: bits & 1, lambda: (bits > 1) | 2, lambda: ~bits, lambda: flags & bits):
        with pytest.raises(kn.InputError, match="do not work on bits"):
            wrong()
    assert kn.evaluate(flags & (bits // 2 % 2 == 1)).tolist() == [False, False, True]
    assert kn.evaluate(~kn.asarray(flags) | False).tolist() == [False, True, False]


@pytest.mark.parametrize(("n", "axis"), [(0, 0), (1, 0), (2, 1), (3, -1)])
def test_diff_takes_an_order_and_an_axis(n, axis):
    numbers = np.random.default_rng(1).normal(size=(3, 4, 5))
    found = kn.evaluate(np.diff(kn.asarray(numbers), n, axis=axis))
    np.testing.assert_allclose(found, np.diff(numbers, n, axis=axis))


def test_scipy_gets_a_warning_when_it_freezes_a_free_parameter():
    stats = pytest.importorskip("scipy.stats")
    with pytest.warns(kn.ResultWarning, match="scipy computes the array now.*'shift'"):
        stats.norm.pdf(kn.Parameter("shift", 1) + np.arange(3))
