"""The five-species likelihood of knode-benchmarks in JAX and in RooFit."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

Call = Callable[[], object]

RANGES = {"mes": (5.25, 5.29), "de": (-0.2, 0.2), "f": (-4.0, 4.0)}
ENDPOINT = 5.29

# The true value, the start and the limits. The yields, which come first, are for 20,000 events.
FREE = [
    (2500, 2000, 0, 40000),
    (1500, 2000, 0, 40000),
    (3500, 3000, 0, 40000),
    (2500, 3000, 0, 40000),
    (10000, 9000, 0, 40000),
    (5.2795, 5.28, 5.27, 5.288),
    (0.0027, 0.003, 0.001, 0.008),
    (0, 0.005, -0.04, 0.04),
    (0.022, 0.025, 0.005, 0.06),
    (-0.6, -0.5, -2, 2),
    (0.65, 0.7, 0.2, 2),
    (-0.11, -0.1, -0.19, -0.05),
    (0.04, 0.035, 0.01, 0.1),
    (-70, -60, -200, -1),
    (-3, -2, -4.9, 4.9),
    (-22, -18, -100, -1),
    (-1.2, -0.5, -4.9, 4.9),
    (0.6, 0.5, -2, 2),
    (0.75, 0.8, 0.2, 2),
]


def free_parameters(events: int) -> Any:
    table = np.array(FREE, dtype=float)
    table[:5] *= events / 20000
    return table


def uniform_events(events: int) -> dict[str, Any]:
    rng = np.random.default_rng(1)
    ranges = {**RANGES, "mes": (5.25, 5.2899)}
    return {name: rng.uniform(low, high, events) for name, (low, high) in ranges.items()}


def species(
    p: Any, gauss: Callable[..., Any], argus: Callable[..., Any], poly: Callable[..., Any]
) -> list[list[Any]]:
    """The factors of each species, whose yield is p[j]."""
    return [
        [gauss("mes", p[5], p[6]), gauss("de", p[7], p[8]), gauss("f", p[9], p[10])],
        [gauss("mes", 5.277, 0.0045), gauss("de", p[11], p[12]), gauss("f", -0.4, 0.8)],
        [argus(p[13]), poly("de", p[14]), poly("f", -0.4, 0.05)],
        [argus(-8.0), poly("de", 2.0, 8.0), poly("f", 0.2)],
        [argus(p[15]), poly("de", p[16]), gauss("f", p[17], p[18])],
    ]


def nll_in(xp: Any, erf: Callable[[Any], Any]) -> Callable[[Any, dict[str, Any]], Any]:
    """The NLL of the parameters and the columns, in the array library xp."""

    def nll(p: Any, x: dict[str, Any]) -> Any:
        def gauss(of: str, mean: Any, sigma: Any) -> Any:
            low, high = ((edge - mean) / (sigma * 2**0.5) for edge in RANGES[of])
            area = sigma * (np.pi / 2) ** 0.5 * (erf(high) - erf(low))
            return xp.exp(-0.5 * ((x[of] - mean) * (1 / sigma)) ** 2) * (1 / area)

        def argus(c: Any) -> Any:
            u, v = 1 - (x["mes"] * (1 / ENDPOINT)) ** 2, 1 - (RANGES["mes"][0] / ENDPOINT) ** 2
            tail = 0.5 * np.pi**0.5 * erf(xp.sqrt(-c * v)) / (-c) ** 1.5
            area = 0.5 * ENDPOINT**2 * (xp.exp(c * v) * v**0.5 / c + tail)
            return x["mes"] * xp.sqrt(u) * xp.exp(c * u) * (1 / area)

        def poly(of: str, a1: Any, a2: float = 0.0) -> Any:
            half = RANGES[of][1]
            return (1 + x[of] * (a1 + x[of] * a2)) * (1 / (2 * half + a2 * 2 * half**3 / 3))

        density = sum(
            p[j] * a * b * c for j, (a, b, c) in enumerate(species(p, gauss, argus, poly))
        )
        return p[:5].sum() - xp.log(density).sum()

    return nll


def in_jax(jax: Any, gradient: bool, events: int) -> Call:
    """From host to host, with the events on the device."""
    nll = nll_in(jax.numpy, jax.lax.erf)
    compiled = jax.jit(jax.value_and_grad(nll) if gradient else nll)
    columns = {name: jax.numpy.asarray(x) for name, x in uniform_events(events).items()}
    point, fetch = free_parameters(events)[:, 0].copy(), jax.device_get if gradient else float
    return lambda: fetch(compiled(point, columns))


class RooFit:
    """With the vectorised `cpu` back end, which uses one thread."""

    def __init__(self, events: int, instructions: str) -> None:
        import ROOT

        ROOT.gEnv.SetValue("RooFit.BatchCompute", instructions)
        ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
        self.root, self.events, self.table = ROOT, events, free_parameters(events)
        self.kept: list[Any] = []  # RooFit's objects do not own those that they use
        make = self.make
        x = self.x = {name: ROOT.RooRealVar(name, name, *edges) for name, edges in RANGES.items()}
        p = self.p = [make("RealVar", truth, low, high) for truth, _, low, high in self.table]

        def real(value: Any) -> Any:
            return make("ConstVar", value) if isinstance(value, float) else value

        factors = species(
            p,
            lambda of, mean, sigma: make("Gaussian", x[of], real(mean), real(sigma)),
            lambda c: make("ArgusBG", x["mes"], real(ENDPOINT), real(c)),
            lambda of, *a: make("Polynomial", x[of], [real(each) for each in a]),
        )
        self.model = make("AddPdf", [make("ProdPdf", each) for each in factors], p[:5])

    def make(self, kind: str, *arguments: Any) -> Any:
        name = f"{kind}{len(self.kept)}"
        self.kept.append(getattr(self.root, "Roo" + kind)(name, name, *arguments))
        return self.kept[-1]

    def move_to(self, point: Any) -> None:
        for parameter, value in zip(self.p, point, strict=True):
            parameter.setVal(value)

    def value(self) -> Call:
        """Every free parameter changes; RooFit keeps the factors that have none."""
        columns, truth = uniform_events(self.events), self.table[:, 0]
        self.kept.append(self.root.RooDataSet.from_numpy(columns, list(self.x.values())))
        nll = self.model.createNLL(self.kept[-1], EvalBackend="cpu")
        np.testing.assert_allclose(nll.getVal(), nll_in(np, math.erf)(truth, columns), rtol=1e-9)
        points = itertools.cycle([truth + 1e-5, truth])

        def call() -> None:
            self.move_to(next(points))
            nll.getVal()

        return call

    def fit(self) -> Call:
        """MIGRAD and HESSE, with RooFit's defaults."""
        data = self.model.generate(set(self.x.values()), self.events)

        def call() -> None:
            self.move_to(self.table[:, 1])
            for parameter in self.p:
                parameter.removeError()
            result = self.model.fitTo(data, EvalBackend="cpu", Save=True, PrintLevel=-1)
            if result.status() != 0:
                raise RuntimeError(f"RooFit's fit ended with status {result.status()}")

        return call
