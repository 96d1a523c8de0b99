"""CLs, upper limits, significances and impacts."""

from typing import Any

from . import _checks
from ._array import ArrayLike
from ._checks import Path
from ._cost import Problem
from ._errors import InputError
from ._inference import (
    Communicator,
    Statistic,
    ToyKind,
    _campaign,
    _minimizer_options,
    _statistic,
    _toy_options,
)
from ._lowering import Settings
from ._parameter import Name, parameter_name
from ._test_results import ClsResult, ImpactResult, LimitResult, PatchsetResult, SignificanceResult
from ._workspace import Patchset


def _test_options(poi: Name | None, statistic: str, null: float) -> dict[str, Any]:
    return {
        "poi": "" if poi is None else parameter_name(poi),
        "statistic": _statistic(statistic),
        "null": _checks.number("'null'", null),
    }


def _problem(cost: Patchset | Problem | ArrayLike, start: Settings) -> Problem | ArrayLike:
    if isinstance(cost, Patchset) and start is not None:
        raise InputError("a patchset takes no 'start'; give 'values' to knode.patchset instead")
    return cost._problem if isinstance(cost, Patchset) else cost


def cls(
    cost: Patchset | Problem | ArrayLike,
    at: float,
    *,
    poi: Name | None = None,
    statistic: Statistic = "qtilde",
    null: float = 0,
    toys: int = 0,
    seed: int = 0,
    kind: ToyKind = "natural",
    save_data: bool = False,
    start: Settings = None,
    tolerance: float = 1e-6,
    max_evaluations: int | None = None,
    kinks: bool = False,
    batch: int | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 10,
    comm: Communicator = None,
) -> ClsResult | Any:
    """Tests whether the parameter of interest can be as large as the number `at`.

    `poi` names the parameter of interest. By default it is the job's, or else the only free
    parameter without a constraint. `null` is its value without a signal. The `statistic` is
    "qtilde" or "q". The test uses the asymptotic formulas, unless `toys` gives a number of toys to
    draw under each hypothesis.

    The fits begin at `start`, a dict or the result of a fit. If a fit of the real data fails, a
    ComputeError says why. The other arguments are as for `scan` and `toys`.

    If `cost` is a Patchset, all of its signal points are tested, and the result is a
    PatchsetResult.
    """
    options = _minimizer_options(tolerance, max_evaluations, kinks) | _toy_options(toys, seed, kind)
    options |= _test_options(poi, statistic, null) | {"save_data": bool(save_data)}
    options["value"] = _checks.number("the tested value 'at'", at)
    run = batch, checkpoint, checkpoint_every, comm
    report = _campaign("cls", _problem(cost, start), start, options, *run)[0]
    return PatchsetResult(report) if isinstance(cost, Patchset) else ClsResult(report)


def limit(
    cost: Patchset | Problem | ArrayLike,
    *,
    poi: Name | None = None,
    level: float = 0.95,
    statistic: Statistic = "qtilde",
    null: float = 0,
    values: ArrayLike | None = None,
    points: int = 15,
    toys: int = 0,
    seed: int = 0,
    kind: ToyKind = "natural",
    start: Settings = None,
    tolerance: float = 1e-6,
    max_evaluations: int | None = None,
    kinks: bool = False,
    batch: int | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 10,
    comm: Communicator = None,
) -> LimitResult | Any:
    """Finds the observed and the expected upper limits, at which CLs falls to 1 - level.

    The result also has the curve of CLs. The curve is computed at the increasing `values`, or else
    at a number of `points` around the asymptotic limits. With `toys`, the limits are interpolated
    on that curve. The other arguments are as for `cls`.
    """
    tested = [] if values is None else _checks.doubles("'values'", values).tolist()
    if values is not None and not (
        isinstance(tested, list) and tested and type(tested[0]) is float
    ):
        raise InputError("'values' must be a vector of numbers that is not empty")
    options = _minimizer_options(tolerance, max_evaluations, kinks) | _toy_options(toys, seed, kind)
    options |= _test_options(poi, statistic, null) | {"level": _checks.number("'level'", level)}
    options |= {"values": tested, "points": _checks.integer("'points'", points)}
    run = batch, checkpoint, checkpoint_every, comm
    report = _campaign("limit", _problem(cost, start), start, options, *run)[0]
    return PatchsetResult(report) if isinstance(cost, Patchset) else LimitResult(report)


def significance(
    cost: Problem | ArrayLike,
    *,
    poi: Name | None = None,
    signal: float | None = None,
    statistic: Statistic = "q0",
    null: float = 0,
    starts: int = 100,
    toys: int = 0,
    seed: int = 0,
    kind: ToyKind = "natural",
    save_data: bool = False,
    start: Settings = None,
    tolerance: float = 1e-6,
    max_evaluations: int | None = None,
    kinks: bool = False,
    batch: int | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 10,
    comm: Communicator = None,
) -> SignificanceResult:
    """Finds by how many standard deviations the data rejects the null value of a parameter.

    The `statistic` is "q0" for an excess, or "t" for a deviation to either side. The expected
    significance is the median for experiments in which the parameter has the value `signal`. By
    default, that is the parameter's starting value.

    Some parameters, such as the position of a peak, have no effect without a signal. The fits then
    also look for the signal from several starting points within such a parameter's limits, and
    `starts` is the number of those points. The other arguments are as for `cls`.
    """
    options = _minimizer_options(tolerance, max_evaluations, kinks) | _toy_options(toys, seed, kind)
    options |= _test_options(poi, statistic, null) | {"save_data": bool(save_data)}
    options["signal"] = None if signal is None else _checks.number("'signal'", signal)
    options["starts"] = _checks.integer("'starts'", starts)
    run = batch, checkpoint, checkpoint_every, comm
    return SignificanceResult(_campaign("significance", cost, start, options, *run)[0])


def impacts(
    cost: Problem | ArrayLike,
    *,
    poi: Name | None = None,
    start: Settings = None,
    tolerance: float = 1e-6,
    max_evaluations: int | None = None,
    kinks: bool = False,
    batch: int | None = None,
    checkpoint: Path | None = None,
    checkpoint_every: float = 10,
    comm: Communicator = None,
) -> ImpactResult:
    """Finds each nuisance parameter's pull, and how far it moves the parameter of interest.

    Each nuisance parameter is held below and above its best value, while the others are fitted
    again. It is moved by its constraint's sigma for the prefit impact, and by its error for the
    postfit impact. The arguments are as for `cls`.
    """
    options = _minimizer_options(tolerance, max_evaluations, kinks) | _toy_options(0, 0, "natural")
    options |= _test_options(poi, "t", 0)
    run = batch, checkpoint, checkpoint_every, comm
    return ImpactResult(_campaign("impacts", cost, start, options, *run)[0])
