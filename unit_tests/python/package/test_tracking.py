"""Tracking from Python, and vertices beside an independent least-squares fit of exact helices."""

import warnings

import numpy as np
import pytest
from support import ROOT

import knode as kn

LIGHT_SPEED = 0.00299792458
FIELD = 2.0
PION, PROTON = 0.13957039, 0.938272
EVENTS = 600


def dot(a, b):
    return (a * b).sum(axis=-1)


def helix(position, momentum, charge, path):
    """The position and the direction after a path, in a field along z."""
    size = np.linalg.norm(momentum, axis=-1)
    rate = -LIGHT_SPEED * FIELD * charge / size
    across, along = (momentum[:, 0] + 1j * momentum[:, 1]) / size, momentum[:, 2] / size
    shift, turned = (
        across * np.expm1(1j * rate * path) / (1j * rate),
        across * np.exp(1j * rate * path),
    )
    return (
        position + np.stack([shift.real, shift.imag, along * path], axis=-1),
        np.stack([turned.real, turned.imag, along], axis=-1),
    )


def pairs(kind, random):
    """The vertices, and the momenta of their two tracks."""
    phi, eta = random.uniform(-np.pi, np.pi, EVENTS), random.uniform(-1.5, 1.5, EVENTS)
    heading = np.stack([np.cos(phi), np.sin(phi), np.sinh(eta)], axis=-1)
    parents = heading * 0.5 * 20 ** random.random((EVENTS, 1))
    if kind == "conversion":
        share = random.uniform(0.15, 0.85, (EVENTS, 1))
        momenta = np.stack([parents * share, parents * (1 - share)], axis=1).reshape(-1, 3)
        return heading * random.uniform(2, 20, (EVENTS, 1)), momenta
    mass, first, ctau = {"kaon": (0.497611, PION, 2.68), "lambda": (1.115683, PROTON, 7.89)}[kind]
    decays = kn.two_body_decay(
        0 * parents, parents, mass=mass, masses=[first, PION], ctau=ctau, seed=1
    )
    return kn.evaluate(decays.vertex), kn.evaluate(decays.momentum)


class Measured:
    """Each track on a plane across it, 1 to 20 cm from its vertex."""

    def __init__(self, vertices, momenta, random):
        self.charge, size = np.tile([1.0, -1.0], EVENTS), np.linalg.norm(momenta, axis=-1)
        self.path = np.minimum(random.uniform(1, 20, EVENTS).repeat(2), 200 * size)
        self.origin, self.normal = helix(
            vertices.repeat(2, axis=0), momenta, self.charge, self.path
        )
        u = np.cross([0, 0, 1], self.normal)
        u /= np.linalg.norm(u, axis=-1, keepdims=True)
        self.axes = np.stack([u, np.cross(self.normal, u)], axis=1)
        angle = np.hypot(3e-4, 1e-3 / size)
        self.sigmas = np.stack(
            [0.005 + 0 * size, 0.005 + 0 * size, angle, angle, 0.01 / size], axis=-1
        )
        self.parameters = self.sigmas * random.normal(size=self.sigmas.shape)
        self.parameters[:, 4] += self.charge / size

    def tracks(self):
        def along_axes(first):
            return np.einsum("ni,nia->na", self.parameters[:, first : first + 2], self.axes)

        direction = self.normal + along_axes(2)
        direction /= np.linalg.norm(direction, axis=-1, keepdims=True)
        return {
            "position": self.origin + along_axes(0),
            "momentum": direction / abs(self.parameters[:, 4:]),
            "charge": self.charge,
            "covariance": self.sigmas[:, :, None] ** 2 * np.eye(5),
            "axes": self.axes,
        }

    def pulls(self, unknowns):
        """[events, 10], for the vertex and the two momenta of each event."""
        start, momenta = unknowns[:, :3].repeat(2, axis=0), unknowns[:, 3:].reshape(-1, 3)
        path = self.path
        for _ in range(5):
            position, direction = helix(start, momenta, self.charge, path)
            path = path - dot(position - self.origin, self.normal) / dot(direction, self.normal)
        offsets = dot((position - self.origin)[:, None], self.axes)
        slopes = dot(direction[:, None], self.axes) / dot(direction, self.normal)[:, None]
        found = np.c_[offsets, slopes, self.charge / np.linalg.norm(momenta, axis=-1)]
        return ((found - self.parameters) / self.sigmas).reshape(-1, 10)

    def least_chi2(self, unknowns):
        """By Levenberg and Marquardt's method."""
        unknowns, pulls, damping = unknowns.copy(), self.pulls(unknowns), np.full(EVENTS, 1e-6)
        for _ in range(15):
            rows = (
                np.stack([self.pulls(unknowns + 1e-7 * e) - pulls for e in np.eye(9)], axis=1)
                / 1e-7
            )
            matrix = rows @ rows.transpose(0, 2, 1) + damping[:, None, None] * np.eye(9)
            trial = unknowns - np.linalg.solve(matrix, rows @ pulls[..., None])[..., 0]
            found = self.pulls(trial)
            better = dot(found, found) < dot(pulls, pulls)
            unknowns[better], pulls[better] = trial[better], found[better]
            damping = np.where(better, damping / 3, np.maximum(5 * damping, 0.3))
        return dot(pulls, pulls)


@pytest.mark.parametrize("kind", ["conversion", "kaon", "lambda"])
def test_secondary_vertices_reach_the_least_squares_minimum(kind):
    random = np.random.default_rng(1)
    vertices, momenta = pairs(kind, random)
    measured = Measured(vertices, momenta, random)
    offsets = np.arange(0, 2 * EVENTS + 1, 2)
    fit = kn.evaluate(
        kn.fit_vertices({"uniform": [0, 0, FIELD]}, from_=measured.tracks(), offsets=offsets)
    )
    least = measured.least_chi2(np.c_[vertices, momenta.reshape(-1, 6)])
    own = measured.pulls(np.c_[fit["position"], fit["momentum"].reshape(-1, 6)])
    assert np.mean(dot(own, own) < least + 0.05) >= 0.98
    assert np.mean(abs(dot(own, own) - fit["chi2"]) < 0.05) >= 0.98
    assert not np.any(fit["chi2"] > least + 1)


def test_a_table_keeps_track_numbers_of_64_bits_apart():
    detector = kn.detector(radius=[5, 10], resolution=0.01)
    numbers = (1 << 60) + np.array([1, 0, 0, 1], dtype=np.uint64)
    columns = {"x": [100, 0, 0, 50], "y": [0, 100, 50, 0], "z": 0, "length_unit": "mm"}
    table = kn.hit_table(detector, numbers, event=np.full(4, -7), **columns)
    assert kn.evaluate(table.rows).tolist() == [[2, 1], [3, 0]]
    assert kn.evaluate(table.hits)[1].tolist() == [[5, 0, 0], [10, 0, 0]]
    assert kn.evaluate(table.event).tolist() == [-7]
    assert kn.evaluate(table)["layers"].tolist() == [[0, 1], [0, 1]]
    with pytest.raises(kn.InputError, match="store the column as integers"):
        kn.hit_table(detector, numbers.astype(float), **columns)


def test_a_detector_names_what_does_not_go_together():
    part = kn.detector(z=[1, 2], resolution=1)
    for settings, message in [
        ({"radius": 3, "z": 10}, "join them with 'parts'"),
        ({"radius": 3, "r_range": [1, 2]}, "a cylinder has a 'z_range'"),
        ({"radius": [3, 0]}, "layer 1: its radius cannot be 0"),
        ({"z": [part, part]}, "list them in 'parts'"),
        ({"z": 3, "polar": np.ones(2)}, "expected true or false but found an array"),
        ({"parts": [part]}, "'resolution' belongs in each of the parts"),
    ]:
        with pytest.raises(kn.InputError, match=message):
            kn.detector(resolution=1, **settings)
    with pytest.raises(kn.InputError, match="for one number in each row"):
        kn.detector(radius=[3, 4, 5], resolution=[1, 2, 3])


def test_a_mass_in_mev_gets_a_warning():
    field, barrel = kn.Field(uniform=[0, 0, 2]), kn.detector(radius=[5, 9, 15, 20], resolution=0.01)
    gun = kn.particle_gun(events=3, momentum=[50, 60], theta=[1, 2], seed=1)
    hits = kn.evaluate(kn.simulate_hits(field, barrel, from_=gun, seed=2).hits)
    for result_for in (
        lambda mass: kn.simulate_hits(field, barrel, from_=gun, seed=2, mass=mass).hits,
        lambda mass: kn.fit_tracks(field, barrel, hits, mass=mass).chi2,
        lambda mass: kn.propagate(field, from_=gun, to_radius=20, mass=mass).status,
    ):
        with pytest.warns(kn.ResultWarning, match="muon's in MeV; for that particle, give 0.1057"):
            kn.evaluate(result_for(105.7))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for mass in 0.1057, 0.4937, 200:
                kn.evaluate(result_for(mass))


def test_the_kaon_example_finds_the_mass():
    result = kn.fit(kn.load_job(ROOT / "inputs/k0s.yaml"))
    assert result.converged
    assert abs(result.values["kaon_mass"] - 0.497611) < 3 * result.errors["kaon_mass"] < 2e-4
    assert 4500 < result.values["n_kaons"] < 5000
