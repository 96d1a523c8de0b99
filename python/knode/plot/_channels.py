"""The channels of a fitted workspace, and the colours of their samples."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ._axes import LUMA, Rgb, background, foreground, palette
from ._source import Array, Source
from ._spectrum import Spectrum, numbered_edges


@dataclass(frozen=True)
class Stack:
    """One channel, or several in a row, either before or after the fit."""

    # The species of the spectrum are the samples, and its model is their sum.
    spectrum: Spectrum
    # The uncertainty of the model in each bin. It is NaN where the fit gave none.
    errors: Array
    # The number of bins of each channel, by the channel's name.
    bins: dict[str, int]
    # The samples' names from the smallest sample to the largest, as they are before the fit.
    by_size: list[str]


def natural_key(name: str) -> list[str | int]:
    """Returns a key by which "SR2" is sorted before "SR10"."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"([0-9]+)", name))]


def channel_paths(source: Source) -> dict[str, dict[str, str]]:
    """Returns the path of each channel's group, by workspace and channel.

    The names are sorted, because an output file does not keep the order of its groups.
    """

    def members(group: str) -> dict[str, str]:
        found = source.members(group)
        return {name: found[name] for name in sorted(sorted(found), key=natural_key)}

    # Only a fit writes the yields.
    nodes = {node: members(path) for node, path in members("/channels").items()}
    return {
        node: paths
        for node, paths in nodes.items()
        if all(f"{path}/postfit_errors" in source for path in paths.values())
    }


def sample_names(source: Source, paths: Collection[str]) -> list[str]:
    """Returns the samples of these channels, in the order in which they first appear."""
    return list(dict.fromkeys(name for path in paths for name in source.texts(f"{path}/names")))


def read_stack(source: Source, paths: dict[str, str], prefit: bool) -> Stack:
    """Puts the channels' bins in a row. A sample has no yield in a channel that lacks it."""
    names = sample_names(source, paths.values())
    bins = {channel: source.size(f"{path}/data") for channel, path in paths.items()}

    def in_a_row(dataset: str) -> Array:
        return np.concatenate([source[f"{path}/{dataset}"] for path in paths.values()], dtype=float)

    def table(stage: str) -> Array:
        blocks = [np.zeros((len(names), count)) for count in bins.values()]
        for block, path in zip(blocks, paths.values(), strict=True):
            rows = [names.index(name) for name in source.texts(f"{path}/names")]
            np.add.at(block, rows, source[f"{path}/{stage}"])
        return np.hstack(blocks)

    stage = "prefit" if prefit else "postfit"
    data, rows = in_a_row("data"), table(stage)
    spectrum = Spectrum(
        None,
        numbered_edges(len(data)),
        data,
        rows.sum(axis=0),
        "Events",
        is_poisson=True,
        species=dict(zip(names, rows, strict=True)),
    )
    order = np.argsort(table("prefit").sum(axis=1), kind="stable")
    return Stack(spectrum, in_a_row(f"{stage}_errors"), bins, [names[k] for k in order])


def appearance(colours: Array) -> Array:
    """Converts colours to Ottosson's Oklab space, where a distance says how different two look."""
    to_cones = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
    to_lab = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
    return np.asarray(np.cbrt(colours**2.2 @ np.transpose(to_cones)) @ np.transpose(to_lab))


def fill_colours(names: Sequence[str]) -> dict[str, Rgb]:
    """Returns a colour for each name.

    The style's colours come first, faded so that the data stand out on them. A colour of the style
    that looks like an earlier one is skipped. Each further colour is the one that looks least like
    those that are taken.
    """
    taken = [np.array(foreground()), background()]
    for colour in palette():
        faded = 0.25 * background() + 0.75 * np.array(colour)
        distances = np.linalg.norm(appearance(np.array(taken)) - appearance(faded), axis=1)
        if colour != foreground() and distances.min() > 0.06:
            taken.append(faded)
    spare = np.array(list(product(np.linspace(0.2, 0.95, 7), repeat=3)))
    is_visible = (np.abs((spare - foreground()) @ LUMA) > 0.33) & (
        np.abs((spare - background()) @ LUMA) > 0.12
    )
    spare = spare[is_visible & (np.ptp(spare, axis=1) < 0.65)] if is_visible.any() else spare
    looks = appearance(spare)
    while len(taken) < len(names) + 2:
        distances = np.linalg.norm(looks[:, None] - appearance(np.array(taken)), axis=2)
        taken.append(spare[distances.min(axis=1).argmax()])
    return {name: (r, g, b) for name, (r, g, b) in zip(names, taken[2:], strict=False)}
