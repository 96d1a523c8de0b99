#!/usr/bin/env python3
"""Writes z_peak.h5, the synthetic sample that z_peak.yaml fits."""

from pathlib import Path

import h5py
import numpy as np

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
    with h5py.File(Path(__file__).with_name("z_peak.h5"), "w") as file:
        file["mass"] = rng.permutation(np.concatenate([peak, flat])).astype(np.float32)
        file.attrs["origin"] = "synthetic: inputs/make_z_peak.py"


if __name__ == "__main__":
    main()
