#!/usr/bin/env python3
"""Writes a made-up search as a HistFactory workspace and a patchset of signal points.

workspace.json has the backgrounds and the counts of a control region and a signal region. The
counts are drawn without any signal. Each patch of patchset.json adds the signal of a parent
particle that decays to a lighter child. Their masses are in GeV.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]

YIELDS = {
    "control": {"top": [820, 510, 290, 140], "diboson": [90, 70, 50, 30]},
    "signal_region": {
        "top": [210, 120, 62, 28, 12],
        "diboson": [60, 48, 34, 22, 13],
        "fakes": [40, 22, 12, 6, 3],
    },
}
# The data hold more of the top background than the simulation does, which the fit must find.
TRUE_SCALES = {"top": 1.1, "diboson": 1.0, "fakes": 1.0}
PARENTS, CHILDREN = [200, 300, 350, 400, 450, 500, 600], [0, 50, 100, 150, 200]


def rounded(values: NDArray[Any]) -> Any:
    return np.round(values, 1).tolist()


def modifier(name: str, kind: str, data: Any = None) -> Json:
    return {"name": name, "type": kind, "data": data}


def background(channel: str, name: str) -> Json:
    nominal = np.array(YIELDS[channel][name], dtype=float)
    if name == "fakes":
        modifiers = [modifier("fakes_shape", "shapesys", rounded(0.2 * nominal))]
    else:
        tilt = np.linspace(-0.02, 0.06, len(nominal)) * nominal
        shifted = {"hi_data": rounded(nominal + tilt), "lo_data": rounded(nominal - 0.8 * tilt)}
        modifiers = [
            modifier("lumi", "lumi"),
            modifier("top_norm", "normfactor")
            if name == "top"
            else modifier("diboson_theory", "normsys", {"hi": 1.15, "lo": 0.87}),
            modifier("energy_scale", "histosys", shifted),
            modifier(f"stat_{channel}", "staterror", rounded(0.3 * np.sqrt(nominal))),
        ]
    return {"name": name, "data": rounded(nominal), "modifiers": modifiers}


def workspace() -> Json:
    rng = np.random.default_rng(4)
    channels, observations = [], []
    for channel, samples in YIELDS.items():
        channels.append({"name": channel, "samples": [background(channel, s) for s in samples]})
        truth = sum(TRUE_SCALES[name] * np.array(counts) for name, counts in samples.items())
        observations.append({"name": channel, "data": np.array(rng.poisson(truth)).tolist()})
    lumi = {"name": "lumi", "auxdata": [1], "sigmas": [0.02], "inits": [1], "bounds": [[0.8, 1.2]]}
    config = {"poi": "mu", "parameters": [lumi, {"name": "mu", "bounds": [[0, 20]]}]}
    return {
        "channels": channels,
        "observations": observations,
        "measurements": [{"name": "search", "config": config}],
        "version": "1.0.0",
    }


def patch(parent: int, child: int) -> Json:
    """A heavier parent is rarer. A larger gap between the masses fills more and higher bins."""
    gap = parent - child
    events = 42 * (400 / parent) ** 3.5 * (1 - np.exp(-((gap / 260) ** 3)))
    shape = np.exp(-0.5 * ((np.arange(5) - 3.5 * np.tanh(gap / 250)) / 1.2) ** 2)
    modifiers = [
        modifier("lumi", "lumi"),
        modifier("mu", "normfactor"),
        modifier("signal_theory", "normsys", {"hi": 1.1, "lo": 0.9}),
    ]
    sample = {
        "name": "signal",
        "data": rounded(events * shape / shape.sum()),
        "modifiers": modifiers,
    }
    return {
        "metadata": {"name": f"signal_{parent}_{child}", "values": [parent, child]},
        "patch": [{"op": "add", "path": "/channels/1/samples/3", "value": sample}],
    }


def laid_out(value: Any, indent: str = "") -> str:
    """JSON with one line for each modifier, each patch and whatever else is short."""
    line, deeper = json.dumps(value), indent + "  "
    if isinstance(value, list) and len(line) > 80:
        lines = [deeper + laid_out(each, deeper) for each in value]
    elif isinstance(value, dict) and len(line) > 80 and not value.keys() & {"type", "patch"}:
        lines = [f'{deeper}"{key}": {laid_out(each, deeper)}' for key, each in value.items()]
    else:
        return line
    return line[0] + "\n" + ",\n".join(lines) + "\n" + indent + line[-1]


def main() -> None:
    backgrounds = workspace()
    digest = hashlib.sha256(json.dumps(backgrounds, sort_keys=True).encode()).hexdigest()
    metadata = {
        "description": "Made-up signal points, written by inputs/make_workspace.py",
        "digests": {"sha256": digest},
        "labels": ["m_parent", "m_child"],
        # The format demands a record of HEPData. This number stands for none.
        "references": {"hepdata": "ins0000000"},
    }
    patches = [
        patch(parent, child) for parent in PARENTS for child in CHILDREN if child < parent - 50
    ]
    patchset = {"metadata": metadata, "patches": patches, "version": "1.0.0"}
    for name, content in ("workspace.json", backgrounds), ("patchset.json", patchset):
        Path(__file__).with_name(name).write_text(laid_out(content) + "\n")


if __name__ == "__main__":
    main()
