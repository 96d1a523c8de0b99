"""Every picture of an output file, each on a figure of its own and with a title."""

from collections.abc import Iterator
from urllib.parse import unquote

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._axes import add_title, bare_figure, palette, scaled
from ._captions import plain
from ._channels import channel_paths, read_stack
from ._correlations import correlation_matrix, draw_matrix, matrix_size, parameter_captions
from ._draw_spectrum import Options, draw_spectrum
from ._exclusion import draw_exclusion, exclusion_size, usual_coordinates
from ._find_spectra import binned_terms, projection_paths, read_projection
from ._grids import default_views, draw_interval, draw_scan
from ._legends import legend_outside
from ._limits import draw_distributions, draw_limit, has_curve, tested_group
from ._maps import draw_map, map_paths, map_size, read_map
from ._patches import has_points, read_points
from ._ranking import USUAL_ROWS, draw_ranking, ranking_size
from ._source import MOST_POINTS, Source
from ._spectrum import Spectrum
from ._toys import MOST_PANELS, Toys, add_panels, table_size
from ._yields import SharedStyle, draw_stack, shared_style, stack_size

Pictures = Iterator[tuple[str, Figure]]


def new_picture() -> tuple[Figure, Axes]:
    figure = bare_figure(scaled((7, 4.8)))
    return figure, figure.add_subplot()


def spectra(source: Source) -> Iterator[tuple[str, str, Spectrum]]:
    """Yields the name of each spectrum's picture, its title and the spectrum."""
    for node, paths in projection_paths(source).items():
        for name, path in paths.items():
            yield f"projection_{node}_{name}", node, read_projection(source, node, name, path)
    for name, spectrum in binned_terms(source).items():
        yield f"binned_{name}", name, spectrum


def fits(source: Source, options: Options) -> Pictures:
    for name, title, spectrum in spectra(source):
        figure, ax = new_picture()
        draw_spectrum(ax, spectrum, options, source.fit_caveats, title)
        yield name, figure
    for node, paths in map_paths(source).items():
        for name, path in paths.items():
            figure = bare_figure(map_size(3))
            axes = figure.subplots(1, 3, sharex=True, sharey=True)
            draw_map(axes, read_map(source, node, path), options, source.fit_caveats, node)
            yield f"map_{node}_{name}", figure


def before_and_after(
    source: Source, channel: str, path: str, shared: SharedStyle, log: bool
) -> Figure:
    """Draws a channel before and after the fit, with the same y axes and one legend."""
    stacks = [read_stack(source, {channel: path}, prefit) for prefit in (True, False)]
    figure = bare_figure(stack_size(stacks[0], shared, scaled((10, 4.8)), True))
    title = plain(channel)
    figure.suptitle(title.text, **title.style)
    (left, right), panels = figure.subplots(2, 2, sharex="col", height_ratios=[3.4, 1])
    options = [Options(pulls=panel, log=log) for panel in panels]
    before, _ = draw_stack(left, stacks[0], shared, options[0], [], "Before the fit")
    after, _ = draw_stack(right, stacks[1], shared, options[1], source.fit_caveats, "After the fit")
    ticks = max(panels, key=lambda panel: panel.get_ylim()[1]).get_yticks()
    for panel in panels:
        panel.set_yticks(ticks)
    for pair in (left, right), panels:
        ends = np.array([ax.get_ylim() for ax in pair])
        for ax in pair:
            ax.set_ylim(ends.min(), ends.max())
    # Only one of the two may have a band.
    legend_outside(right, max(after, before, key=len))
    return figure


def channels(source: Source, log: bool) -> Pictures:
    if not (nodes := channel_paths(source)):
        return
    shared = shared_style(source)
    for node, paths in nodes.items():
        for channel, path in paths.items():
            yield f"yields_{node}_{channel}", before_and_after(source, channel, path, shared, log)
        if len(paths) > 1:
            stack = read_stack(source, paths, prefit=False)
            figure = bare_figure(stack_size(stack, shared, scaled((7, 4.8)), True))
            # On a linear axis, a large control region would flatten the signal regions.
            totals = stack.spectrum.model[stack.spectrum.model > 0]
            options = Options(log=log or totals.max(initial=0) > 50 * totals.min(initial=np.inf))
            ax, title = figure.add_subplot(), "All channels after the fit"
            legend_outside(ax, draw_stack(ax, stack, shared, options, source.fit_caveats, title)[0])
            yield f"yields_{node}", figure


def patchset(source: Source) -> Pictures:
    if has_points(source):
        labels = usual_coordinates(points := read_points(source))
        figure = bare_figure(exclusion_size(points, labels, scaled((8, 4.8))))
        draw_exclusion(figure.add_subplot(), source, points, labels, titled=True)
        yield "exclusion", figure


def correlations(source: Source) -> Pictures:
    if len(names := source.texts("/fit/names")) < 2:
        return
    if np.isfinite(matrix := correlation_matrix(source)).any():
        figure, captions = bare_figure(matrix_size(len(names))), parameter_captions(source, None)
        draw_matrix(ax := figure.add_subplot(), matrix, [captions[name] for name in names])
        add_title(ax, "Correlations", source.fit_caveats)
        yield "correlations", figure


def grids(source: Source) -> Pictures:
    for kind, draw in ("scan", draw_scan), ("interval", draw_interval):
        for names in default_views(source, f"/{kind}"):
            figure, ax = new_picture()
            draw(ax, source, names, titled=True)
            yield "_".join([kind, *names]), figure


def toys(source: Source) -> Pictures:
    if "/toys/names" not in source or not (study := Toys(source)).converged:
        return
    kind = "Pulls" if study.has_pulls else "Values"
    for page, first in enumerate(range(0, len(study.names), MOST_PANELS), start=1):
        names = study.names[first : first + MOST_PANELS]
        figure = bare_figure(table_size(len(names)))
        figure.suptitle(f"{kind} of {study.converged} of {study.count} toys")
        for ax, name in zip(add_panels(figure, len(names)), names, strict=True):
            study.draw(ax, name)
        yield "toys" if page == 1 else f"toys_{page}", figure


def tests(source: Source) -> Pictures:
    if has_curve(source):
        figure, ax = new_picture()
        draw_limit(ax, source, titled=True)
        yield "limit", figure
    if group := tested_group(source):
        figure, ax = new_picture()
        draw_distributions(ax, source, group, titled=True)
        yield "distributions", figure
    if names := source.texts("/impacts/names"):
        figure = bare_figure(ranking_size(min(len(names), USUAL_ROWS)))
        draw_ranking(figure.add_subplot(), source, USUAL_ROWS)
        yield "ranking", figure


def outputs(source: Source) -> Pictures:
    """Draws the outputs that are vectors as curves, and those that are matrices as images."""
    for path in source.datasets:
        if not path.startswith("/outputs/") or not 1 < source.size(path) <= MOST_POINTS:
            continue
        if (array := np.squeeze(source[path])).ndim > 2 or array.dtype.kind not in "iuf":
            continue
        name = ".".join(map(unquote, path.split("/")[2:]))
        figure, ax = new_picture()
        if array.ndim == 1:
            ax.plot(array, ".-" if len(array) <= 200 else "-", color=palette()[0], lw=1)
            ax.locator_params("x", integer=True)
            ax.set_xlabel("Element")
        else:
            figure.colorbar(ax.imshow(array, aspect="auto", interpolation="nearest"))
            ax.locator_params(integer=True)
            ax.set(xlabel="Column", ylabel="Row")
        add_title(ax, name)
        yield f"output_{name}", figure


def pictures(
    source: Source, with_outputs: bool = False, log: bool = False, rebin: int = 1
) -> Pictures:
    """Yields each picture with its name. Outputs are drawn if asked for, or if nothing else is."""
    options, drawn = Options(log=log, rebin=rebin), False
    kinds = (
        fits(source, options),
        channels(source, log),
        correlations(source),
        grids(source),
        toys(source),
        tests(source),
        patchset(source),
    )
    for kind in kinds:
        for picture in kind:
            drawn = True
            yield picture
    if with_outputs or not drawn:
        yield from outputs(source)
