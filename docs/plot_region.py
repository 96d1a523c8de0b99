"""Draws the picture of dayabay.md.

usage: plot_region.py REGION.h5 PICTURE.png
"""

import sys

import h5py
import matplotlib.pyplot as plt

LEVELS = {"68.3%": 0.6827, "90%": 0.9, "99%": 0.99}
SHADES = ["#2b6cb0", "#7fb0e0", "#d3e4f5"]


def plot(source: str, picture: str) -> None:
    with h5py.File(source) as file:
        group = file["interval"]
        angle, splitting = group["grid/sin2_2theta13"][:], 1e3 * group["grid/dm2_32"][:]
        p_value, best = group["p_value"][:].T, group["best"][:]

    figure, axes = plt.subplots(figsize=(7.2, 4.6), layout="constrained")
    for (name, level), shade in reversed(list(zip(LEVELS.items(), SHADES, strict=True))):
        axes.contourf(angle, splitting, p_value, [1 - level, 2], colors=[shade])
        axes.fill([], [], color=shade, label=name)
    axes.plot(best[0], 1e3 * best[1], "o", color="white", mec="black", label="best fit")
    axes.errorbar(0.0851, 2.466, 0.060, 0.0024, ".", color="black", lw=1, label="published")
    axes.set_xlabel(r"$\sin^2 2\theta_{13}$")
    axes.set_ylabel(r"$\Delta m^2_{32}$ / $10^{-3}$ eV$^2$")
    axes.set_title("Daya Bay: Feldman-Cousins regions, normal ordering")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    plot(sys.argv[1], sys.argv[2])
