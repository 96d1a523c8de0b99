"""The ops whose functions are written out, because they need more than the registry's keys.

These ops look names up by themselves.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from . import _checks, _core
from ._array import Array, ArrayLike, Ports, asarray, wrap
from ._calls import call_op, port_of
from ._complex import as_complex
from ._cost import Cost
from ._errors import InputError
from ._inputs import as_value, column, column_names
from ._lowering import Lowering, Program, Settings
from ._model import Model, Observable, model_settings, observable_settings
from ._nodes import DataNode, Value, free_parameter_of, observables_of, parameters_of, uses_sweights
from ._workspace import histfactory

__all__ = ["fit_fractions", "formula", "generate", "histfactory", "unbinned_nll"]

#: A dict of arrays, a DataFrame, an array of records, what uproot returns, or generated events.
Table = Any
Ranges = Mapping[Any, Any] | Sequence[Mapping[Any, Any]]


def _names_in(text: str, given: Mapping[str, Any], table: Table = None) -> dict[str, Value]:
    known = list(dict.fromkeys([*given, *(column_names(table) or [])]))
    names: dict[str, Value] = {}
    try:
        used = _core.formula_names(text, known)
    except InputError as error:
        raise InputError(f"in '{text}': {error}") from None
    for name in used:
        if name in ("True", "False") and name not in known:
            raise InputError(f"in '{text}': write 1 for True, and 0 for False")
        if name not in known:
            raise InputError(_checks.unknown(f"in '{text}': nothing is named", name, known))
        names[name] = asarray(given[name]) if name in given else column(table, name)
    return names


def formula(text: str | None = None, /, *parameters: Array, **arrays: ArrayLike) -> Array:
    """Returns an element-wise expression in the syntax of jobs, as in formula("a * x^2", a=2, x=x).

    The text can use the keyword arguments, and the names of any parameters that follow the text.
    """
    text = _checks.text("the formula", arrays.pop("formula", None) if text is None else text)
    named = {as_value(each)._node.name: each for each in parameters} | arrays
    return wrap(port_of(call_op("formula", {"formula": text}, _names_in(text, named))))


def _per_event(given: Any, table: Table, columns: Mapping[str, Value]) -> Any:
    """Returns the array for a cut or for weights.

    A text names a column, or is a formula of them.
    """
    if isinstance(given, Value) and uses_sweights(given) and free_parameter_of(given):
        raise InputError(
            "unbinned_nll: sWeights must be computed first, at the best fit; write "
            "knode.evaluate(cost.sweights, result)"
        )
    if not isinstance(given, str):
        return given
    if given in (column_names(table) or []):
        return columns[given] if given in columns else column(table, given)
    return port_of(call_op("formula", {"formula": given}, _names_in(given, columns, table)))


def _is_conditional(written: Any) -> bool:
    return isinstance(written, Mapping) and bool(written.get("conditional"))


def _integration(
    settings: Mapping[str, Any], sample: Table, weights: str | ArrayLike, fineness: float | None
) -> dict[str, Any]:
    """Returns the settings `sample` and `fineness` for a model's observables."""
    if sample is None and weights is None:
        return {"fineness": fineness}
    known = column_names(sample) or []
    wanted = [name for name, each in settings["observables"].items() if not _is_conditional(each)]
    if not (columns := {name: column(sample, name) for name in wanted if name in known}):
        raise InputError(f"the sample needs a column for at least one of the observables {wanted}")
    weighted = {} if weights is None else {"weights": _per_event(weights, sample, columns)}
    return {"fineness": fineness, "sample": columns | weighted}


def _projections(given: Any) -> Any:
    """Returns the setting with each Observable replaced by its name."""
    if isinstance(given, Mapping):
        return {key: _projections(item) for key, item in given.items()}
    if isinstance(given, list | tuple):
        return [_projections(item) for item in given]
    return given.name if isinstance(given, Observable) else _listed(given)


def fit_fractions(
    amplitudes: Mapping[str, Any],
    *,
    sample: Table = None,
    sample_weights: str | ArrayLike = None,
    region: ArrayLike = None,
    fineness: float | None = None,
) -> dict[str, Array]:
    """Returns the share of each complex amplitude in their coherent sum, by its name.

    The share is the integral of the amplitude's squared magnitude, divided by the same integral for
    the sum. The integrals run over a `sample` of the phase space, or else over the observables'
    ranges. The integrand is multiplied by `region`, which is 1 or 0. For a ThreeBody, the default
    region is its phase space.

    Give the result to `fit` as `derived`, to get the fractions with their errors.
    """
    if not isinstance(amplitudes, Mapping):
        raise InputError("fit_fractions: it takes a dict of names and amplitudes")
    parts = {name: [(z := as_complex(each)).real, z.imag] for name, each in amplitudes.items()}
    used = [part for pair in parts.values() for part in pair]
    if region is None and sample is None:
        region = next((o._region for o in observables_of(used) if o._region is not None), None)
    used.insert(0, asarray(1 if region is None else region))
    settings = {"amplitudes": parts, "observables": observable_settings(used), "region": region}
    node = call_op(
        "fit_fractions", settings | _integration(settings, sample, sample_weights, fineness)
    )
    return {name: wrap(port_of(node, name)) for name in parts}


def unbinned_nll(
    model: Model | None = None,
    data: Table = None,
    *,
    where: str | ArrayLike = None,
    weights: str | ArrayLike = None,
    ranges: Ranges | None = None,
    extended: bool | None = None,
    drop_nan: bool | None = None,
    bins: int | Mapping[Any, int] | None = None,
    observables: Sequence[Observable] | Mapping[str, Any] | None = None,
    species: Sequence[Mapping[str, Any]] | None = None,
    from_: Table = None,
    projections: Mapping[str, Mapping[str, Any]] | None = None,
    sample: Table = None,
    sample_weights: str | ArrayLike = None,
    fineness: float | None = None,
    define: Mapping[str, str] | None = None,
) -> Cost:
    """Returns the cost of events under a model of knode.pdf, on the scale of -2 ln L.

    `data` has a column for each observable. It is a dict, a DataFrame, what uproot returns, or the
    result of `generate`. For a single observable it may be one array. `where` is a cut, and
    `weights` has the weights of the events. Each of the two is an array, or a text such as "pt >
    25" that uses the columns. `drop_nan` leaves out events with a NaN.

    `ranges` fits only in sub-ranges, as in {"mass": [(60, 80), (100, 120)]}. By default the fit is
    `extended` if every species has a yield, unless the yields are fractions that always add up to
    1. `observables` adds further observables, in which all species are flat.

    `bins` is the number of bins in pictures. `projections` asks for further pictures by name, as in
    {"top": {"of": [x, y], "bins": 30, "slice": {z: (0, 1)}}}.

    `sample` is a table of simulated events, with optional `sample_weights`. The PDFs are then
    normalised on the sample, in the observables that it has columns for. `fineness` multiplies the
    number of points of numerical integrals in each direction.

    In place of the model, `observables`, `species` and `define` may be given as a job writes them.
    The cost has the ports `sweights`, `integral_error`, `inside`, `outside`, `dropped` and, with a
    cut, `rejected`.
    """
    table = from_ if data is None else data
    if table is None:
        raise InputError("unbinned_nll: it needs the data, as its second argument")
    settings = model_settings(model, observables, species, extended)
    settings |= _integration(settings, sample, sample_weights, fineness) | {"define": define}
    settings["projections"] = _projections(projections)
    wanted = list(settings["observables"])
    if column_names(table) is None and len(wanted) == 1:
        table = {wanted[0]: table}
    columns = {name: column(table, name) for name in wanted}
    settings |= {"ranges": _listed(ranges), "drop_nan": drop_nan, "bins": bins}
    settings["where"] = _per_event(where, table, columns)
    settings["weights"] = _per_event(weights, table, columns)
    return Cost._of([(port_of(call_op("unbinned_nll", settings, columns)), 1.0)])


def _listed(setting: Any) -> Any:
    """Returns the setting with lists in place of NumPy's arrays."""
    if isinstance(setting, Mapping):
        return {key: _listed(item) for key, item in setting.items()}
    if isinstance(setting, list | tuple):
        return [_listed(item) for item in setting]
    return setting.tolist() if hasattr(setting, "tolist") else setting


def generate(
    model: Model | None = None,
    events: int | None = None,
    *,
    seed: int,
    at: Settings = None,
    extended: bool | None = None,
    observables: Sequence[Observable] | Mapping[str, Any] | None = None,
    species: Sequence[Mapping[str, Any]] | None = None,
    given: Table = None,
    sample: Table = None,
    sample_weights: str | ArrayLike = None,
    fineness: float | None = None,
    define: Mapping[str, str] | None = None,
) -> Ports:
    """Draws exactly `events` events from a model immediately, and keeps them on the device.

    The result has a port for each observable. Its port `species` has the index of each event's
    species in the model's sum. The parameters have their own values, or the values of `at`, a dict
    or the result of a fit. Independent samples need different seeds.

    `given` is a table with the conditional observables. Event i takes row i of the table, and the
    rows are used again if there are more events than rows. The other arguments are those of
    `unbinned_nll`.
    """
    settings = model_settings(model, observables, species, extended)
    settings |= _integration(settings, sample, sample_weights, fineness) | {"define": define}
    wanted = [name for name, each in settings["observables"].items() if _is_conditional(each)]
    if wanted and given is None:
        raise InputError(
            f"generate: 'given' must be a table with the conditional observables {wanted}"
        )
    names = {name: column(given, name) for name in wanted}
    node = call_op("generate", settings | {"events": events, "seed": seed}, names)
    # The op freezes the parameters as the graph has them, so they get their values before it.
    lowering = Lowering()
    lowering.add(parameters_of(node.inputs))
    before = Program(lowering.native)
    for name, value in zip(before.names, before.point(at), strict=True):
        lowering.native.set(name, value)
    lowering.add([node])
    program = Program(lowering.native)
    drawn = {
        port: Array(DataNode(data := program.read(number, None, False)), tuple(data.shape))
        for port, number in lowering.ports_of(node).items()
    }
    return Ports(list(drawn), drawn.__getitem__)
