#!/usr/bin/env python3
"""Fits `mixing` or `lineshape` of density_jax.py with RooFit's stock classes, on one core.

It needs a Python that has ROOT. It prints one line of JSON: ROOT's version, the back end, the
seconds that building the likelihood, MIGRAD and HESSE take, the number of evaluations, the values
and the errors.
"""

import argparse
import json
import os
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import ROOT

Sample = dict[str, np.ndarray]

KNOTS = (-2.0, 0.5, 2.0, 12.0)
# The acceptance at the knots is FIXED plus `height` times TRIANGLE.
FIXED, TRIANGLE = (0.3, 0.0, 1.0, 0.8), (0.0, 1.0, 0.0, 0.0)


class Fit:
    """A density, its data and its free parameters."""

    def __init__(self, **parameters: tuple[float, float, float]) -> None:
        """Each parameter has its start and its limits."""
        self.p = {name: ROOT.RooRealVar(name, name, *each) for name, each in parameters.items()}
        self.kept: list[Any] = []  # RooFit's objects do not own those that they use.
        self.pdf: Any = None
        self.data: Any = None
        self.options: dict[str, Any] = {}

    def make(self, kind: str, *arguments: Any) -> Any:
        name = f"{kind}{len(self.kept)}"
        self.kept.append(getattr(ROOT, "Roo" + kind)(name, name, *arguments))
        return self.kept[-1]

    def formula(self, text: str, *inputs: Any) -> Any:
        return self.make("FormulaVar", text, list(inputs))

    def observable(self, name: str, low: float, high: float) -> Any:
        self.kept.append(ROOT.RooRealVar(name, name, low, high))
        return self.kept[-1]

    def load(self, sample: Sample, observables: list[Any]) -> None:
        self.data = ROOT.RooDataSet.from_numpy(sample, observables)
        if self.data.numEntries() != len(next(iter(sample.values()))):
            raise ValueError("some events are outside the ranges of the observables")

    def run(self, backend: str) -> dict[str, Any]:
        start = time.perf_counter()
        nll = self.pdf.createNLL(self.data, EvalBackend=backend, Offset=True, **self.options)
        minimizer = ROOT.RooMinimizer(nll)
        minimizer.setPrintLevel(-1)
        minimizer.optimizeConst(2)
        statuses = minimizer.minimize("Minuit2", "Migrad"), minimizer.hesse()
        seconds = time.perf_counter() - start
        if any(statuses):
            raise RuntimeError(f"MIGRAD and HESSE ended with the statuses {statuses}")
        return {
            "seconds": seconds,
            "evaluations": minimizer.evalCounter(),
            "values": {name: each.getVal() for name, each in self.p.items()},
            "errors": {name: each.getError() for name, each in self.p.items()},
        }


def integral_text() -> str:
    """The integral of the acceptance times the smeared decay, by parts.

    Its inputs are the lifetime, the bias, the event's resolution and `height`.
    """
    heights = [f"({a} + {b} * @3)" for a, b in zip(FIXED, TRIANGLE, strict=True)]
    edges = pairwise(zip(KNOTS, heights, strict=True))
    slopes = ["0", *(f"({high} - {low}) / {b - a}" for (a, low), (b, high) in edges), "0"]
    jumps = [heights[0], "0", "0", f"(-{heights[-1]})"]
    terms = []
    for knot, jump, (before, after) in zip(KNOTS, jumps, pairwise(slopes), strict=True):
        u, kink = f"({knot} - @1)", f"({after} - {before})"
        step = f"0.5 * std::erfc(-{u} / @2 * {0.5**0.5})"
        decay = f"0.5 * exp((0.5 * @2^2 / @0 - {u}) / @0)"
        decay += f" * std::erfc((@2 / @0 - {u} / @2) * {0.5**0.5})"
        bell = f"{(2 * np.pi) ** -0.5} * @2 * exp(-0.5 * ({u} / @2)^2)"
        weight = f"({jump} + @0 * {kink})"
        terms.append(f"({kink} * {u} - {weight}) * {step} + {kink} * {bell} + {weight} * {decay}")
    return f"@0 * ({' + '.join(terms)})"


def mixing(sample: Sample, acceptance: str) -> Fit:
    """The acceptance is "none", or its integral is "closed" or "numeric".

    RooFit has no closed integral under an acceptance, so RooEffProd integrates numerically for each
    event. "closed" avoids that by giving the integral as a formula.
    """
    fit = Fit(
        tau=(1.4, 0.5, 3),
        delta_m=(0.45, 0.1, 1.5),
        p0=(0.25, 0.15, 0.4),
        p1=(1, 0.5, 1.5),
        bias=(0, -0.5, 0.5),
        scale=(1, 0.5, 2),
        **({} if acceptance == "none" else {"height": (0.7, 0.1, 2)}),
    )
    p, make, formula = fit.p, fit.make, fit.formula
    t = fit.observable("t", KNOTS[0], KNOTS[-1])
    sigma_t, eta = fit.observable("sigma_t", 0.01, 5), fit.observable("eta", 0, 0.5)
    fit.options = {"ConditionalObservables": {sigma_t, eta}}
    zero, one = make("ConstVar", 0.0), make("ConstVar", 1.0)
    resolution = make("GaussModel", t, p["bias"], p["scale"], one, sigma_t)
    mistag = make("PolyVar", formula("@0 - 0.25", eta), [p["p0"], p["p1"]])

    def polyline(*heights: float) -> Any:
        text = "0"
        for (a, low), (b, high) in reversed(list(pairwise(zip(KNOTS, heights, strict=True)))):
            text = f"(@0 <= {b} ? {low} + ({(high - low) / (b - a)}) * (@0 - ({a})) : {text})"
        return formula(text, t)

    def accepted() -> Any:
        return make("PolyVar", p["height"], [polyline(*FIXED), polyline(*TRIANGLE)])

    if acceptance != "closed":
        q = ROOT.RooCategory("q", "q", {"unmixed": 1, "mixed": -1})
        # The flavour has no effect, because both flavours have the same mistag rate.
        flavour = ROOT.RooCategory("flavour", "flavour", {"unknown": 0})
        fit.kept += [q, flavour]
        fit.load({**sample, "q": sample["q"].astype(np.int32)}, [t, q, sigma_t, eta])
        physics = p["tau"], p["delta_m"], mistag, zero
        side = ROOT.RooBMixDecay.SingleSided
        fit.pdf = make("BMixDecay", t, q, flavour, *physics, resolution, side)
        if acceptance == "numeric":
            fit.pdf = make("EffProd", fit.pdf, accepted())
        return fit

    def smeared(basis: str, *parameters: Any) -> Any:
        """RooGaussModel knows a basis by its text, and gives twice the convolution."""
        function = formula(basis, t, *parameters)
        function.SetTitle(basis)
        fit.kept.append(resolution.convolution(function, function))
        return fit.kept[-1]

    q = fit.observable("q", -1, 1)
    fit.load(sample, [t, q, sigma_t, eta])
    decay = smeared("exp(-@0/@1)", p["tau"])
    oscillation = smeared("exp(-@0/@1)*cos(@0*@2)", p["tau"], p["delta_m"])
    dilution = make("PolyVar", mistag, [one, make("ConstVar", -2.0)])
    rate = make("Addition", [decay, make("Product", [q, dilution, oscillation])])
    shape = p["tau"], p["bias"], make("Product", [p["scale"], sigma_t]), p["height"]
    # The sum over q gives one factor of two, and RooGaussModel gives the other.
    integral = formula(f"4 * ({integral_text()})", *shape)
    density = make("Ratio", make("Product", [accepted(), rate]), integral)
    fit.pdf = make("WrapperPdf", density, True)
    return fit


def lineshape(sample: Sample) -> Fit:
    """The yields' starts and limits are for 30,000 events, and grow with larger samples."""
    n = max(1, round(len(sample["mass"]) / 30000))
    fit = Fit(
        n_signal=(25000 * n, 0, 1e5 * n),
        n_background=(5000 * n, 0, 1e5 * n),
        pole=(91, 85, 95),
        width=(2.2, 1, 5),
        sigma=(1.6, 0.5, 4),
        alpha=(1.5, 0.3, 4),
        slope=(-0.02, -0.2, -0.001),
    )
    p, make = fit.p, fit.make
    mass = fit.observable("mass", 70, 110)
    # The buffer widens the range to the true mass's, 20 to 160. With an even number of bins, or
    # with some other buffers, the resolution is off the grid's centre and the pole is biased.
    bins, buffer = 401, 2.5
    mass.setBins(bins, "cache")
    fit.load(sample, [mass])
    text = "@0^2 / ((@0^2 - @1^2)^2 + (@0^2 * @2 / @1)^2)"
    resonance = make("GenericPdf", text, [mass, p["pole"], p["width"]])
    zero, power = make("ConstVar", 0.0), make("ConstVar", 3.0)
    resolution = make("CBShape", mass, zero, p["sigma"], p["alpha"], power)
    signal = make("FFTConvPdf", mass, resonance, resolution)
    signal.setBufferFraction(buffer)
    background = make("Exponential", mass, p["slope"])
    fit.pdf = make("AddPdf", [signal, background], [p["n_signal"], p["n_background"]])
    return fit


def read(path: Path) -> Sample:
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return {name: arrays[name].astype(np.float64) for name in arrays}
    import h5py

    with h5py.File(path) as file:
        return {name: column[()].astype(np.float64) for name, column in file.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", choices=["mixing", "lineshape"])
    parser.add_argument("data", type=Path, help="an .h5 or .npz file of columns")
    parser.add_argument("--backend", choices=["cpu", "legacy"], help="by default, the faster one")
    group = parser.add_mutually_exclusive_group()
    for flag, acceptance, text in (
        ("--no-acceptance", "none", "fit mixing with RooBMixDecay alone"),
        ("--numeric-integral", "numeric", "fit mixing with RooEffProd, which is very slow"),
    ):
        group.add_argument(
            flag, dest="acceptance", action="store_const", const=acceptance, help=text
        )
    arguments = parser.parse_args()
    if arguments.acceptance and arguments.model != "mixing":
        parser.error("only mixing has an acceptance")
    if arguments.acceptance and arguments.backend == "cpu":
        parser.error("the cpu back end does not handle RooBMixDecay's category in each event")
    backend = arguments.backend or ("legacy" if arguments.acceptance else "cpu")

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
    sample = read(arguments.data)

    def fit(events: Sample) -> dict[str, Any]:
        if arguments.model == "lineshape":
            return lineshape(events).run(backend)
        return mixing(events, arguments.acceptance or "closed").run(backend)

    # A first fit loads ROOT's libraries and compiles the formulas, which is not to be timed.
    if arguments.acceptance != "numeric":
        fit({name: column[:30000] for name, column in sample.items()})
    print(json.dumps({"root": ROOT.gROOT.GetVersion(), "backend": backend, **fit(sample)}))


if __name__ == "__main__":
    main()
