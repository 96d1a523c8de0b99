"""Makes and labels axes, with colours and sizes that come from the active style."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .._errors import InputError
from ._captions import Caption, plain
from ._source import Array

Size = tuple[float, float]
Rgb = tuple[float, float, float]

WARNING_COLOUR = "#c53030"
# How bright red, green and blue look.
LUMA = np.array([0.299, 0.587, 0.114])


def setting(name: Any) -> Any:
    return matplotlib.rcParams[name]


def text_size() -> float:
    """Returns the size of the style's tick labels in points. Markers and notes are scaled by it."""
    return float(FontProperties(size=setting("xtick.labelsize")).get_size_in_points())


def foreground() -> Rgb:
    """Returns the colour of data and of guiding lines."""
    colour: Rgb = to_rgb(setting("text.color"))
    return colour


def background() -> Array:
    """Returns the colour of the background."""
    *rgb, opacity = to_rgba(setting("axes.facecolor"))
    return np.array(rgb) if opacity else np.ones(3)


def palette() -> list[Rgb]:
    """Returns the style's colours, except the data's and those that fade into the background."""
    cycle = map(to_rgb, setting("axes.prop_cycle").by_key().get("color", []))
    visible = (colour for colour in cycle if abs(LUMA @ (colour - background())) > 0.2)
    return [colour for colour in visible if colour != foreground()] or [foreground()]


def tint(strength: float) -> Rgb:
    """Returns the style's first colour, faded into the background.

    It is opaque, as EPS requires.
    """
    red, green, blue = background() + strength * (palette()[0] - background())
    return red, green, blue


def scaled(size: Size) -> Size:
    """Scales a figure's size in inches from text of 10 points to the style's text."""
    return size[0] * text_size() / 10, size[1] * text_size() / 10


def layout() -> ConstrainedLayoutEngine:
    """Returns a layout whose margins grow with the style's text."""
    margin = 0.005 * text_size()
    return ConstrainedLayoutEngine(w_pad=1.5 * margin, h_pad=margin)


def pyplot_figure(size: Size | None = None) -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout=layout())


def bare_figure(size: Size) -> Figure:
    """Returns a figure that pyplot does not know of, and that needs no display."""
    return Figure(figsize=size, layout=layout())


def axes_for(ax: Axes | None, size: Size | None = None) -> Axes:
    """Returns the user's axes, or those of a new figure."""
    if ax is None:
        return pyplot_figure(size).add_subplot()
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be matplotlib axes or None, but is {type(ax).__name__}")
    return ax


def panel_below(ax: Axes) -> Axes:
    """Gives the lowest quarter of the axes' place to new axes with the same x axis."""
    # In matplotlib 3.6, axes that are not in a grid lack the method.
    if not hasattr(ax, "get_subplotspec") or (place := ax.get_subplotspec()) is None:
        left, bottom, width, height = ax.get_position().bounds
        ax.set_position((left, bottom + 0.27 * height, width, 0.73 * height))
        return ax.figure.add_axes((left, bottom, width, 0.23 * height), sharex=ax)
    is_managed = isinstance(ax.figure.figure.get_layout_engine(), ConstrainedLayoutEngine)
    rows = place.subgridspec(2, 1, height_ratios=[3.4, 1], hspace=0 if is_managed else 0.08)
    ax.set_subplotspec(rows[0])
    return ax.figure.add_subplot(rows[1], sharex=ax)


def name_axes(ax: Axes, x: Caption | None = None, y: Caption | None = None) -> None:
    if x is not None:
        ax.set_xlabel(x.text, **x.style)
    if y is not None:
        ax.set_ylabel(y.text, **y.style)


def room_for_ticks(least: Size, captions: Sequence[Caption]) -> Size:
    """Returns a figure's size in inches, grown so that `name_ticks` can turn its texts upright."""
    line, longest = text_size() / 72, max(len(caption.text) for caption in captions)
    if 0.65 * longest * line * len(captions) < 0.6 * least[0]:
        return least
    width = min(1.4 * len(captions) + 10, 200) * line
    return max(least[0], width), least[1] + 0.55 * longest * line


def name_ticks(ax: Axes, places: Array, captions: Sequence[Caption]) -> None:
    """Writes texts under the x axis. Crowded texts are turned upright, and shrunk if need be."""
    points_per_unit = 0.85 * ax.bbox.width * 72 / ax.figure.dpi / np.ptp(ax.get_xlim())
    lengths = 0.65 * text_size() * np.array([len(caption.text) for caption in captions])
    gaps = np.diff(places) * points_per_unit
    is_crowded = ((lengths[1:] + lengths[:-1]) / 2 > gaps).any()
    size = float(np.clip(gaps.min(initial=np.inf), 0.5 * text_size(), text_size()))
    ax.set_xticks(places)
    # The texts are set once their labels know whether to parse them.
    for label, caption in zip(ax.set_xticklabels(["-"] * len(places)), captions, strict=True):
        label.set(rotation=90 if is_crowded else 0, fontsize=size, **caption.style)
    ax.set_xticklabels([caption.text for caption in captions])


def guide(ax: Axes, height: float) -> None:
    ax.axhline(height, color="0.5", ls=":", lw=0.08 * text_size(), zorder=1)


def add_title(ax: Axes, title: str | None, caveats: Sequence[str] = ()) -> None:
    """Puts the caveats into the title or, without a title, along the right edge.

    At the edge they hide neither the data nor an experiment's label.
    """
    if title is not None:
        caption = plain(", ".join([title, *caveats]))
        ax.set_title(caption.text, **caption.style)
    elif caveats:
        caption = plain(", ".join(caveats))
        ax.annotate(
            caption.text,
            (1, 1),
            xytext=(0.4 * text_size(), 0),
            xycoords="axes fraction",
            textcoords="offset points",
            rotation=90,
            ha="left",
            va="top",
            color=WARNING_COLOUR,
            fontsize=0.9 * text_size(),
            **caption.style,
        )
