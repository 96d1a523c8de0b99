"""Draws the README's comparison of speeds from the tables of docs/performance.md."""

from pathlib import Path

from matplotlib.figure import Figure

# The table, the cells that its row starts with, and what to call it.
BARS = [
    ("gpu", ("weighted_sum", "10⁷"), "Sum of 50 arrays of 10⁷"),
    ("gpu", ("matrix_product",), "Product of three 4096² matrices"),
    ("gpu", ("spectrum_gradient", "4096"), "Spectrum gradient, 4096 points"),
    ("gpu", ("nll_gradient", "10⁸"), "Unbinned NLL gradient, 10⁸ events"),
    ("models_gpu", ("angular",), "A user's angular model, gradient"),
    ("gpu", ("propagate", "10⁷"), "10⁷ tracks through a dipole"),
    ("gpu", ("top_1024", "2²⁸"), "Top 1024 of 2²⁸"),
    ("gpu", ("knn",), "16 neighbours of 10⁷ points"),
    ("gpu", ("cooccurrence_128000",), "Co-occurrence of 8000 terms"),
    ("roofit", ("nll_fit",), "Unbinned fit of 10⁶ events"),
    ("dayabay_cpu", ("dayabay_chi2",), "Daya Bay's χ²"),
]
PEERS = {"models_gpu": "JAX", "roofit": "RooFit", "dayabay_cpu": "dayabay-model"}
COLOURS = {True: "#2b6cb0", False: "#7fb0e0"}


def find_row(page: str, table: str, start: tuple[str, ...]) -> dict[str, str]:
    lines = page.split(f"<!-- {table} -->")[1].split("<!-- end -->")[0].splitlines()
    titles, *rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")
    ]
    cells = next(cells for cells in rows if tuple(cells[: len(start)]) == start)
    return dict(zip(titles, cells, strict=True))


def draw_chart(page: Path) -> None:
    figure = Figure(figsize=(7.6, 4), layout="constrained")
    axes, text, bars = figure.subplots(), page.read_text(), {}
    for table, start, name in BARS:
        cells = find_row(text, table, start)
        ratio, on_gpu = float(cells["Speed-up"].replace(",", "")), table.endswith("gpu")
        bars[on_gpu] = axes.barh(name, ratio, color=COLOURS[on_gpu])
        axes.bar_label(
            bars[on_gpu], [f"{ratio:.2g}× {PEERS.get(table) or cells['Peer']}"], padding=3
        )
    axes.axvline(1, color="black", lw=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.5)
    axes.set_xlabel("knode's speed over its peer's")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend([bars[True], bars[False]], ["H100", "one CPU core"], frameon=False)
    figure.savefig(page.with_name("speed.png"), dpi=110)
