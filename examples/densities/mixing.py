"""Fits the oscillation of B mesons to their decay times and flavour tags."""

import argparse

import h5py

import knode as kn

t = kn.Observable("t", -2, 12, label="Decay time", unit="ps")
q = kn.Category("q", [-1, 1], label="Tag")  # +1 is unmixed, and -1 mixed
sigma_t = kn.Observable("sigma_t", 0, 100, conditional=True)
eta = kn.Observable("eta", 0, 1, conditional=True)

tau = kn.Parameter("tau", 1.4, min=0.5, max=3)
delta_m = kn.Parameter("delta_m", 0.45, min=0.1, max=1.5)
p0, p1 = kn.Parameter("p0", 0.25, min=0.15, max=0.4), kn.Parameter("p1", 1, min=0.5, max=1.5)
bias, scale = kn.Parameter("bias", 0, min=-0.5, max=0.5), kn.Parameter("scale", 1, min=0.5, max=2)
height = kn.Parameter("height", 0.7, min=0.1, max=2)

dilution = 1 - 2 * (p0 + p1 * (eta - 0.25))
model = kn.pdf.decay([t, q], tau, delta_m, cos=q * dilution, bias=bias, sigma=scale * sigma_t)
model *= kn.pdf.acceptance(t, knots=[-2, 0.5, 2, 12], values=[0.3, height, 1, 0.8])


def likelihood(data: dict[str, object]) -> kn.Cost:
    return kn.unbinned_nll(model, data, projections={"mixed": {"of": t, "slice": {q: -1}}})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an HDF5 file with a dataset for each column")
    parser.add_argument("-o", "--output", default="mixing_fit.h5")
    arguments = parser.parse_args()
    with h5py.File(arguments.data) as file:
        result = kn.fit(likelihood({name: column[()] for name, column in file.items()}))
    print(result)
    result.save(arguments.output)
