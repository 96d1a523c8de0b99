"""What a fit keeps of a poisson or a chi2, so that its data can be drawn beside the model."""

import math
from typing import Any, cast

import numpy as np

from . import _core
from ._calls import call_function, call_op, port_of
from ._checks import Numbers
from ._inputs import as_value
from ._lowering import Lowering, read
from ._nodes import DataNode, OpCall, Value, ancestors

MOST_BINS = 10**5


def _edges(data: Value) -> Numbers | None:
    node = data._node
    if isinstance(node, OpCall) and node.op == "histogram":
        return np.array(read(as_value(node.arguments["edges"])), dtype=np.float64)
    return node.edges if isinstance(node, DataNode) else None


def _is_weighted(data: Value) -> bool:
    return any(
        node.is_weighted
        if isinstance(node, DataNode)
        else isinstance(node, OpCall) and node.op == "histogram" and "weights" in node.settings
        for node in ancestors([data._node])
    )


def _squared_weights(data: Value) -> Value | None:
    """Returns each bin's sum of squared weights, if the data is itself a weighted histogram."""
    node = data._node
    if isinstance(node, OpCall) and node.op == "histogram" and "weights" in node.arguments:
        squares = call_function("power", node.arguments["weights"], 2)
        return port_of(call_op("histogram", node.arguments | {"weights": squares}))
    is_known = isinstance(node, DataNode) and node.variances is not None
    return as_value(cast(DataNode, node).variances) if is_known else None


def attach_spectra(lowering: Lowering, name: str, node: OpCall) -> dict[str, Any]:
    """Makes the fit compute the group /binned/NAME, and returns the datasets that are known."""
    known: dict[str, Any] = {}
    arrays = node.arguments.get("in", [])
    for k, (model, data) in enumerate(zip(arrays[::2], arrays[1::2], strict=True)):
        bins = math.prod(data._shape)
        if not 1 < bins <= MOST_BINS or bins not in data._shape:
            continue
        pair = name if len(arrays) == 2 else f"{name}.{k}"
        variance, is_correlated = node.arguments.get("variance"), "covariance" in node.settings
        variance = variance if isinstance(variance, Value) else _squared_weights(data)
        computed = {"model": model, "data": data}
        if isinstance(variance, Value) and not is_correlated:
            lowering.add([variance._node])
            computed["variance"] = variance
        for key, value in computed.items():
            lowering.native.attach_value("binned", pair, key, lowering[value])
        group = f"/binned/{_core.path_part(pair)}"
        counts = not (is_correlated or isinstance(variance, Value) or _is_weighted(data))
        known[f"{group}/counts"] = np.array(int(counts))
        if (edges := _edges(data)) is not None and edges.shape == (bins + 1,):
            known[f"{group}/edges"] = edges
        if isinstance(data._node, DataNode) and data._node.label:
            known[f"{group}/label"] = [data._node.label]
    return known


def as_vectors(datasets: dict[str, Any]) -> None:
    """Turns the computed datasets of each group in /binned into vectors with one element a bin."""
    for path in [path for path in datasets if path.startswith("/binned/")]:
        group, key = path.rsplit("/", 1)
        if key in ("model", "data", "variance") and f"{group}/data" in datasets:
            datasets[path] = datasets[path].ravel() + np.zeros(datasets[f"{group}/data"].size)
