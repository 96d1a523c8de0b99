"""knode as a guest in the interpreter: signals, threads, lifetimes and global state."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import ON_GPU, line_fit, peak_events, peak_model, script
from numpy.testing import assert_array_equal
from support import run

import knode as kn

# Each of these would take minutes at least.
ENDLESS = """
import io, os, signal, sys, threading, time
x = np.random.default_rng(1).normal(size=500_000)
p = kn.Parameter("p", 0.1)
cost = kn.unbinned_nll(kn.pdf.gauss(kn.Observable("x", -9, 9), p, 1), x)
calls = {
    "toys": lambda: kn.toys(cost, 10**6, batch=2),
    "scan": lambda: kn.scan(cost, {"p": np.linspace(-1, 1, 10**7)}),
    "interval": lambda: kn.interval(cost, {"p": [0, 0.001]}, toys=10**6, batch=2),
    "array": lambda: kn.evaluate(kn.sin(p * x[:, None] * x).sum(1)),
}
"""


@pytest.mark.parametrize("call", ["toys", "scan", "interval", "array"])
def test_ctrl_c_stops_a_call_and_the_session_goes_on(call):
    code = f"""
before = float(cost)
threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    calls["{call}"]()
except KeyboardInterrupt:
    print("stopped", float(cost) == before, kn.fit(cost).converged)
"""
    if call == "array" and ON_GPU:
        pytest.skip("a GPU finishes the kernel that it has begun")
    assert "stopped True True" in script(ENDLESS + code)


def test_a_stopped_run_goes_on_from_its_checkpoint(tmp_path):
    class Stop(Exception):
        pass

    def stop_once_saved(*_):
        if file.exists():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise Stop

    file, cost = tmp_path / "toys.checkpoint", kn.unbinned_nll(peak_model(), peak_events())
    options = {"seed": 1, "batch": 1, "checkpoint": file, "checkpoint_every": 0}
    before = signal.signal(signal.SIGALRM, stop_once_saved)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        with pytest.raises(Stop):
            kn.toys(cost, 200, **options)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    with pytest.raises(kn.InputError, match="checkpoint"):
        kn.toys(kn.unbinned_nll(peak_model(), peak_events(2)), 200, **options)
    resumed = kn.toys(cost, 200, **options)
    assert_array_equal(resumed.values["mean"], kn.toys(cost, 200, seed=1).values["mean"])
    assert not file.exists()


def test_a_long_call_shows_progress_and_lets_other_threads_run():
    code = """
class Terminal(io.StringIO):
    def isatty(self): return True
sys.stderr = Terminal()
threading.Thread(target=calls["toys"], daemon=True).start()
while "toys" not in sys.stderr.getvalue():
    time.sleep(0.01)
print(sys.stderr.getvalue())
"""
    assert "1000000" in script(ENDLESS + code).replace(",", "")


def test_threads_get_the_results_of_one():
    shared = line_fit()[0]

    def work(k):
        own = kn.unbinned_nll(peak_model(), peak_events(k % 3))
        calls = [kn.value_and_gradient(shared, {"a": k + j / 7}) for j in range(50)]
        return kn.fit(own).minimum, kn.fit(shared, start={"a": k}).values, calls

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(18))) == list(map(work, range(18)))


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_deletion(seed):
    numbers = np.arange(100.0)
    p = kn.Parameter("p", 2)
    array = p * numbers
    best, cost = kn.top_k(array, 3), kn.chi2(array, 3 * numbers, variance=1)
    f, result = kn.Objective(cost), kn.fit(cost)
    computed, exported = best.indices.compute(), np.asarray(array)
    checks = [
        lambda x=numbers: x[5] == 5,
        lambda x=array: kn.evaluate(x)[5] == 10,
        lambda x=best: np.asarray(x.values)[0] == 198,
        lambda x=computed: np.asarray(x)[0] == 99,
        lambda x=exported: x[5] == 10,
        lambda x=cost: kn.evaluate(x, {"p": 3}) == 0,
        lambda x=f: x([3]) == 0,
        lambda x=result, y=p: x.derive(2 * y).value == pytest.approx(6),
    ]
    del numbers, p, array, best, cost, f, result, computed, exported
    np.random.default_rng(seed).shuffle(checks)
    while checks:
        dropper = threading.Thread(target=checks.pop)
        dropper.start()
        dropper.join()
        assert all(check() for check in checks)


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("cycle = [cost, kn.asarray(x).__dlpack__()]; cycle.append(cycle)", 0),
        ("import atexit; atexit.register(lambda: float(cost))", 0),
        (
            "threading.Thread(target=calls['toys'], daemon=True).start(); time.sleep(0.5)",
            0,
        ),
        ("raise SystemExit(3)", 3),
    ],
)
def test_the_interpreter_ends_in_silence(ending, status):
    assert script(ENDLESS + "float(cost)\n" + ending, status=status) == ""


def test_a_forked_process_gets_an_error_and_does_not_hang():
    code = """
    import os, warnings
    warnings.simplefilter("ignore")
    kn.evaluate(kn.exp(np.ones(10**6)))
    if os.fork() == 0:
        try:
            kn.evaluate(kn.exp(np.ones(10**6)))
        except kn.ComputeError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
    """
    assert "'spawn'" in script(code)


def test_no_wrong_argument_crashes(tmp_path):
    code = """
    import inspect, random, warnings
    warnings.simplefilter("ignore")
    random.seed(1)
    p, x = kn.Parameter("p", 1), kn.Observable("x", 0, 1)
    pool = [None, 0, 1, 2, 3, -1, 2**70, 1e300, 0.5, float("nan"), True, "", "p", "\\udc80", b"x",
            [], [[]], [1, 2], [[1, 2], [3, 4]], [[0, 0, 1]], {}, {"p": 1}, {1: 2}, object(), len,
            np.ones(3), np.ones((3, 3)), np.ones((0, 3)), np.arange(3), p, p * np.ones(3), x,
            (p - 1) ** 2, kn.pdf.flat(x), kn.chi2(p, 1, variance=1), kn.top_k([1, 2], 1),
            kn.Field([0, 1, 0]), kn.pack_bits([[1, 0]])]
    functions = [f for module in (kn, kn.ops, kn.pdf) for name, f in sorted(vars(module).items())
                 if callable(f) and name[0] != "_" and name != "configure"]
    refused = computed = 0
    for function in functions * 40:
        arguments = random.choices(pool, k=random.randint(1, 3))
        try:
            keys = list(inspect.signature(function).parameters)[len(arguments) :]
            named = {key: random.choice(pool) for key in keys if random.random() < 0.3}
            result = function(*arguments, **named)
            if isinstance(result, kn.Array | kn.Ports | kn.Cost):
                kn.evaluate(result)
                computed += 1
        except Exception:
            refused += 1
    print(refused > 1000, computed > 100, float(kn.exp(0)))
    """
    assert script(code, cwd=tmp_path).endswith("True True 1.0\n")


def test_importing_and_computing_change_no_global_state():
    pytest.importorskip("threadpoolctl")
    code = """
import ctypes, os, signal, sys, threadpoolctl
import numpy as np
openmp, libc = ctypes.CDLL("libgomp.so.1"), ctypes.CDLL(None)
openmp.omp_set_num_threads(7)
def state():
    pools = {each["filepath"]: each["num_threads"] for each in threadpoolctl.threadpool_info()}
    environment = ctypes.POINTER(ctypes.c_char_p).in_dll(libc, "environ")
    variables = list(iter((environment[k] for k in range(10**6)).__next__, None))
    tiny = float(np.float64(1e-320) * 2)
    return pools, (openmp.omp_get_max_threads(), os.sched_getaffinity(0), variables, tiny)
pools, others = state()
import knode as kn
assert not {"matplotlib", "h5py", "uproot", "scipy", "pandas"} & sys.modules.keys()
kn.configure(threads=2)
matrix = np.eye(300) * kn.Parameter("p", 2)
kn.value_and_gradient(kn.log_determinant(matrix @ matrix))
assert state()[1] == others, state()
assert pools.items() <= state()[0].items(), (pools, state()[0])
"""
    run(sys.executable, "-c", code)


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("name", ["torch", "jax.numpy"])
def test_it_works_beside_another_library(name, first):
    if not ON_GPU:
        pytest.skip("it needs a GPU")
    pytest.importorskip(name)
    own, other = "import knode as kn; float(kn.exp(0))", f"import {name} as xp; xp.ones(3).sum()"
    use = "a = xp.ones((300, 300)); print(float((a @ a).sum()), float((kn.asarray(a) @ a).sum()))"
    lines = [own, other, use] if first else [other, own, use]
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    assert (
        "27000000.0 27000000.0"
        in run(sys.executable, "-c", "\n".join(lines), env=environment).stdout
    )
