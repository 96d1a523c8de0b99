"""The stacked yields of a workspace's samples beside the data, with a panel of their ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._errors import InputError
from ._axes import (
    Rgb,
    Size,
    add_title,
    axes_for,
    background,
    foreground,
    name_axes,
    name_ticks,
    panel_below,
    room_for_ticks,
    setting,
    text_size,
)
from ._captions import Caption, captions_of, plain
from ._channels import Stack, channel_paths, fill_colours, read_stack, sample_names
from ._draw_spectrum import (
    Line,
    Options,
    axis_captions,
    check_flags,
    draw_points,
    draw_steps,
    set_heights,
    steps,
    tick_within,
)
from ._fits import with_edges
from ._legends import Entries, legend_above, legend_outside
from ._source import Array, Result, Source, choose, listing, opened

# A ratio above this one is shown as an arrow at the top of the panel.
LARGEST_RATIO = 3.0
# With more samples than this, a new figure gets room for a legend beside the axes.
MOST_SAMPLES_INSIDE = 9


@dataclass(frozen=True)
class SharedStyle:
    """The colours and the texts that all pictures of one result share."""

    colours: dict[str, Rgb]
    captions: dict[str, Caption]


def shared_style(source: Source, rename: Mapping[str, str] | None = None) -> SharedStyle:
    channels = [each for paths in channel_paths(source).values() for each in paths.items()]
    samples = sample_names(source, [path for _, path in channels])
    names = ["Data", "Model", "Uncertainty", *samples, *(name for name, _ in channels)]
    return SharedStyle(fill_colours(samples), captions_of(dict.fromkeys(names), rename))


def stack_size(stack: Stack, shared: SharedStyle, least: Size, has_legend_outside: bool) -> Size:
    """Returns a figure's size with room for the channels' names and a legend beside the axes."""
    width, height = least
    if len(stack.bins) > 1:
        width, height = room_for_ticks(least, [shared.captions[name] for name in stack.bins])
    if has_legend_outside:
        names = ["Uncertainty", *stack.spectrum.species]
        longest = min(max(len(shared.captions[name].text) for name in names), 40)
        width += (1 + (len(names) + 1) // 14) * (0.55 * longest + 4) * text_size() / 72
    return width, height


def draw_samples(
    ax: Axes, stack: Stack, shared: SharedStyle, log: bool
) -> tuple[Entries, list[Line]]:
    """Stacks positive yields upwards from zero, and negative yields downwards.

    Returns the legend's entries from the top down, and the stack's upper and lower outline.
    """
    spectrum, entries = stack.spectrum, []
    ends = np.zeros((2, len(spectrum.data)))
    # On a logarithmic axis, a small sample would vanish on top of a large one.
    for name in stack.by_size if log else spectrum.species:
        row, caption = spectrum.species[name] * spectrum.scale, shared.captions[name]
        row = np.where(np.isfinite(row), row, 0)
        style: dict[str, Any] = {"fill": True, "color": shared.colours[name], "linewidth": 0}
        start, ends = ends, ends + [np.maximum(row, 0), np.minimum(row, 0)]
        handle = ax.stairs(ends[0], spectrum.edges, baseline=start[0], label=caption.text, **style)
        if (row < 0).any() and not log:
            ax.stairs(ends[1], spectrum.edges, baseline=start[1], label="_negative", **style)
        entries.append((handle, caption))
    if ends[1].any() and not log:
        ax.axhline(0, color=foreground(), lw=0.08 * text_size(), marker="")
    return entries[::-1], [steps(spectrum, end) for end in ends]


def draw_band(ax: Axes, edges: Array, middle: Array, errors: Array, label: str) -> Any:
    """Hatches the bins that have an error. Returns the legend's handle, or None if none has."""
    if not (known := np.isfinite(middle + errors)).any():
        return None
    low, high = np.where(known, [middle - errors, middle + errors], np.nan)
    colour = tuple(0.7 * np.array(foreground()) + 0.3 * background())
    style: dict[str, Any] = {"hatch": "////", "edgecolor": colour, "linewidth": 0, "zorder": 2}
    return ax.stairs(high, edges, baseline=low, fill=False, label=label, **style)


def set_logarithmic_heights(ax: Axes, points: Array, total: Array, outline: list[Line]) -> None:
    """Sets the y axis with room for the samples under the lowest total.

    The axis does not reach down to vanishing counts.
    """
    tops = np.concatenate([y for _, y in outline])
    high = tops[np.isfinite(tops)].max(initial=0) or 1
    lows = np.r_[points, total]
    low = 0.1 * lows[lows > 1e-4 * min(high, 1)].min(initial=high)
    ax.set_ylim(low, high * (high / low) ** 0.06)
    ax.set_yscale("log")


def draw_ratio(ax: Axes, stack: Stack, marker_size: float) -> None:
    """Divides the data and the band by the model, in the bins where the model is positive."""
    spectrum, edges = stack.spectrum, stack.spectrum.edges
    model = np.where(spectrum.model > 0, spectrum.model, np.nan)
    ratio, errors, band = spectrum.data / model, spectrum.errors() / model, stack.errors / model
    x, known = (edges[1:] + edges[:-1]) / 2, np.isfinite(ratio)
    style: dict[str, Any] = {"color": foreground(), "markeredgewidth": 0, "zorder": 3}
    bars: dict[str, Any] = {"ms": marker_size, "elinewidth": marker_size / 4, "capsize": 0}
    ax.errorbar(x[known], ratio[known], errors[:, known], fmt="o", **bars, **style)
    draw_band(ax, edges, np.ones(len(x)), band, "_band")
    ax.axhline(1, color=foreground(), lw=0.08 * text_size(), marker="")

    distances = np.r_[ratio + errors[1] - 1, 1 - ratio + errors[0], band]
    reach = 1.1 * distances[np.isfinite(distances)].max(initial=0) or 1
    low, high = max(1 - reach, -0.15), min(1 + reach, LARGEST_RATIO)
    ax.set(xlim=edges[[0, -1]], ylim=(low, high))
    # Data in a bin that expects nothing are beyond any range.
    is_beyond = (ratio > high) | ((spectrum.model <= 0) & (spectrum.data >= 0.5))
    if is_beyond.any():
        heights = np.full(is_beyond.sum(), high - 0.07 * (high - low))
        ax.plot(x[is_beyond], heights, "^", ms=1.7 * marker_size, label="_beyond", **style)
    step = tick_within(high - 1)
    ax.set_yticks([1 - step, 1, 1 + step])
    ax.ticklabel_format(axis="y", useOffset=False)
    caption = plain("Data / model")
    ax.set_ylabel(caption.text, loc="center", **caption.style)


def name_bins(ax: Axes, lowest: Axes, stack: Stack, shared: SharedStyle) -> None:
    """Numbers the bins of one channel, or names and separates several channels."""
    if len(stack.bins) == 1:
        lowest.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    else:
        borders = np.cumsum([0, *stack.bins.values()]) - 0.5
        captions = [shared.captions[name] for name in stack.bins]
        name_ticks(lowest, (borders[1:] + borders[:-1]) / 2, captions)
        for each in dict.fromkeys([ax, lowest]):
            each.tick_params(axis="x", which="both", length=0)
            for border in borders[1:-1]:
                each.axvline(border, color="0.6", lw=0.05 * text_size(), marker="", zorder=1.5)
    for each in ax, lowest:
        each.tick_params(axis="x", which="minor", length=0)


def draw_stack(
    ax: Axes,
    stack: Stack,
    shared: SharedStyle,
    options: Options,
    caveats: Sequence[str],
    title: str | None,
) -> tuple[Entries, list[Line]]:
    """Draws all but the legend. Returns its entries, and the outline that it must not hide.

    The option `pulls` stands for the panel of the ratio.
    """
    spectrum, log = stack.spectrum, options.log
    points, x, bars = draw_points(ax, spectrum, shared.captions["Data"], log)
    samples, outline = draw_samples(ax, stack, shared, log)
    style: dict[str, Any] = {"color": foreground(), "linewidth": 0.1 * text_size(), "zorder": 2.5}
    line, _ = draw_steps(ax, spectrum, spectrum.model, label=shared.captions["Model"].text, **style)
    total, errors = spectrum.model * spectrum.scale, stack.errors * spectrum.scale
    entries = [(points, shared.captions["Data"]), (line, shared.captions["Model"])]
    if band := draw_band(ax, spectrum.edges, total, errors, shared.captions["Uncertainty"].text):
        entries.append((band, shared.captions["Uncertainty"]))
    outline += [steps(spectrum, total + errors), (x, bars[2])]

    ax.set_xlim(*spectrum.edges[[0, -1]])
    if log:
        set_logarithmic_heights(ax, bars[1], total, outline)
        if (outline[1][1] < -0.01 * outline[0][1]).any():
            caveats = [*caveats, "negative yields are not shown"]
    else:
        set_heights(ax, bars, outline, log=False)

    lowest = ax
    if options.pulls:
        lowest = options.pulls if isinstance(options.pulls, Axes) else panel_below(ax)
        draw_ratio(lowest, stack, points.lines[0].get_markersize())
        ax.tick_params(axis="x", which="both", labelbottom=False)
        ax.xaxis.get_offset_text().set_visible(False)
    if spectrum.axis is None:
        name_bins(ax, lowest, stack, shared)
    x_caption, y_caption = axis_captions(spectrum, options)
    if len(stack.bins) == 1 or options.label is not None:
        name_axes(lowest, x=x_caption)
    name_axes(ax, y=y_caption)
    ax.figure.align_ylabels([ax, lowest])
    add_title(ax, title, caveats)
    return [*entries, *samples], outline


def chosen_channels(
    source: Source, channel: str | Sequence[str] | None, node: str | None
) -> dict[str, str]:
    """Returns the paths of the wanted channels' groups, by the channels' names."""
    if not (nodes := channel_paths(source)):
        raise InputError("the result has no channels, which only the fit of a workspace has")
    if channel is None:
        return nodes[choose("node", node, nodes)]
    if node is not None:
        nodes = {node: nodes[choose("node", node, nodes)]}
    choices = dict.fromkeys(name for paths in nodes.values() for name in paths)
    given = channel if isinstance(channel, list | tuple) else [channel]
    names = [choose("channel", name, choices) for name in given]
    if not names or len(set(names)) < len(names):
        raise InputError(f"name one or more different channels out of {listing(choices)}")
    if not (holders := [each for each, paths in nodes.items() if paths.keys() >= set(names)]):
        raise InputError(f"the channels {listing(names)} belong to different workspaces")
    paths = nodes[choose("node", node, holders)]
    return {name: paths[name] for name in names}


def yields(
    result: Result,
    channel: str | Sequence[str] | None = None,
    *,
    node: str | None = None,
    prefit: bool = False,
    ax: Axes | None = None,
    ratio: bool | Axes = True,
    log: bool = False,
    edges: ArrayLike | None = None,
    label: str | None = None,
    legend: bool = True,
    rename: Mapping[str, str] | None = None,
) -> Axes:
    """Draws the stacked samples of a workspace, their total with its uncertainty, and the data.

    A sample has the same colour in every picture of a result. Negative yields are stacked
    downwards from zero. The band of the uncertainty is left out if the fit gave no errors.

    Args:
        result: The result of a workspace's fit, or the path of its output file.
        channel: A channel's name, or a list of channels to draw side by side. By default, all
            channels are drawn side by side, in the order of their names.
        node: The workspace's name. It is needed only if the fit has several to choose from.
        prefit: Whether to show the yields before the fit, in place of those after it.
        ax: The axes to draw on. By default, pyplot makes a new figure.
        ratio: True takes a panel for data / model from the bottom of the axes, and False leaves
            the ratio out. Given other axes, the ratio is drawn on those.
        log: Whether the y axis is logarithmic. The smallest sample is then at the bottom.
        edges: The edges of a single channel's bins. By default, the bins are numbered. Counts in
            unequal bins are scaled to the commonest width, which the y axis names.
        label: The text of the x axis. It may hold mathtext, and may end with a unit, as in
            "mass [GeV]".
        legend: Whether to draw a legend. The y axis is extended until the legend hides nothing.
            A long legend goes beside the axes.
        rename: Texts by the names "Data", "Model" and "Uncertainty", and by those of the samples
            and the channels. They may hold mathtext.

    Returns:
        The main axes. A new panel for the ratio is the last of its figure's axes.

    Raises:
        InputError: If an argument is wrong, or the result has no such channel.
    """
    check_flags(prefit=prefit)
    if not isinstance(ratio, bool | np.bool_ | Axes):
        raise InputError(f"ratio must be True, False or matplotlib axes, but is {ratio!r}")
    if isinstance(ratio, Axes) and (ax is None or ratio is ax):
        raise InputError("ratio can only be axes if other axes are given as ax")
    options = Options(pulls=ratio, log=log, label=label, legend=legend)
    with opened(result) as source:
        stack = read_stack(source, chosen_channels(source, channel, node), prefit)
        if edges is not None:
            if len(stack.bins) > 1:
                raise InputError(f"edges need one channel; the choices are {listing(stack.bins)}")
            stack = replace(stack, spectrum=with_edges(stack.spectrum, edges))
        shared = shared_style(source, rename)
        is_outside = legend and ax is None and len(stack.spectrum.species) > MOST_SAMPLES_INSIDE
        ax = axes_for(ax, stack_size(stack, shared, setting("figure.figsize"), is_outside))
        caveats = [] if prefit else source.fit_caveats
        entries, outline = draw_stack(ax, stack, shared, options, caveats, None)
        if is_outside:
            legend_outside(ax, entries)
        elif legend:
            legend_above(ax, entries, outline)
        if legend and len(stack.bins) > 1 and (box := ax.get_legend()) is not None:
            # The channels' separators pass behind the legend.
            box.set_frame_on(True)
            box.get_frame().set(facecolor=tuple(background()), linewidth=0, alpha=1)
        return ax
