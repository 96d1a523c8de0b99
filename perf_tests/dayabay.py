"""The Daya Bay collaboration's own model, as knode's oracle and peer.

usage: dayabay.py OUT.h5   writes what unit_tests/dayabay compares with

It needs Python 3.12 and the packages of dayabay-requirements.txt.
"""

import itertools
import sys
import time
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import h5py
import numpy as np
from dayabay_model import model_dayabay
from dgm_fit.iminuit_minimizer import IMinuitMinimizer
from peers import median_ms

DETECTORS = ["AD11", "AD12", "AD21", "AD22", "AD31", "AD32", "AD33", "AD34"]
PERIODS = ["6AD", "8AD", "7AD"]
HALLS = ["EH1", "EH2", "EH3"]
REACTORS = [f"R{r}" for r in range(1, 7)]
ISOTOPES = ["U235", "U238", "Pu239", "Pu241"]
ABSENT = [("AD22", "6AD"), ("AD34", "6AD"), ("AD11", "7AD")]

# Each of knode's parameters, with the official name of its elements and its axes.
PARAMETERS: dict[str, tuple[str, list[list[str]]]] = {
    "sin2_2theta13": ("survival_probability.SinSq2Theta13", []),
    "dm2_32": ("survival_probability.DeltaMSq32", []),
    "sin2_2theta12": ("survival_probability.SinSq2Theta12", []),
    "dm2_21": ("survival_probability.DeltaMSq21", []),
    "normalization": ("detector.global_normalization", []),
    "spectrum_shape": (
        "neutrino_per_fission_factor.spec_scale_{}",
        [[f"{k:02}" for k in range(19)]],
    ),
    "hm_correlated": ("reactor_antineutrino.spectrum_uncertainty.corr", []),
    "hm_uncorrelated": (
        "reactor_antineutrino.spectrum_uncertainty.uncorr.{}.unc_scale_{}",
        [ISOTOPES, [f"{k:03}" for k in range(226)]],
    ),
    "energy_per_fission": ("reactor.energy_per_fission.{}", [ISOTOPES]),
    "power": ("reactor.thermal_power_scale.{}", [REACTORS]),
    "fission_fraction": ("reactor.fission_fractions_scale.{}.{}", [REACTORS, ISOTOPES]),
    "nonequilibrium": (
        "reactor.nonequilibrium_scale.{}.{}",
        [REACTORS, ["U235", "Pu239", "Pu241"]],
    ),
    "spent_fuel": ("reactor.snf_scale.{}", [REACTORS]),
    "iav_scale": ("detector.iav_offdiag_scale_factor.{}", [DETECTORS]),
    "nonlinearity": ("detector.lsnl_scale_a.pull{}", [list("0123")]),
    "efficiency": ("detector.detector_relative.{}.efficiency_factor", [DETECTORS]),
    "energy_scale": ("detector.detector_relative.{}.energy_scale_factor", [DETECTORS]),
    "resolution_a": ("detector.eres.a_nonuniform", []),
    "resolution_b": ("detector.eres.b_stat", []),
    "resolution_c": ("detector.eres.c_noise", []),
    "accidentals": ("background.rate_scale.accidentals.{1}.{0}", [DETECTORS, PERIODS]),
    "alpha_neutron": ("background.rate.alpha_neutron.{1}.{0}", [DETECTORS, PERIODS]),
    "lithium_helium": (
        "background.uncertainty_scale_by_site.lithium_helium.{}.{}",
        [HALLS, PERIODS],
    ),
    "fast_neutrons": ("background.uncertainty_scale_by_site.fast_neutrons.{}.{}", [HALLS, PERIODS]),
    "amc": ("background.uncertainty_scale.amc", []),
}
# How far the random points move the parameters that have no constraint.
SPREADS = {"sin2_2theta13": 0.02, "dm2_32": 3e-4, "normalization": 0.05, "spectrum_shape": 0.05}
OF_INTEREST = ["sin2_2theta13", "dm2_32"]


class Official:
    def __init__(self, bins: int) -> None:
        mode = {208: "detector", 546: "detector_period"}[bins]
        self.model = model_dayabay(concatenation_mode=mode)
        self.fit_seconds = 0.0

    def read(self, output: str) -> Any:
        return np.array(self.model.storage[f"outputs.{output}"].data)

    def freeze_covariance(self) -> None:
        """Left to the chi-square's first reading, this would freeze the CNP variance too."""
        self.read("covariance.covmat_syst.sum")

    def elements(self, name: str) -> Iterator[tuple[tuple[int, ...], Any]]:
        pattern, axes = PARAMETERS[name]
        for index in np.ndindex(*map(len, axes)):
            labels = tuple(axis[i] for axis, i in zip(axes, index, strict=True))
            if labels not in ABSENT:
                yield index, self.model.storage[f"parameters.all.{pattern.format(*labels)}"]

    def move(self, points: dict[str, Any], row: int) -> None:
        for name, values in points.items():
            for index, parameter in self.elements(name):
                parameter.value = values[row][index]

    def random_points(self, count: int) -> dict[str, Any]:
        """The nominal point, and then `count` that move everything."""
        generator = np.random.default_rng(2023)
        points: dict[str, Any] = {}
        for name, (_, axes) in PARAMETERS.items():
            points[name] = np.zeros((1 + count, *map(len, axes)))
            for index, parameter in self.elements(name):
                spread = SPREADS.get(name) or parameter.sigma
                offsets = [0, *generator.normal(0, spread, count)]
                points[name][:, *index] = parameter.value + np.array(offsets)
        return points

    def fit(self, statistic: str, names: list[str]) -> dict[str, Any]:
        """MIGRAD through the collaboration's driver, from the present point."""
        free = {f"{name}{index}": p for name in names for index, p in self.elements(name)}
        self.read(f"statistic.{statistic}")
        start = time.perf_counter()
        result = IMinuitMinimizer(self.model.storage[f"outputs.statistic.{statistic}"], free).fit()
        self.fit_seconds = time.perf_counter() - start
        return {
            "values": result["x"][:2],
            "errors": result["errors"][:2],
            "minimum": result["fun"],
            "valid": int(result["success"]),
        }

    def covariance_fit(self) -> dict[str, Any]:
        return self.fit("full.covmat.chi2cnp", [*OF_INTEREST, "spectrum_shape"])

    def pull_fit(self) -> dict[str, Any]:
        held = ("normalization", "hm_correlated", "hm_uncorrelated")
        return self.fit("full.pull.chi2cnp", [name for name in PARAMETERS if name not in held])


def write_figures(path: str) -> None:
    outputs = {
        "prediction": "eventscount.final.concatenated.selected",
        "cnp": "statistic.stat.chi2cnp",
        "cnp_pulls": "statistic.full.pull.chi2cnp",
        "poisson_pulls": "statistic.full.pull.chi2poisson",
        "cnp_covariance": "statistic.full.covmat.chi2cnp",
    }
    with h5py.File(path, "w") as file:
        file.attrs["made_with"] = ", ".join(
            f"{package} {version(package)}" for package in ("dayabay-model", "dag-modelling")
        )
        file.attrs["credit"] = (
            "Computed from the Daya Bay Collaboration's Full Data Release v1.0.0 (CC BY 4.0), "
            "DOI 10.5281/zenodo.17587229; Phys. Rev. Lett. 130, 161802 (2023)."
        )
        for bins in (546, 208):
            official = Official(bins)
            official.freeze_covariance()
            points = official.random_points(5)
            rows = []
            for row in range(6):
                official.move(points, row)
                rows.append({name: official.read(key).squeeze() for name, key in outputs.items()})
            for name in outputs:
                file[f"{bins}/{name}"] = [each[name] for each in rows]
            official.model.storage["parameters.all.survival_probability.nmo"].value = -1
            file[f"{bins}/inverted_prediction"] = official.read(outputs["prediction"])
            official.model.storage["parameters.all.survival_probability.nmo"].value = 1
            file.flush()
            official.move(points, 0)
            fit = official.covariance_fit() if bins == 546 else official.pull_fit()
            for name, value in fit.items():
                file[f"{bins}/fit/{name}"] = value
        for name, values in points.items():
            file[f"points/{name}"] = values


def official_ms(workload: str, bins: int) -> float:
    """A fit runs once: that with pulls takes some 20 minutes."""
    official = Official(bins)
    if workload == "dayabay_covariance_fit":
        official.freeze_covariance()
        official.covariance_fit()
    elif workload == "dayabay_fit":
        official.pull_fit()
    else:
        [(_, angle)] = official.elements("sin2_2theta13")
        steps = itertools.count()

        def move_angle() -> None:
            angle.value = 0.08 + 1e-5 * next(steps)
            official.read("statistic.full.pull.chi2cnp")

        return median_ms(move_angle)
    return 1e3 * official.fit_seconds


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_figures(sys.argv[1])
