"""Fits the three angles of B0 -> K*0 mu+ mu-, under an efficiency."""

import argparse

import h5py

import knode as kn

cos_l, cos_k = kn.Observable("cos_l", -1, 1), kn.Observable("cos_k", -1, 1)
phi = kn.Observable("phi", -kn.pi, kn.pi)
f_l = kn.Parameter("f_l", 0.5, min=0, max=1)
names = "s3", "s4", "s5", "a_fb", "s7", "s8", "s9"
s3, s4, s5, a_fb, s7, s8, s9 = (kn.Parameter(name, 0, min=-0.75, max=0.75) for name in names)

sin_l, sin_k, cos_2l = kn.sqrt(1 - cos_l**2), kn.sqrt(1 - cos_k**2), 2 * cos_l**2 - 1
sin_2l, sin_2k = 2 * sin_l * cos_l, 2 * sin_k * cos_k
rate = (
    (1 - f_l) * sin_k**2 * (3 + cos_2l) / 4
    + f_l * cos_k**2 * (1 - cos_2l)
    + 4 / 3 * a_fb * sin_k**2 * cos_l
    + (sin_k * sin_l) ** 2 * (s3 * kn.cos(2 * phi) + s9 * kn.sin(2 * phi))
    + sin_2k * sin_2l * (s4 * kn.cos(phi) + s8 * kn.sin(phi))
    + sin_2k * sin_l * (s5 * kn.cos(phi) + s7 * kn.sin(phi))
)
efficiency = 1 - 0.25 * cos_l**2 - 0.2 * cos_k + 0.1 * cos_l * cos_k
efficiency += 0.08 * sin_l**2 * kn.cos(2 * phi) + 0.1 * cos_k * kn.cos(phi)
efficiency += 0.05 * cos_l * kn.sin(phi)
model = kn.pdf.formula([cos_l, cos_k, phi], rate) * kn.pdf.acceptance(efficiency)


def likelihood(data: dict[str, object]) -> kn.Cost:
    return kn.unbinned_nll(model, data, bins=25, projections={"angles": {"of": [cos_k, phi]}})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an HDF5 file with a dataset for each column")
    parser.add_argument("-o", "--output", default="angular_fit.h5")
    arguments = parser.parse_args()
    with h5py.File(arguments.data) as file:
        result = kn.fit(likelihood({name: column[()] for name, column in file.items()}))
    print(result)
    result.save(arguments.output)
