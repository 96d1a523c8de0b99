"""What the job in an output file says about the file's data."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from ._source import MOST_POINTS, Array, Source, member


def listed(setting: Any) -> list[Any]:
    return setting if isinstance(setting, list) else [setting]


def is_weighted(job: dict[str, Any], name: Any) -> bool:
    """Returns whether a node is a weighted histogram, or uses one through `in` or a formula."""
    nodes, inputs = job["nodes"], job.get("inputs") or {}
    seen, waiting = set(), [name]
    while waiting:
        if not isinstance(each := waiting.pop(), str) or each in seen:
            continue
        seen.add(each)
        if each not in nodes:
            waiting += [] if each in inputs else re.findall(r"[\w.\x80-\U0010ffff]+", each)
        elif nodes[each].get("op") == "histogram" and "weights" in nodes[each]:
            return True
        else:
            waiting += [*listed(nodes[each].get("in")), nodes[each].get("formula")]
    return False


def takes_counts(node: dict[str, Any]) -> bool:
    return node.get("op") == "poisson" or node.get("variance") in ("pearson", "neyman", "cnp")


def has_weighted_data(job: dict[str, Any]) -> bool:
    """Returns whether a likelihood has weighted events, or takes sums of weights for counts."""
    for node in job.get("nodes", {}).values():
        if node.get("op") == "unbinned_nll" and "weights" in node:
            return True
        observed = listed(node.get("in"))[1::2]
        if takes_counts(node) and any(is_weighted(job, name) for name in observed):
            return True
    return False


def yields(job: dict[str, Any], node: str) -> list[str]:
    """Returns the yield of each species of an unbinned likelihood, or "" for a plain number."""
    species = listed(job.get("nodes", {}).get(node, {}).get("species", []))
    written = (each.get("yield") for each in species)
    return [
        each if isinstance(each, str) and not re.fullmatch(r"[-+]?[\d.][-+\d.eE]*", each) else ""
        for each in written
    ]


def array_of(source: Source, setting: Any) -> Array | None:
    """Returns a setting's numbers, if they are among the outputs or are written out in the job."""
    if isinstance(setting, str):
        if (path := member("/outputs", setting)) in source:
            return np.squeeze(source[path]) if source.size(path) <= MOST_POINTS else None
        if source.has_flag("--input") and f"{setting}=" in source.command_line:
            return None
        setting = (source.job.get("inputs") or {}).get(setting, setting)
    with suppress(KeyError, TypeError, ValueError):
        if isinstance(setting, dict):
            first, last, count = map(float, setting["linspace"])
            return np.linspace(first, last, min(int(count), MOST_POINTS + 1))
        return np.squeeze(np.array(setting, dtype=float))
    return None
