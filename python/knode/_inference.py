"""Fits, scans, toys and intervals."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args

import numpy as np

from . import _checks, _console, _core
from ._array import ArrayLike, asarray
from ._checks import Numbers, Path
from ._cost import Problem, as_problem
from ._errors import InputError
from ._lowering import Program, Settings
from ._nodes import Value
from ._parameter import Name, parameter_name, parameter_names
from ._results import FitResult, IntervalResult, Report, ScanResult, ToyResult
from ._spectra import as_vectors

_T = TypeVar("_T")
#: A communicator of mpi4py.
Communicator = Any
#: The choices of these two types are in the order of their C++ enumerations.
ToyKind = Literal["natural", "asimov", "poisson", "gaussian", "covariance"]
Statistic = Literal["t", "q", "qtilde", "q0"]


def _choice(what: str, given: Any, choices: tuple[str, ...]) -> int:
    if not isinstance(given, str) or given not in choices:
        raise InputError(_checks.unknown(f"unknown {what}", given, choices))
    return choices.index(given)


def _statistic(given: Any) -> int:
    return _choice("test statistic", given, get_args(Statistic))


def _minimizer_options(
    tolerance: float, max_evaluations: int | None, kinks: bool
) -> dict[str, Any]:
    limit = max_evaluations
    return {
        "tolerance": _checks.number("'tolerance'", tolerance),
        "max_evaluations": 0 if limit is None else _checks.integer("'max_evaluations'", limit, 1),
        "kinks": bool(kinks),
    }


def _on_all_ranks(comm: Communicator, work: Callable[[], _T]) -> _T:
    if comm is not None and not (hasattr(comm, "py2f") and hasattr(comm, "Get_size") and comm):
        raise InputError(f"'comm' must be a communicator of mpi4py, not {_checks.described(comm)}")
    return work() if comm is None or comm.Get_size() == 1 else _core.together(comm.py2f(), work)


def _report(
    problem: Problem, program: Program, comm: Communicator, found: tuple[Any, str, list[str]]
) -> Report:
    """Makes a Report from `found`, which holds the datasets, the table and the warnings."""
    is_first = comm is None or comm.Get_rank() == 0
    return Report(*found, list(program.blind), problem._text, problem._files, is_first)


def _start(program: Program, start: Settings) -> Numbers:
    point = program.start(start)
    for k in np.flatnonzero(point != program.defaults):
        if k not in program.free:
            raise InputError(
                f"'start' cannot move the fixed parameter '{program.names[k]}'; assign to its "
                "'value' instead"
            )
    return point


def _named_arrays(what: str, given: Mapping[str, ArrayLike] | None) -> dict[str, Value]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"'{what}' must be a dict of names and arrays")
    return {_checks.text("a name", name): asarray(array) for name, array in (given or {}).items()}


def fit(
    cost: Problem | ArrayLike,
    *,
    minos: bool | Name | Iterable[Name] = False,
    errors: bool = True,
    start: Settings | Path = None,
    starts: int = 1,
    seed: int = 0,
    derived: Mapping[str, ArrayLike] | None = None,
    outputs: Mapping[str, ArrayLike] | None = None,
    tolerance: float = 1e-6,
    max_evaluations: int | None = None,
    kinks: bool = False,
    minimizer: Literal["builtin", "minuit2"] = "builtin",
    refresh: int = 0,
    comm: Communicator = None,
) -> FitResult:
    """Minimises a cost, a scalar array on the scale of -2 ln L, or a job.

    `minos` names the parameters that get profile errors, or is True for all. With `errors=False`, a
    large fit takes far less time and memory. The expressions in `derived` are reported with their
    errors, and the arrays in `outputs` are computed at the best fit. The result keeps both.

    `start` is a dict of starting values, an earlier result, or the file that a result was saved to.
    If `starts` is more than 1, the further starting points are drawn at random with this `seed`,
    and the best fit is kept.

    The fit ends when its estimated distance to the minimum is below `tolerance`. Set `kinks` for a
    cost with many small kinks. `refresh` is the number of times that frozen covariances are
    computed again at the best fit. With `comm`, all ranks of that communicator make the same call
    and share the events of unbinned likelihoods.

    An invalid start raises a ComputeError. A fit that does not converge gives a ResultWarning, and
    its result says so.
    """
    problem = as_problem(cost)
    extras = _named_arrays("outputs", outputs), _named_arrays("derived", derived)
    options = _minimizer_options(tolerance, max_evaluations, kinks)
    options["minuit2"] = _choice("minimizer", minimizer, ("builtin", "minuit2")) == 1
    options["refresh"] = _checks.integer("'refresh'", refresh, 0, 100)
    options["errors"] = bool(errors)
    options["starts"] = _checks.integer("'starts'", starts, 1)
    options["seed"] = _checks.integer("'seed'", seed, 0, 2**64 - 1)
    options["start_file"] = start if isinstance(start, str | os.PathLike) else None
    names = [] if isinstance(minos, bool | None) else parameter_names(minos)

    def work() -> FitResult:
        is_usual = comm is None and not any(extras)
        program = problem._current() if is_usual else problem._build(comm is not None, *extras)
        point = _start(program, None if isinstance(start, str | os.PathLike) else start)
        options["minos"] = program.free_names if minos is True else names
        datasets, table, warnings, failure, notes, best = program.native.fit(point, options)
        as_vectors(datasets)
        table = "".join(f"Note: {note}\n" for note in notes) + table
        report = _report(problem, program, comm, (datasets | program.extras, table, warnings))
        report.rank_count = 1 if comm is None else comm.Get_size()
        return FitResult(report, failure, program, point, best)

    result = _on_all_ranks(comm, work)
    _console.warn(filter(None, [*result.warnings, result.failure]))
    return result


def _grid(grid: Mapping[Any, ArrayLike]) -> list[tuple[str, Numbers]]:
    if not isinstance(grid, Mapping):
        raise InputError('the grid must be a dict such as {"mean": numpy.linspace(90, 92, 21)}')
    axes = [
        (parameter_name(key), _checks.doubles("an axis of the grid", axis))
        for key, axis in grid.items()
    ]
    for name, values in axes:
        if values.ndim != 1:
            raise InputError(f"the grid of '{name}' must be a vector, not of shape {values.shape}")
    return axes


def _toy_options(count: int, seed: int, kind: str, errors: bool = True) -> dict[str, Any]:
    return {
        "count": _checks.integer("the number of toys", count),
        "seed": _checks.integer("'seed'", seed, 0, 2**64 - 1),
        "kind": _choice("kind of toys", kind, get_args(ToyKind)),
        "errors": bool(errors),
    }


def _campaign(
    name: str,
    cost: Problem | ArrayLike,
    at: Settings,
    options: dict[str, Any],
    batch: int | None,
    checkpoint: Path | None,
    checkpoint_every: float,
    comm: Communicator,
) -> tuple[Report, Program, Numbers]:
    problem = as_problem(cost)
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise InputError(f"'checkpoint' must be a path, not {_checks.described(checkpoint)}")
    settings = options | {"grid": [(key, axis.tolist()) for key, axis in options.get("grid", [])]}
    options = options | {
        "batch": 0 if batch is None else _checks.integer("'batch'", batch, 1),
        "checkpoint": checkpoint,
        "checkpoint_every": _checks.number("'checkpoint_every'", checkpoint_every),
        "fingerprint": "" if checkpoint is None else f"{name} {settings} {problem._fingerprint()}",
    }

    def work() -> tuple[Report, Program, Numbers]:
        program = problem._current()
        point = program.start(at)
        found = getattr(program.native, name)(point, options)
        return _report(problem, program, comm, found), program, point

    done = _on_all_ranks(comm, work)
    _console.warn(done[0].warnings)
    return done


def scan(
    cost: Problem | ArrayLike,
    grid: Mapping[Any, ArrayLike],
    *,
    profile: bool = False,
    at: Settings = None,
    tolerance: float = 1e-6,
    max_evaluations: int | None = None,
    kinks: bool = False,
    batch: int | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 10,
    comm: Communicator = None,
) -> ScanResult:
    """Computes a cost on a grid, such as {"mean": numpy.linspace(90, 92, 21)}.

    With `profile`, the cost is minimised over the other free parameters at each point. Otherwise
    those parameters keep their values, or have the values of `at`, a dict or the result of a fit.

    `batch` limits the number of points that are computed at a time. A run that was stopped
    continues from its `checkpoint`. That file is saved at most every `checkpoint_every` seconds,
    and is removed at the end. With `comm`, all ranks of that communicator make the same call, share
    the work and get the result.
    """
    options = _minimizer_options(tolerance, max_evaluations, kinks) | _toy_options(1, 0, "natural")
    options |= {"grid": _grid(grid), "profile": bool(profile)}
    return ScanResult(
        *_campaign("scan", cost, at, options, batch, checkpoint, checkpoint_every, comm)
    )


def toys(
    cost: Problem | ArrayLike,
    count: int = 1000,
    *,
    seed: int = 0,
    at: Settings = None,
    kind: ToyKind = "natural",
    errors: bool = True,
    fit_at: Settings = None,
    fit_fixed: Name | Iterable[Name] = (),
    fit_free: Name | Iterable[Name] = (),
    save_data: bool = False,
    tolerance: float = 1e-6,
    max_evaluations: int | None = None,
    kinks: bool = False,
    batch: int | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 10,
    comm: Communicator = None,
) -> ToyResult:
    """Draws `count` pseudo-experiments and fits each of them, all on the device.

    The toys are drawn at the parameters' own values, or at the values of `at`, a dict or the result
    of a fit. `kind` says how binned data is drawn. With `errors=False` the fits are faster, and
    there are no pulls. With `save_data` the result keeps the data of each toy.

    The fits can use another hypothesis than the truth. `fit_at` gives them the values of fixed
    parameters and the starting values of free ones. `fit_fixed` and `fit_free` name parameters that
    are fixed or free in the fits only. None of these arguments changes a toy's data, so the
    `minimum` of two runs can be subtracted toy by toy. The other arguments are as for `scan`.
    """
    options = _minimizer_options(tolerance, max_evaluations, kinks) | _toy_options(
        count, seed, kind, errors
    )
    problem = as_problem(cost)
    values = {} if fit_at is None else problem._current().given(fit_at)
    hypothesis = {
        "fit_at": values,
        "fit_fixed": parameter_names(fit_fixed),
        "fit_free": parameter_names(fit_free),
    }
    options |= {key: each for key, each in hypothesis.items() if each}
    options |= {"save_data": True} if save_data else {}
    run = batch, checkpoint, checkpoint_every, comm
    return ToyResult(*_campaign("toys", problem, at, options, *run), values)


def interval(
    cost: Problem | ArrayLike,
    grid: Mapping[Any, ArrayLike],
    *,
    level: float = 0.9,
    toys: int = 1000,
    seed: int = 0,
    at: Settings = None,
    kind: ToyKind = "natural",
    starts: int | None = None,
    statistic: Statistic = "t",
    tolerance: float = 1e-6,
    max_evaluations: int | None = None,
    kinks: bool = False,
    batch: int | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 10,
    comm: Communicator = None,
) -> IntervalResult:
    """Finds a Feldman-Cousins interval or region of this confidence level, on a grid.

    `toys` is the number of toys that are drawn at each point, and each toy is fitted twice. The fit
    of the real data starts from `at`. A toy's free fit also tries `starts` points of the grid, in
    search of a better starting point. By default it does so only if the real data have several
    minima.

    If the grid has one axis, the `statistic` "q" or "qtilde" gives an upper limit, and "q0" gives a
    lower limit. The other arguments are as for `scan` and `toys`.
    """
    options = _minimizer_options(tolerance, max_evaluations, kinks) | _toy_options(toys, seed, kind)
    options |= {"grid": _grid(grid), "level": _checks.number("'level'", level)}
    options["starts"] = None if starts is None else _checks.integer("'starts'", starts, 0)
    options |= {"statistic": index} if (index := _statistic(statistic)) else {}
    report, _, _ = _campaign(
        "interval", cost, at, options, batch, checkpoint, checkpoint_every, comm
    )
    return IntervalResult(report)
