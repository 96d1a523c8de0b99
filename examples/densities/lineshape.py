"""Fits a resonance that is smeared with a Crystal Ball, above a background."""

import argparse

import h5py

import knode as kn

mass = kn.Observable("mass", 70, 110, label="Mass", unit="GeV")
n_signal = kn.Parameter("n_signal", 25000, min=0, max=1e5)
n_background = kn.Parameter("n_background", 5000, min=0, max=1e5)
pole, width = kn.Parameter("pole", 91, min=85, max=95), kn.Parameter("width", 2.2, min=1, max=5)
sigma = kn.Parameter("sigma", 1.6, min=0.5, max=4)
alpha = kn.Parameter("alpha", 1.5, min=0.3, max=4)
slope = kn.Parameter("slope", -0.02, min=-0.2, max=-0.001)

line = mass**2 / ((mass**2 - pole**2) ** 2 + (mass**2 * (width / pole)) ** 2)
resonance = kn.pdf.formula(mass, line, peaks=[(pole, width / 2)])
resolution = kn.pdf.crystal_ball(mass, 0, sigma, alpha, n=3)
signal = kn.pdf.convolution(resonance, resolution, true_range=(20, 160)).named("Signal")
model = n_signal * signal + n_background * kn.pdf.exponential(mass, slope).named("Background")


def likelihood(data: dict[str, object]) -> kn.Cost:
    return kn.unbinned_nll(model, data, bins=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an HDF5 file with a dataset for each column")
    parser.add_argument("-o", "--output", default="lineshape_fit.h5")
    arguments = parser.parse_args()
    with h5py.File(arguments.data) as file:
        result = kn.fit(likelihood({name: column[()] for name, column in file.items()}))
    print(result)
    result.save(arguments.output)
