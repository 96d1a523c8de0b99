"""Fits three resonances to the Dalitz plot of D0 -> K- pi+ pi0, and gives their fit fractions."""

import argparse

import h5py

import knode as kn

decay = kn.amplitude.ThreeBody(1.86484, 0.493677, 0.13957, 0.134977, unit="GeV²")
s12, s13 = decay.observables
kstar = kn.polar(
    kn.Parameter("kstar_magnitude", 0.3, min=0, max=5),
    kn.Parameter("kstar_phase", 2.3, min=-7, max=7),
)
magnitude = kn.Parameter("scalar_magnitude", 1.5, min=0, max=20)
scalar = kn.polar(magnitude, kn.Parameter("scalar_phase", -0.5, min=-7, max=7))
mass = kn.Parameter("kstar_mass", 0.9, min=0.85, max=0.95)
width = kn.Parameter("kstar_width", 0.06, min=0.02, max=0.12)

amplitudes = {
    "rho_fraction": decay.resonance((2, 3), 0.775, 0.149, spin=1, radius=1.5),
    "kstar_fraction": kstar * decay.resonance((1, 3), mass, width, spin=1, radius=1.5),
    "scalar_fraction": scalar * decay.resonance((1, 2), 1.425, 0.27, spin=0, radius=1.5),
}
efficiency = kn.pdf.acceptance(1 - 0.1 * s12 - 0.05 * s13 + 0.03 * s12 * s13)
model = kn.pdf.formula([s12, s13], kn.abs2(sum(amplitudes.values()))) * efficiency


def phase_space(data: dict[str, object]) -> dict[str, object]:
    return {"s12": data["mc_s12"], "s13": data["mc_s13"]}


def likelihood(data: dict[str, object]) -> kn.Cost:
    plot = {"dalitz": {"of": [s12, s13]}}
    return kn.unbinned_nll(model, data, sample=phase_space(data), projections=plot)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an HDF5 file with a dataset for each column")
    parser.add_argument("-o", "--output", default="dalitz_fit.h5")
    arguments = parser.parse_args()
    with h5py.File(arguments.data) as file:
        data = {name: column[()] for name, column in file.items()}
    fractions = kn.fit_fractions(amplitudes, sample=phase_space(data))
    result = kn.fit(likelihood(data), derived=fractions)
    print(result)
    result.save(arguments.output)
