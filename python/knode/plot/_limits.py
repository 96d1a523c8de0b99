"""Pictures of hypothesis tests: CLs with its bands, and the distributions of a statistic."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._errors import InputError
from ._axes import WARNING_COLOUR, add_title, axes_for, foreground, name_axes, palette, text_size
from ._captions import Caption, captions_of, formatted, joined, plain
from ._legends import add_legend, legend_above
from ._source import Array, Result, Source, opened

# The colours by which readers know these two bands.
ONE_SIGMA, TWO_SIGMA = "#3cb44b", "#ffd92f"
SYMBOLS = {"t": "$t$", "q": "$q$", "qtilde": r"$\tilde{q}$", "q0": "$q_0$"}


def poi_caption(source: Source, group: str, rename: Mapping[str, str] | None) -> Caption:
    name = source.text(f"{group}/poi")
    return captions_of([name], rename)[name]


def failures(source: Source, group: str) -> list[str]:
    failed = source.number(f"{group}/failed")
    return [f"{failed:.0f} toys failed"] if failed else []


def has_curve(source: Source) -> bool:
    return "/limit/curve/values" in source and source.size("/limit/curve/values") > 1


def draw_limit(
    ax: Axes | None, source: Source, rename: Mapping[str, str] | None = None, titled: bool = False
) -> Axes:
    x, observed = source["/limit/curve/values"], source["/limit/curve/observed"]
    band, level = source["/limit/curve/expected"].T, source.number("/limit/level")
    caption, ax = poi_caption(source, "/limit", rename), axes_for(ax)
    two = ax.fill_between(x, band[0], band[4], color=TWO_SIGMA, linewidth=0)
    one = ax.fill_between(x, band[1], band[3], color=ONE_SIGMA, linewidth=0)
    style: dict[str, Any] = {"color": foreground(), "lw": 0.13 * text_size()}
    (median,) = ax.plot(x, band[2], ls="--", marker="", **style)
    (data,) = ax.plot(x, observed, "o-", markersize=0.35 * text_size(), **style)
    if (error := source["/limit/curve/error"]).any():
        ax.errorbar(x, observed, error, fmt="none", **style)
    threshold = ax.axhline(1 - level, color=WARNING_COLOUR, lw=0.1 * text_size())
    ax.set(xlim=x[[0, -1]], ylim=(0, 1.03))
    name_axes(ax, caption, plain("CLs"))

    def with_limit(label: str, limit: float) -> Caption:
        if not math.isfinite(limit):
            return plain(f"{label}: no limit")
        return joined(f"{label}: ", caption, f" < {limit:.3g}")

    entries = [
        (data, with_limit("Observed", source.number("/limit/observed"))),
        (median, with_limit("Expected", source["/limit/expected"][2])),
        (one, plain("Expected ± 1 σ")),
        (two, plain("Expected ± 2 σ")),
        (threshold, plain(f"{100 * level:g}% CL")),
    ]
    add_legend(ax, entries, loc="upper right")
    method = "toys" if source.number("/limit/toys") else "asymptotic"
    add_title(ax, f"Upper limit, {method}" if titled else None, failures(source, "/limit"))
    return ax


def tested_group(source: Source) -> str | None:
    groups = ("/cls", "/significance")
    return next((group for group in groups if f"{group}/observed_statistic" in source), None)


def asymptotic_shares(source: Source, group: str, edges: Array, with_signal: bool) -> Array:
    """Returns each bin's probability by the asymptotic formulas. The first has the peak at 0."""
    name, roots = source.text(f"{group}/test_statistic"), np.sqrt(edges)
    separation = np.sqrt(source.number(f"{group}/asimov_statistic"))
    is_tested = with_signal == (group == "/cls")
    mean = 0 if is_tested else separation
    tail = np.vectorize(lambda x: math.erfc(x / math.sqrt(2)) / 2, otypes=[float])
    if name == "qtilde" and separation != 0:
        roots = np.where(roots <= separation, roots, (edges + separation**2) / (2 * separation))
    above = tail(roots - mean) + (tail(roots + mean) if name == "t" else 0)
    above[0] = 1
    shares: Array = -np.diff(above)
    return shares


def draw_distributions(
    ax: Axes | None,
    source: Source,
    group: str,
    rename: Mapping[str, str] | None = None,
    titled: bool = False,
) -> Axes:
    caption, ax = poi_caption(source, group, rename), axes_for(ax)
    observed = source.number(f"{group}/observed_statistic")
    values = [source.number(f"{group}/null")]
    values.append(source.number("/cls/value" if group == "/cls" else "/significance/signal"))
    samples = [source.get(f"{group}/{kind}_toys") for kind in ("null", "signal")]
    ends = [np.nanquantile(sample, 0.999) for sample in samples if sample is not None]
    separation = np.sqrt(np.fmax(source.number(f"{group}/asimov_statistic"), 0))
    edges = np.linspace(0, 1.1 * max(observed, 1, *(ends or [(separation + 3) ** 2])), 41)

    entries: list[tuple[Any, Caption]] = []
    outline, colours = [], 2 * palette()
    for k, value in enumerate(values[: 1 if values[0] == values[1] else 2]):
        shares = asymptotic_shares(source, group, edges, with_signal=k == 1)
        line: dict[str, Any] = {"color": colours[k], "lw": 0.15 * text_size(), "baseline": None}
        if (sample := samples[k]) is not None:
            ax.stairs(shares, edges, color=colours[k], ls=":", lw=0.1 * text_size(), baseline=None)
            sample = sample[np.isfinite(sample)]
            shares = np.histogram(sample, edges)[0] / len(sample)
        entries.append((ax.stairs(shares, edges, **line), joined(caption, f" = {value:g}")))
        outline.append((edges[:-1], np.fmax(shares, 1e-300)))
    toys = source.number(f"{group}/toys")
    if toys:
        (dotted,) = ax.plot([], [], color=foreground(), ls=":", lw=0.1 * text_size(), marker="")
        entries.append((dotted, plain("Asymptotic")))
    (mark,) = ax.plot(
        [observed] * 2, [1e-300, 1], color=foreground(), lw=0.13 * text_size(), marker=""
    )
    entries.append((mark, plain("Observed")))
    ax.set(yscale="log", xlim=(0, edges[-1]), ylim=(0.5 / toys if toys else 1e-4, 1.5))
    symbol = formatted(SYMBOLS[source.text(f"{group}/test_statistic")])
    name_axes(ax, joined("Test statistic ", symbol), plain("Probability of a bin"))
    legend_above(ax, entries, [*outline, (np.full(2, observed), np.ones(2))])
    found = source.number(f"{group}/observed")
    title = f"CLs = {found:.3g}" if group == "/cls" else f"Significance {found:.3g} σ"
    title += f", {toys:.0f} toys for each hypothesis" if toys else ", asymptotic"
    add_title(ax, title if titled else None, failures(source, group))
    return ax


def limit(
    result: Result, *, ax: Axes | None = None, rename: Mapping[str, str] | None = None
) -> Axes:
    """Draws the observed and the expected CLs against the parameter, and returns the axes.

    Args:
        result: The result of a limit, or the path of its output file.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        rename: A text to show in place of the parameter's name. It may hold mathtext.

    Raises:
        InputError: If an argument is wrong, or the result is not that of a limit with a curve.
    """
    with opened(result) as source:
        if not has_curve(source):
            raise InputError("the result has no limit with a curve of at least 2 points")
        return draw_limit(ax, source, rename)


def distributions(
    result: Result, *, ax: Axes | None = None, rename: Mapping[str, str] | None = None
) -> Axes:
    """Draws a test statistic's distributions under both hypotheses, and returns the axes.

    Toys are drawn as histograms, with the asymptotic formulas as dotted lines beside them. A
    vertical line marks the observed statistic.

    Args:
        result: The result of `cls` or `significance`, or the path of its output file.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        rename: A text to show in place of the parameter's name. It may hold mathtext.

    Raises:
        InputError: If an argument is wrong, or the result is not that of such a test.
    """
    with opened(result) as source:
        if (group := tested_group(source)) is None:
            raise InputError("the result has no CLs and no significance")
        return draw_distributions(ax, source, group, rename)
