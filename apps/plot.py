#!/usr/bin/env python3
# /// script
# requires-python = ">=3.10"
# dependencies = ["h5py", "matplotlib>=3.6", "numpy", "pyyaml"]
# ///
"""Draws what an output file of knode holds, one picture a file, and prints their names."""

import argparse
import math
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any
from urllib.parse import unquote

try:
    import h5py
    import matplotlib
    import numpy as np
    import yaml
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
except ImportError as missing:
    print(f"knode-plot: {missing}: pip install h5py matplotlib pyyaml", file=sys.stderr)
    sys.exit(2)

Array = np.ndarray[Any, Any]
Pictures = Iterator[tuple[str, Figure]]

FORMAT_VERSION = 1
BLUE, RED = "#2b6cb0", "#c53030"
SHADES = [BLUE, "#7fb0e0", "#d3e4f5"]
MOST_PANELS, MOST_POINTS = 20, 10**6

# Users' names are neither TeX nor outlines.
matplotlib.rcParams.update(
    {"text.parse_math": False, "svg.fonttype": "none", "figure.constrained_layout.use": True}
)


def label(name: str) -> str:
    """XML cannot hold control characters."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", name)


def texts(dataset: Any) -> list[str]:
    return [name.decode(errors="replace") for name in dataset[()]]


def member(group: Any, name: str) -> Any:
    return group.get("%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F"))


@dataclass
class Spectrum:
    """Data beside a model, in bins."""

    title: str
    axis: str
    edges: Array
    data: Array
    model: Array
    errors: Array
    residuals: Array
    residual_name: str
    parts: dict[str, Array] = field(default_factory=dict)

    def draw(self) -> Figure:
        figure = Figure(figsize=(7.6, 4.8))
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
        x = (self.edges[1:] + self.edges[:-1]) / 2
        shown = [
            top.errorbar(x, self.data, self.errors, fmt="o", color="black", ms=3, lw=0.8),
            top.stairs(self.model, self.edges, color=BLUE, lw=1.8, baseline=None),
        ]
        for k, part in enumerate(self.parts.values()):
            shown.append(top.stairs(part, self.edges, color=f"C{k % 9 + 1}", baseline=None))
        names = ["data", "model", *map(label, self.parts)]
        top.legend(shown, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        top.set(title=label(self.title), ylabel="in each bin", xlim=self.edges[[0, -1]])
        if np.nanmin(self.data, initial=0) >= 0:
            top.set_ylim(bottom=0)
        finite = np.where(np.isfinite(self.residuals), self.residuals, np.nan)
        bottom.stairs(finite, self.edges, color=SHADES[1], fill=True)
        bottom.axhline(0, color="black", lw=0.8)
        reach = 1.15 * np.nanmax(np.abs(finite), initial=0) or 1
        bottom.set(xlabel=label(self.axis), ylabel=self.residual_name, ylim=(-reach, reach))
        return figure


def deviance_residuals(data: Array, model: Array) -> Array:
    """Their squares sum to the Poisson likelihood ratio, and empty bins need no care."""
    deviance = 2 * (model - data + np.where(data > 0, data * np.log(data / model), 0))
    return np.asarray(np.sign(data - model) * np.sqrt(np.maximum(deviance, 0)))


class JobLoader(yaml.BaseLoader):  # type: ignore[misc]
    """Reads YAML as knode does: words stay texts, `<<` merges, and an anchor can be set again."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        for source in listed(mapping.pop("<<", None) or []):
            mapping = source | mapping
        return mapping


@cache
def parse_job(text: str) -> dict[str, Any]:
    try:
        # PyYAML takes no tab for a space, as knode's parser does.
        job = yaml.load(text.replace("\t", " "), JobLoader)
    except (yaml.YAMLError, RecursionError, TypeError):
        print("warning: its job cannot be read, so binned fits are not drawn", file=sys.stderr)
        return {}
    return job if isinstance(job, dict) and isinstance(job.get("nodes"), dict) else {}


def job_of(file: Any) -> dict[str, Any]:
    """Empty if the model was not written in YAML."""
    return parse_job(file.attrs.get("job", ""))


def is_weighted(job: dict[str, Any], name: Any) -> bool:
    """Whether a node is a histogram with weights, or has one in its `in` or its formula."""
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


def has_weighted_data(job: dict[str, Any], node: dict[str, Any]) -> bool:
    """Whether it is a likelihood of weighted events, or takes sums of weights for counts."""
    if node.get("op") == "unbinned_nll":
        return "weights" in node
    observed = listed(node.get("in"))[1::2]
    return takes_counts(node) and any(is_weighted(job, name) for name in observed)


def takes_counts(node: dict[str, Any]) -> bool:
    return node.get("op") == "poisson" or node.get("variance") in ("pearson", "neyman", "cnp")


def resolved(value: float, step: float) -> str:
    """With at least four digits, and enough to show two of the step's."""
    if not (value and step and math.isfinite(value * step)):
        return f"{value:.4g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(abs(step))) + 2
    return f"{value:.{min(max(digits, 4), 17)}g}"


def has_flag(file: Any, flag: str) -> bool:
    return re.search(rf"\s{flag}[\s=]", file.attrs.get("command_line", "")) is not None


def caveat(file: Any) -> str:
    return ", not converged" if "fit" in file and not file["fit/converged"][()] else ""


def listed(setting: Any) -> list[Any]:
    return setting if isinstance(setting, list) else [setting]


def projections(file: Any) -> Pictures:
    nodes = job_of(file).get("nodes", {})
    for stored, observables in file.get("projections", {}).items():
        node = unquote(stored)
        species = listed(nodes.get(node, {}).get("species", []))
        for observable, group in observables.items():
            data, errors, model = (group[name][()] for name in ("data", "errors", "model"))
            weighted = not np.allclose(errors**2, data)
            residuals = (data - model) / errors if weighted else deviance_residuals(data, model)
            parts = {}
            for k, part in enumerate(group["species"] if len(group["species"]) > 1 else []):
                name = species[k].get("yield") if k < len(species) else None
                is_name = isinstance(name, str) and name not in parts
                parts[str(name) if is_name else f"species {k}"] = part
            axis, edges = unquote(observable), group["edges"][()]
            title = node + caveat(file)
            spectrum = Spectrum(title, axis, edges, data, model, errors, residuals, "pull", parts)
            yield f"projection_{node}_{axis}", spectrum.draw()


def binned_fits(file: Any) -> Pictures:
    """Each pair of a poisson or a chi2 whose two sides are outputs, or written out in the job."""
    job = {} if has_flag(file, "--points") else job_of(file)
    nodes, inputs = job.get("nodes", {}), job.get("inputs") or {}

    def array(setting: Any) -> Array | None:
        if isinstance(setting, str):
            if isinstance(stored := member(file.get("outputs", {}), setting), h5py.Dataset):
                return np.squeeze(stored[()]) if stored.size <= MOST_POINTS else None
            if has_flag(file, "--input") and f"{setting}=" in file.attrs["command_line"]:
                return None
            setting = inputs.get(setting, setting)
        with suppress(KeyError, TypeError, ValueError):
            if isinstance(setting, dict):
                first, last, count = map(float, setting["linspace"])
                return np.linspace(first, last, min(int(count), MOST_POINTS + 1))
            return np.squeeze(np.array(setting, dtype=float))
        return None

    for name, node in nodes.items():
        names = listed(node.get("in")) if node.get("op") in ("poisson", "chi2") else []
        for expected, observed in zip(names[::2], names[1::2], strict=False):
            model, data = array(expected), array(observed)
            if model is None or data is None or data.ndim != 1 or model.shape != data.shape:
                continue
            source = nodes.get(observed, {}) if isinstance(observed, str) else {}
            edges = array(source.get("edges")) if source.get("op") == "histogram" else None
            axis = str(listed(source.get("in"))[0])
            if edges is None or edges.shape != (len(data) + 1,) or not np.isfinite(edges).all():
                axis, edges = "bin", np.arange(len(data) + 1) - 0.5
            variance = array(node["variance"]) if "variance" in node else None
            kind = "pull"
            counted = takes_counts(node) and not is_weighted(job, observed)
            if counted and "covariance" not in node:
                errors, residuals = np.sqrt(np.abs(data)), deviance_residuals(data, model)
            elif variance is not None and "covariance" not in node:
                errors = np.sqrt(variance) + np.zeros_like(data)
                residuals = (data - model) / errors
            else:
                errors, residuals, kind = np.zeros_like(data), data - model, "data − model"
            spectrum = Spectrum(
                name + caveat(file), axis, edges, data, model, errors, residuals, kind
            )
            yield f"binned_{name}", spectrum.draw()


def correlations(file: Any) -> Pictures:
    if "fit" not in file or len(names := texts(file["fit/names"])) < 2:
        return
    covariance, n = file["fit/covariance"][()], len(names)
    sigma = np.sqrt(np.diag(covariance))
    matrix = covariance / np.outer(sigma, sigma)
    if not np.isfinite(matrix).any():
        return
    side = float(np.clip(3 + 0.35 * n, 5, 12))
    figure = Figure(figsize=(side + 1, side))
    axes = figure.subplots()
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="0.6")
    figure.colorbar(axes.imshow(matrix, cmap=colours, vmin=-1, vmax=1), shrink=0.7)
    ticks = range(0, n, math.ceil(n / 60))
    axes.set_xticks(ticks, [label(names[k]) for k in ticks], rotation=90, fontsize=8)
    axes.set_yticks(ticks, [label(names[k]) for k in ticks], fontsize=8)
    axes.set_title("Correlations" + caveat(file))
    for (i, j), value in np.ndenumerate(matrix if n <= MOST_PANELS else np.empty((0, 0))):
        if i != j and abs(value) >= 0.005:
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(j, i, f"{value:.2f}", ha="center", va="center", fontsize=7, color=colour)
    yield "correlations", figure


def views(group: Any, values: Array) -> Iterator[tuple[list[str], list[Array], Array]]:
    """Each pair of a grid's axes, or its only one, with the least value along the others."""
    names = texts(group["axes"])
    long = [k for k, extent in enumerate(values.shape) if extent > 1] or [0]
    for kept in combinations(long, min(len(long), 2)):
        others = tuple(k for k in range(values.ndim) if k not in kept)
        grids = [member(group["grid"], names[k])[()] for k in kept]
        yield [names[k] for k in kept], grids, np.fmin.reduce(values, axis=others)


def regions(
    title: str, names: list[str], grids: list[Array], height: Array, levels: dict[str, float]
) -> Figure:
    """Shades where the height is under each level. They rise."""
    figure = Figure(figsize=(7, 4.8))
    axes = figure.subplots()
    shades = SHADES[: len(levels)]
    bounds = [min(np.nanmin(height), *levels.values()) - 1, *levels.values()]
    axes.contourf(*grids, height.T, bounds, colors=shades)
    axes.set(title=title, xlabel=label(names[0]), ylabel=label(names[1]))
    point = Line2D([], [], marker="o", color="white", mec="black", ls="")
    shown = [*(Patch(color=shade) for shade in shades), point]
    figure.legend(shown, [*levels, "lowest"], loc="outside right center", frameon=False)
    return figure


def scans(file: Any) -> Pictures:
    if "scan" not in file or not np.isfinite(objective := file["scan/objective"][()]).any():
        return
    title = "Profile" if "names" in file["scan"] else "Scan"
    # With weights, no rise of the objective stands for a confidence level.
    job = job_of(file)
    weighted = any(has_weighted_data(job, node) for node in job.get("nodes", {}).values())
    title += " of a weighted likelihood" if weighted else ""
    lowest = np.unravel_index(np.nanargmin(objective), objective.shape)
    if any(n > 1 and k in (0, n - 1) for k, n in zip(lowest, objective.shape, strict=True)):
        title += ", from a lowest point on the grid's edge"
    for names, grids, rise in views(file["scan"], objective - np.nanmin(objective)):
        if len(names) == 1:
            figure = Figure(figsize=(7, 4.5))
            axes = figure.subplots()
            axes.plot(grids[0], rise, ".-", color=BLUE)
            axes.set(title=title, xlabel=label(names[0]), ylabel="Δ objective", ylim=(0, None))
            for sigmas in (k for k in (1, 2, 3) if k**2 < np.nanmax(rise) and not weighted):
                axes.axhline(sigmas**2, color="0.5", ls=":", lw=0.8)
                axes.text(1.01, sigmas**2, f"{sigmas} σ", transform=axes.get_yaxis_transform())
        else:
            # The quantiles of a chi-square with two degrees of freedom.
            levels = {f"{p:.1%}": -2 * math.log(1 - p) for p in (0.68269, 0.954499, 0.9973)}
            if weighted:
                levels = {f"Δ = {step}": step for step in (1, 4, 9)}
            figure = regions(title, names, grids, rise, levels)
            i, j = np.unravel_index(np.nanargmin(rise), rise.shape)
            figure.axes[0].plot(grids[0][i], grids[1][j], "o", color="white", mec="black")
        yield "_".join(["scan", *names]), figure


def intervals(file: Any) -> Pictures:
    if "interval" not in file or not np.isfinite(p_value := file["interval/p_value"][()]).any():
        return
    group = file["interval"]
    level, best = group["level"][()], dict(zip(texts(group["axes"]), group["best"], strict=True))
    for names, grids, confidence in views(group, 1 - p_value):
        if len(names) == 1:
            figure = Figure(figsize=(7, 4.5))
            axes = figure.subplots()
            axes.plot(grids[0], 1 - confidence, ".-", color=BLUE)
            axes.axhline(1 - level, color="0.5", ls=":", lw=0.8)
            title = f"Feldman-Cousins, {100 * level:g}%"
            if "bounds" in group and np.isfinite(bounds := group["bounds"][()]).all():
                axes.axvspan(*bounds, color=SHADES[2], zorder=0)
                title += ": " + " to ".join(resolved(end, np.ptp(bounds)) for end in bounds)
                if np.isin(bounds, grids[0][[0, -1]]).any():
                    title += ", reaching the grid's end"
            axes.set(title=title, xlabel=label(names[0]), ylabel="p-value", ylim=(0, 1.03))
        else:
            levels = {f"{100 * p:.4g}%": p for p in sorted({0.6827, level, 0.99})}
            figure = regions("Feldman-Cousins regions", names, grids, confidence, levels)
            figure.axes[0].plot(best[names[0]], best[names[1]], "o", color="white", mec="black")
        yield "_".join(["interval", *names]), figure


def toys(file: Any) -> Pictures:
    """Pulls, or the fitted values of toys without errors."""
    if "toys" not in file or not (good := file["toys/converged"][()] == 1).any():
        return
    group = file["toys"]
    names, truth = texts(group["names"]), group["truth"][()]
    values, errors = group["values"][()][good], group["errors"][()][good]
    has_pulls = bool(np.isfinite(errors).any())
    samples = ((values - truth) / errors if has_pulls else values).T
    for first in range(0, len(names), MOST_PANELS):
        page = range(first, min(first + MOST_PANELS, len(names)))
        columns = math.ceil(math.sqrt(len(page)))
        rows = math.ceil(len(page) / columns)
        figure = Figure(figsize=(1.5 + 2.6 * columns, 1 + 2 * rows))
        figure.suptitle(f"{'Pulls' if has_pulls else 'Values'} of {good.sum()} of {len(good)} toys")
        for k in page:
            axes = figure.add_subplot(rows, columns, k - first + 1)
            axes.set_title(label(names[k]), fontsize=10)
            axes.locator_params(nbins=4)
            if not len(sample := samples[k][np.isfinite(samples[k])]):
                continue
            # The outermost bins take what lies beyond.
            edges = np.linspace(-5, 5, 41) if has_pulls else np.histogram_bin_edges(sample, 40)
            counts, _ = np.histogram(np.clip(sample, edges[0], edges[-1]), edges)
            axes.stairs(counts, edges, color=SHADES[1], fill=True)
            if has_pulls:
                x = np.linspace(-5, 5, 200)
                area = len(sample) * (edges[1] - edges[0])
                axes.plot(x, area * np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi), color=RED, lw=1)
            else:
                axes.axvline(truth[k], color=RED, lw=1)
            mean, width = sample.mean(), sample.std()
            summary = f"mean {mean:.2f}\nwidth {width:.2f}"
            if not has_pulls:
                summary = f"mean {resolved(mean, width)}\nwidth {width:.4g}"
            axes.text(0.03, 0.97, summary, transform=axes.transAxes, va="top", fontsize=8)
        yield "toys" if first == 0 else f"toys_{first // MOST_PANELS + 1}", figure


def outputs(file: Any) -> Pictures:
    """Vectors as curves, and matrices as images."""
    found: list[Any] = []
    if "outputs" in file:
        file["outputs"].visititems(lambda _, item: found.append(item))
    for dataset in found:
        if not isinstance(dataset, h5py.Dataset) or dataset.dtype.kind not in "iuf":
            continue
        if not 1 < dataset.size <= MOST_POINTS or (array := np.squeeze(dataset[()])).ndim > 2:
            continue
        name = ".".join(map(unquote, dataset.name.split("/")[2:]))
        figure = Figure(figsize=(7, 4.5))
        axes = figure.subplots()
        if array.ndim == 1:
            axes.plot(array, ".-" if len(array) <= 200 else "-", color=BLUE, lw=1)
        else:
            figure.colorbar(axes.imshow(array, aspect="auto", interpolation="nearest"))
        axes.locator_params("x" if array.ndim == 1 else "both", integer=True)
        axes.set(title=label(name), xlabel="element" if array.ndim == 1 else "column")
        yield f"output_{name}", figure


def pictures(file: Any, with_outputs: bool) -> Pictures:
    drawn = False
    for draw in projections, binned_fits, correlations, scans, intervals, toys:
        for picture in draw(file):
            drawn = True
            yield picture
    if with_outputs or not drawn:
        yield from outputs(file)


def save(figure: Figure, path: Path) -> None:
    """The file appears whole or not at all. A symbolic link is followed, and not replaced."""
    target = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".knode-") as folder:
        figure.savefig(draft := Path(folder) / path.name, dpi=110)
        os.replace(draft, target)


def announce(path: Path) -> None:
    """The other pictures are still drawn if the reader of a pipe has left."""
    try:
        print(path, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def plot(source: Path, folder: Path, kind: str, with_outputs: bool) -> None:
    source.open("rb").close()
    if not h5py.is_hdf5(source):
        raise ValueError("it is not an HDF5 file")
    taken: set[str] = set()
    with h5py.File(source) as file, np.errstate(all="ignore"):
        if "knode_version" not in file.attrs:
            raise ValueError("knode did not write it")
        if file.attrs["format_version"] > FORMAT_VERSION:
            raise ValueError(f"it needs the knode-plot of knode {file.attrs['knode_version']}")
        for name, figure in pictures(file, with_outputs):
            stem = re.sub(r"[^\w.-]", "_", f"{source.stem}_{name}").encode()[:200]
            name = stem.decode(errors="ignore")
            repeats = (f"{name}_{k}" for k in range(2, len(taken) + 3))
            name = next(each for each in (name, *repeats) if each not in taken)
            taken.add(name)
            folder.mkdir(parents=True, exist_ok=True)
            save(figure, path := folder / f"{name}.{kind}")
            announce(path)
    if not taken:
        raise ValueError("it holds nothing to draw")


def main() -> int:
    parser = argparse.ArgumentParser(prog="knode-plot", description=__doc__)
    parser.add_argument("result", type=Path, metavar="RESULT.h5")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="(that of the result)")
    parser.add_argument("--format", choices=["png", "svg", "pdf"], default="png")
    parser.add_argument("--outputs", action="store_true", help="also each vector and matrix")
    flags = parser.parse_args()
    try:
        plot(flags.result, flags.output or flags.result.parent, flags.format, flags.outputs)
    except (OSError, KeyError, ValueError) as error:
        place = getattr(error, "filename", None) or flags.result
        print(f"knode-plot: {place}: {getattr(error, 'strerror', None) or error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
