"""Draws data beside a model, with a panel of pulls."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullLocator

from .._errors import InputError
from ._axes import (
    add_title,
    axes_for,
    foreground,
    name_axes,
    palette,
    panel_below,
    setting,
    text_size,
    tint,
)
from ._captions import Caption, captions_of, formatted, joined, plain
from ._legends import legend_above
from ._source import Array
from ._spectrum import Spectrum

Line = tuple[Array, Array]


def check_flags(**flags: object) -> None:
    for name, flag in flags.items():
        if not isinstance(flag, bool | np.bool_):
            raise InputError(f"{name} must be True or False, but is {flag!r}")


@dataclass(frozen=True)
class Options:
    """The options that `projection` documents."""

    pulls: bool | Axes = True
    log: bool = False
    rebin: int = 1
    label: str | None = None
    unit: str | None = None
    legend: bool = True
    rename: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.pulls, bool | np.bool_ | Axes):
            raise InputError(f"pulls must be True, False or matplotlib axes, but is {self.pulls!r}")
        if not isinstance(self.rebin, Integral) or isinstance(self.rebin, bool) or self.rebin < 1:
            raise InputError(f"rebin must be a whole number of at least 1, but is {self.rebin!r}")
        check_flags(log=self.log, legend=self.legend)
        for name, text in ("label", self.label), ("unit", self.unit):
            if not isinstance(text, str | None):
                raise InputError(f"{name} must be a text or None, but is {text!r}")


def without_unit(label: str) -> tuple[str, str]:
    """Splits "mass [GeV]" into its text and its unit, as the label of a histogram needs."""
    found = re.fullmatch(r"(.*\S)\s+\[([^][]+)\]\s*", label)
    is_outside_mathtext = found and found[1].count("$") % 2 == 0
    return (found[1], found[2]) if found and is_outside_mathtext else (label, "")


def axis_caption(
    axis: str | None, own_label: str, own_unit: str, options: Options
) -> tuple[Caption, Caption]:
    """Returns the caption of an axis, such as "mass [GeV]", and its unit alone."""
    label, label_unit = without_unit(own_label)
    label, given_unit = (label, "") if options.label is None else without_unit(options.label)
    written_unit = given_unit or own_unit or label_unit
    unit = formatted(written_unit if options.unit is None else options.unit)
    name = "Bin" if axis is None else axis or "Observable"
    x = formatted(label) if label or options.label is not None else plain(name)
    if unit.text and (axis is not None or label):
        x = joined(x, " [" if x.text else "[", unit, "]")
    return x, unit


def in_slice(caption: Caption, cuts: str) -> Caption:
    """Returns the caption of an axis, with a second line that says which events are shown."""
    return joined(caption, Caption("\n"), "for ", cuts) if cuts else caption


def mark_categories(axis: Axis, categories: Array) -> None:
    """Writes the categories' values at the places 0, 1, 2 and so on, or at a dozen of those."""
    places = range(0, len(categories), math.ceil(len(categories) / 12))
    axis.set_ticks(places, [f"{categories[k]:.12g}".replace("-", "−") for k in places])
    axis.set_minor_locator(NullLocator())


def axis_captions(spectrum: Spectrum, options: Options) -> tuple[Caption, Caption]:
    """Returns the captions of both axes, such as "mass [GeV]" and "Events / 2 GeV"."""
    x, unit = axis_caption(spectrum.axis, spectrum.label, spectrum.unit, options)
    x = in_slice(x, spectrum.slice)
    width = f"{float(f'{spectrum.width:.3g}'):g}"
    if spectrum.quantity is None:
        return x, plain("Value" if spectrum.width == 1 else f"Sum of {spectrum.width:.0f} bins")
    if spectrum.categories is not None:
        return x, plain(spectrum.quantity)
    if spectrum.axis is None:
        per = plain("bin" if spectrum.width == 1 else f"{spectrum.width:.0f} bins")
    elif "/" in unit.text:
        per = joined(f"({width} ", unit, ")")
    else:
        per = joined(width, " " if unit.text else "", unit)
    return x, joined(spectrum.quantity, " / ", per)


def draw_points(
    ax: Axes, spectrum: Spectrum, caption: Caption, log: bool
) -> tuple[Any, Array, Array]:
    """Returns the legend's handle, the x values, and the bars' heights [bottom, point, top]."""
    inside, edges = spectrum.inside & np.isfinite(spectrum.data), spectrum.edges
    if log:  # An empty bin would show a bar without a point.
        inside &= spectrum.data > 0
    x, halves = ((edges[1:] + edges[:-1]) / 2)[inside], np.diff(edges)[inside] / 2
    y, errors = (spectrum.data * spectrum.scale)[inside], spectrum.errors() * spectrum.scale
    errors = errors[:, inside]
    size = text_size() * float(np.clip(np.sqrt(70 / len(inside)), 0.45, 1))
    handle = ax.errorbar(
        x,
        y,
        errors if spectrum.has_errors else None,
        None if np.allclose(halves, halves[:1], atol=0) else halves,
        fmt="o",
        color=foreground(),
        markersize=0.33 * size,
        markeredgewidth=0,
        elinewidth=0.08 * size,
        capsize=0,
        zorder=3,
        label=caption.text,
    )
    return handle, x, np.array([y - errors[0], y, y + errors[1]])


def pieces(line: Line, intervals: Array) -> Line:
    """Returns the parts of a line within the intervals, with a NaN between one and the next."""
    x, y = line
    parts = [np.r_[np.nan, a, x[(x > a) & (x < b)], b] for a, b in intervals if a < b]
    shown = np.concatenate([[], *parts])[1:]
    return shown, np.interp(shown, x, y)


def draw_curve(ax: Axes, spectrum: Spectrum, row: Array, **style: Any) -> tuple[Any, Line]:
    """Draws a density as a smooth curve, which is dashed outside the fitted intervals."""
    first, last = spectrum.edges[[0, -1]]
    x = first + (last - first) * (np.arange(len(row)) + 0.5) / len(row)
    line = x, row * spectrum.width
    fitted = np.array([[first, last]]) if spectrum.fitted is None else spectrum.fitted
    (handle,) = ax.plot(*pieces(line, fitted), marker="", **style)
    excluded = pieces(line, np.r_[first, fitted.ravel(), last].reshape(-1, 2))
    if len(excluded[0]):
        style.update(linestyle="--", label="_excluded")
        ax.plot(*excluded, marker="", **style)
    return handle, line


def steps(spectrum: Spectrum, heights: Array) -> Line:
    return np.repeat(spectrum.edges, 2)[1:-1], np.repeat(heights, 2)


def draw_steps(ax: Axes, spectrum: Spectrum, row: Array, **style: Any) -> tuple[Any, Line]:
    """Draws the contents of the fitted bins."""
    heights = np.where(spectrum.inside & np.isfinite(row), row * spectrum.scale, np.nan)
    handle = ax.stairs(heights, spectrum.edges, baseline=None, **style)
    return handle, steps(spectrum, heights)


def draw_bars(ax: Axes, spectrum: Spectrum, row: Array, **style: Any) -> tuple[Any, Line]:
    """Draws a flat bar for each fitted category."""
    heights = np.where(spectrum.inside & np.isfinite(row), row, np.nan)
    x = np.add.outer(np.arange(len(row)), [-0.4, 0.4, np.nan]).ravel()
    (handle,) = ax.plot(x, np.repeat(heights, 3), marker="", solid_capstyle="butt", **style)
    return handle, steps(spectrum, heights)


def draw_model(ax: Axes, spectrum: Spectrum, captions: list[Caption]) -> list[tuple[Any, Line]]:
    """Draws the total above its species. Returns a handle and a line for each, the total first."""
    if spectrum.curves is None:
        draw = draw_steps if spectrum.categories is None else draw_bars
        rows = [spectrum.model, *spectrum.species.values()]
    else:
        draw, rows = draw_curve, [spectrum.curves.sum(axis=0), *spectrum.curves]
    first, *others = palette()
    others, width = others or [first], max(setting("lines.linewidth"), 0.11 * text_size())
    styles = [{"color": first, "linewidth": 1.3 * width, "linestyle": "-", "zorder": 2.5}]
    for k in range(len(spectrum.species)):
        # Dashes are kept for excluded windows.
        turn, colour = divmod(k, len(others))
        pattern = ["-", ":", "-."][turn % 3]
        styles.append({"color": others[colour], "linewidth": 0.9 * width, "linestyle": pattern})
    return [
        draw(ax, spectrum, row, label=caption.text, **{"zorder": 2} | style)
        for row, caption, style in zip(rows, captions, styles, strict=False)
    ]


def set_heights(ax: Axes, bars: Array, lines: Sequence[Line], log: bool) -> None:
    """Sets the y axis to show all bars and lines. A logarithmic axis cuts off a vanishing tail."""
    values = np.concatenate([bars.ravel(), *(y for _, y in lines)])
    values = values[np.isfinite(values)]
    low, high = values.min(initial=0), values.max(initial=0)
    if log:
        high = high if high > 0 else 1
        points, total = bars[1], lines[0][1]
        least = points[points > 0].min(initial=high)
        low = 0.5 * min(least, max(total[total > 0].min(initial=high), 0.1 * least))
        ax.set_ylim(low, high * (high / low) ** 0.06)
        ax.set_yscale("log")
    else:
        ax.set_yscale("linear")
        margin = 0.06 * (high - low) or 1
        ax.set_ylim(low - margin if low < 0 else 0, high + margin)
        if high >= 5:  # Events are not counted in halves.
            ax.locator_params("y", integer=True)


def set_heights_of_measurements(ax: Axes, bars: Array, lines: Sequence[Line]) -> None:
    """Sets the y axis for measurements, which unlike counts need no zero on their axis."""
    values = np.concatenate([bars.ravel(), *(y for _, y in lines)])
    if len(values := values[np.isfinite(values)]) and (margin := 0.06 * np.ptp(values)):
        ax.set_ylim(values.min() - margin, values.max() + margin)


def tick_within(reach: float) -> float:
    """Returns a round distance for a panel's outer ticks, clear of the ticks of the main axes."""
    candidates = np.outer(10.0 ** (np.floor(np.log10(reach)) - np.array([1, 0])), [1, 2, 3, 5])
    return float(candidates[candidates <= 0.75 * reach].max())


def draw_pulls(ax: Axes, spectrum: Spectrum) -> None:
    residuals = spectrum.residuals()
    ax.stairs(residuals, spectrum.edges, color=tint(0.55), fill=True, linewidth=0)
    ax.axhline(0, color=foreground(), lw=0.08 * text_size(), marker="")
    reach = 1.15 * np.nanmax(np.abs(residuals), initial=0)
    reach = max(reach, 3) if spectrum.has_errors else reach or 1
    ax.set(xlim=spectrum.edges[[0, -1]], ylim=(-reach, reach))
    tick = tick_within(reach)
    ax.set_yticks([-tick, 0, tick])
    caption = plain("Pull" if spectrum.has_errors else "Data − model")
    ax.set_ylabel(caption.text, loc="center", **caption.style)


def draw_spectrum(
    ax: Axes | None,
    spectrum: Spectrum,
    options: Options,
    caveats: Sequence[str],
    title: str | None = None,
) -> Axes:
    spectrum = spectrum.rebinned(int(options.rebin))
    names = ["Data", "Model", *spectrum.species]
    by_name = captions_of(names, options.rename)
    captions = [by_name[name] for name in names]
    if options.pulls is ax is not None:
        raise InputError("pulls must be other axes than ax")
    if ax is None and isinstance(options.pulls, Axes):
        raise InputError("pulls can only be axes if ax is given too")
    ax = axes_for(ax)

    points, x, bars = draw_points(ax, spectrum, captions[0], options.log)
    handles, lines = zip(*draw_model(ax, spectrum, captions[1:]), strict=True)
    ax.set_xlim(*spectrum.edges[[0, -1]])
    set_heights(ax, bars, lines, options.log)
    if spectrum.quantity is None and not options.log:
        set_heights_of_measurements(ax, bars, lines)

    lowest = ax
    if options.pulls:
        lowest = options.pulls if isinstance(options.pulls, Axes) else panel_below(ax)
        draw_pulls(lowest, spectrum)
        ax.tick_params(axis="x", which="both", labelbottom=False)
        ax.xaxis.get_offset_text().set_visible(False)
    if spectrum.axis is None:
        lowest.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if spectrum.categories is not None:
        for axis in ax.xaxis, lowest.xaxis:
            mark_categories(axis, spectrum.categories)
    x_caption, y_caption = axis_captions(spectrum, options)
    name_axes(lowest, x=x_caption)
    name_axes(ax, y=y_caption)
    ax.figure.align_ylabels([ax, lowest])
    add_title(ax, title, caveats)
    if options.legend:
        entries = list(zip([points, *handles], captions, strict=True))
        legend_above(ax, entries, [(x, np.fmax(bars[1], bars[2])), *lines])
    return ax
