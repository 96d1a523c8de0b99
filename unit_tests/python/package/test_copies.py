"""What is used in place, what is copied, and what a change of the user's array does."""

import gc
import importlib
import os
import weakref

import numpy as np
import pytest
from common import ON_GPU
from numpy.testing import assert_allclose, assert_array_equal

import knode as kn

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
VALUES = np.random.default_rng(1).uniform(0, 1000, 200_000)


class Library:
    """Makes arrays where knode computes, and tells their addresses."""

    def __init__(self, name):
        self.name = name
        self.module = module = importlib.import_module(name.replace("jax", "jax.numpy"))
        if name == "jax":
            importlib.import_module("jax").config.update("jax_enable_x64", True)
        self.from_dlpack = module.from_dlpack

    def array(self, numbers):
        options = {"device": "cuda"} if self.name == "torch" else {}
        return self.module.asarray(numbers, copy=True, **options)

    def address(self, array):
        return {
            "numpy": lambda: array.ctypes.data,
            "cupy": lambda: array.data.ptr,
            "torch": lambda: array.data_ptr(),
            "jax": lambda: array.unsafe_buffer_pointer(),
        }[self.name]()

    def numbers(self, array):
        return np.array(array.tolist())


@pytest.fixture(params=["numpy", "cupy", "torch", "jax"])
def library(request):
    if request.param != "numpy" and not ON_GPU:
        pytest.skip("it needs a GPU")
    if request.param == "numpy" and ON_GPU:
        pytest.skip("on a GPU, NumPy's arrays are uploaded")
    pytest.importorskip(request.param)
    return Library(request.param)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4"])
def test_an_array_is_used_in_place(library, dtype):
    numbers = VALUES.astype(dtype)
    given = library.array(numbers)
    with kn.Activity() as activity:
        array = kn.asarray(given)
        best = np.asarray(kn.top_k(array, 5).values)
    assert library.address(library.from_dlpack(array)) == library.address(given)
    assert_array_equal(best, np.sort(numbers)[:-6:-1], strict=True)
    assert activity.uploaded + activity.downloaded < 10_000
    assert activity.allocated < 8 * numbers.size / 2


def test_a_fit_moves_no_events(library):
    x = kn.Observable("x", 0, 1000)
    model = kn.pdf.exponential(x, kn.Parameter("slope", 1e-4))
    events = library.array(VALUES)
    with kn.Activity() as activity:
        result = kn.fit(kn.unbinned_nll(model, {"x": events}))
    assert abs(result.values["slope"]) < 4 * result.errors["slope"]
    assert activity.uploaded + activity.downloaded < VALUES.nbytes / 10


def test_a_result_stays_on_the_device_and_outlives_its_graph(library):
    p = kn.Parameter("p", 2)
    lazy = p * kn.asarray(library.array(VALUES))
    with kn.Activity() as activity:
        result = library.from_dlpack(lazy)
    assert activity.downloaded < 1000
    assert_array_equal(kn.evaluate(lazy, {"p": 3}), 3 * VALUES)
    del lazy, p
    gc.collect()
    assert_array_equal(library.numbers(result), 2 * VALUES)


def test_other_layouts_and_types_are_converted(library):
    numbers = VALUES[:60].reshape(6, 10) / 10
    given = library.array(numbers)
    assert_array_equal(kn.asarray(given.T[::2]) + 0, numbers.T[::2])
    assert_array_equal(given * kn.Parameter("p", 2), 2 * numbers)
    assert_array_equal(kn.Parameter("p", 2) * given, 2 * numbers)
    for dtype in "?", "i1", "u1", "i2", "f2":
        narrow = numbers.astype(dtype)
        assert_array_equal(kn.asarray(library.array(narrow)) + 0, narrow)


def test_work_on_another_stream_is_waited_for(library):
    if library.name not in ("cupy", "torch"):
        pytest.skip("it needs a GPU library with streams")
    cuda, size = library.module.cuda, 20_000_000
    stream = cuda.Stream(non_blocking=True) if library.name == "cupy" else cuda.Stream()
    with stream if library.name == "cupy" else cuda.stream(stream):
        for _ in range(2):  # The second time, no kernel has to be compiled first.
            array = library.array(np.zeros(size))
            for _ in range(300):
                array += 1
            assert np.asarray(kn.top_k(array, 1, largest=False).values) == 300


def test_host_arrays_are_uploaded_once_if_at_all():
    p = kn.Parameter("p", 2)
    with kn.Activity() as first:
        cost = (p * kn.asarray(VALUES)).sum()
        kn.value_and_gradient(cost)
    with kn.Activity() as later:
        assert kn.value_and_gradient(cost, {"p": 3})[1]["p"] == pytest.approx(VALUES.sum())
    assert first.uploaded // VALUES.nbytes == int(ON_GPU)
    assert later.uploaded < 1000 and later.allocated == 0


@pytest.mark.parametrize("numbers", [VALUES, np.repeat(VALUES, 2)[::2]], ids=["plain", "strided"])
def test_an_array_that_is_passed_again_is_shared_unless_it_has_changed(numbers):
    p = kn.Parameter("p", 2)
    assert kn.graphviz((p * numbers + numbers) * numbers).count("<array") == 1
    numbers = numbers[:6].astype("i2")
    first, before = kn.asarray(numbers), numbers.copy()
    numbers[-1] += 1
    assert_array_equal(kn.asarray(numbers) - first, numbers - before)


def test_operators_keep_the_columns_that_a_formula_keeps():
    def allocated(terms):
        with kn.Activity() as activity:
            kn.value_and_gradient(kn.log(terms).sum())
        return activity.allocated // VALUES.nbytes

    p, x, y = kn.Parameter("p", 2), kn.asarray(VALUES), kn.asarray(VALUES + 1)
    text = kn.formula("p + sin(2 * x) * cos(3 * y)", p, x=x, y=y)
    assert allocated(p + kn.sin(2 * x) * kn.cos(3 * y)) == allocated(text) == 1
    with pytest.raises(kn.ComputeError, match=r"\(multiply\): element 0"):
        allocated(p + kn.sin(1e308 * x) * kn.cos(3 * y))


def test_large_integers_stay_exact_in_a_search_and_are_not_rounded_in_silence():
    numbers = 2**60 + np.random.default_rng(1).permutation(1000)
    assert_array_equal(kn.top_k(numbers, 2).values, [2**60 + 999, 2**60 + 998])
    with pytest.raises(kn.ComputeError, match="double"):
        kn.evaluate(kn.asarray(numbers) + 1)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_refresh_takes_in_a_change_and_a_copy_never_does(dtype):
    numbers = np.arange(1, 5).astype(dtype)
    followed, copied = kn.log(numbers).sum(), kn.log(kn.asarray(numbers, copy=True)).sum()
    assert_allclose([float(followed), float(copied)], np.log(24))
    numbers[0] = 5
    kn.refresh(followed, copied)
    assert_allclose([float(followed), float(copied)], np.log([120, 24]))


def test_the_users_array_lives_as_long_as_it_is_needed_and_no_longer():
    numbers = np.arange(1e5)
    alive = weakref.ref(numbers)
    cost = kn.Cost((kn.Parameter("p", 1) * numbers).sum())
    del numbers
    gc.collect()
    assert float(cost) == 1e5 * (1e5 - 1) / 2
    del cost
    assert alive() is None
