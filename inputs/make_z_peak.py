#!/usr/bin/env python3
"""Writes a synthetic Z peak, as z_peak.h5 for z_peak.yaml and as z_peak.root for the tutorial.

The tree `events` of the ROOT file has the same masses, and a transverse momentum `pt` to cut on.
"""

from pathlib import Path

import h5py
import numpy as np
import uproot

LOW, HIGH = 60.0, 120.0
N_PEAK, MEAN, WIDTH = 8000, 91.19, 4.5
N_FLAT, SLOPE = 2000, -0.05


def main() -> None:
    rng = np.random.default_rng(1)
    ends = np.array([LOW, HIGH])
    angles = np.arctan((ends - MEAN) / (WIDTH / 2))
    peak = MEAN + WIDTH / 2 * np.tan(rng.uniform(angles[0], angles[1], N_PEAK))
    heights = np.exp(SLOPE * ends)
    flat = np.log(rng.uniform(heights[1], heights[0], N_FLAT)) / SLOPE
    order = rng.permutation(N_PEAK + N_FLAT)
    mass = np.concatenate([peak, flat])[order].astype(np.float32)
    pt = np.concatenate([rng.gamma(16, 2.5, N_PEAK), rng.gamma(4, 6, N_FLAT)])[order]
    origin = "synthetic: inputs/make_z_peak.py"
    with h5py.File(Path(__file__).with_name("z_peak.h5"), "w") as file:
        file["mass"] = mass
        file.attrs["origin"] = origin
    with uproot.recreate(Path(__file__).with_name("z_peak.root")) as file:
        branches = {"mass": mass, "pt": pt.astype(np.float32)}
        file.mktree("events", branches, title=origin)


if __name__ == "__main__":
    main()
