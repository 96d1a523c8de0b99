"""Draws the README's comparison of speeds from the tables of docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

# The heading of the table of peers that compare.py cannot run.
SEPARATE = "### Peers that are timed separately"

# The table, the cells that its row starts with, and what to call the row.
BARS = [
    ("models_gpu", ("angular",), "A user's angular model, gradient"),
    ("models_gpu", ("calibration",), "A user's calibration, gradient"),
    ("gpu", ("spectrum_gradient", "4096"), "Spectrum gradient, 4096 points"),
    ("gpu", ("nll_gradient", "10⁸"), "Unbinned NLL gradient, 10⁸ events"),
    ("gpu", ("weighted_sum", "10⁷"), "Sum of 50 arrays of 10⁷"),
    ("gpu", ("matrix_product",), "Product of three 4096² matrices"),
    ("propagation", ("propagate", "GPU", "10⁷"), "10⁷ tracks through a dipole"),
    ("search_gpu", ("top_1024", "2²⁸"), "Top 1024 of 2²⁸"),
    ("search_gpu", ("top_32_rows",), "Top 32 of 65,536 rows"),
    ("search_gpu", ("kd_build",), "A tree of 10⁷ points"),
    ("search_gpu", ("knn",), "Their 16 nearest neighbours"),
    ("search_gpu", ("cooccurrence_128000",), "Co-occurrence of 8000 terms"),
    ("roofit", ("nll_fit",), "Unbinned fit of 10⁶ events"),
    ("workspaces_cpu", ("four_tops",), "CLs of an ATLAS workspace"),
    ("dayabay_cpu", ("dayabay_chi2",), "Daya Bay's χ²"),
    ("text_one_thread", ("The matrix",), "Co-occurrence in a sparse text"),
    ("cpu", ("matrix_product",), "Product of three 2048² matrices"),
]
# The peers of the tables that have no column for them.
PEERS = {"models_gpu": "JAX", "propagation": "plain RK4", "roofit": "RooFit"}
PEERS |= {"workspaces_cpu": "NextStat", "dayabay_cpu": "dayabay-model"}
COLOURS = ("#2b6cb0", "#4fa3a5", "#7fb0e0", "#b0b7c0")


def find_rows(page: str, mark: str, start: tuple[str, ...]) -> list[dict[str, str]]:
    """Returns the rows that begin with these cells, of the first table after a mark."""
    table = page.split(mark)[1].split("\n|", 1)[1].split("\n\n")[0]
    titles, *rows = [
        [cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()
    ]
    matching = [cells for cells in rows if tuple(cells[: len(start)]) == start]
    return [dict(zip(titles, cells, strict=True)) for cells in matching]


def speed_up(cells: dict[str, str]) -> float:
    return float(cells["Speed-up"].replace(",", ""))


def hardware(page: str, mark: str) -> str:
    """Returns a short name for the hardware of a table, from the line below it."""
    line = page.split(mark)[1].split("<!-- end -->")[0].splitlines()[-1]
    if gpu := re.match(r"On (?:NVIDIA )?(\w+).*; host", line):
        return gpu[1]
    threads = re.search(r"(\d+) threads", line)
    return f"{threads[1]} CPU threads" if threads else "One CPU core"


def draw_chart(page: Path) -> None:
    figure = Figure(figsize=(7.6, 5.4), layout="constrained")
    axes, text, bars = figure.subplots(), page.read_text(), {}
    colours: dict[str, str] = {}
    for table, start, name in BARS:
        mark = f"<!-- {table} -->"
        best = min(find_rows(text, mark, start) + find_rows(text, SEPARATE, start), key=speed_up)
        ratio, on = speed_up(best), hardware(text, mark)
        colours.setdefault(on, COLOURS[len(colours) % len(COLOURS)])
        bars[on] = axes.barh(name, ratio - 1, left=1, color=colours[on])
        label = f"{ratio:.2g}× {PEERS.get(table) or best['Peer']}"
        axes.annotate(label, (max(ratio, 1), name), (3, 0), textcoords="offset points", va="center")
    axes.axvline(1, color="black", lw=0.8)
    axes.invert_yaxis()
    axes.set(xscale="log", xlim=(0.6, 700), xticks=[1, 2, 5, 10, 20, 50, 100])
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.minorticks_off()
    axes.set_xlabel("knode's speed over that of the best peer (1 is level)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(list(bars.values()), list(bars), frameon=False, loc="center right")
    figure.savefig(page.with_name("speed.png"), dpi=110)
