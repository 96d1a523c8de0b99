"""Every op of the registry as a function, with the names that a job uses for its settings.

The first few arguments, in the order in which `knode ops` lists them, need no keyword. The settings
`in` and `from` are written `in_` and `from_`. An op with one result returns an Array, a statistic
returns a Cost, and an op with several results returns Ports.
"""

# `python -m knode._stubs` writes this file.
# fmt: off
# ruff: noqa
from typing import Any

from ._array import Array, Ports
from ._cost import Cost
from ._written_ops import fit_fractions as fit_fractions
from ._written_ops import formula as formula
from ._written_ops import generate as generate
from ._workspace import histfactory as histfactory
from ._written_ops import unbinned_nll as unbinned_nll

__all__ = ['association', 'bin_centers', 'chi2', 'cholesky', 'concatenate', 'cooccurrence', 'covariance', 'detector', 'energy_resolution', 'energy_scale', 'field_at', 'fit_fractions', 'fit_tracks', 'fit_vertices', 'formula', 'gauss_legendre', 'generate', 'histfactory', 'histogram', 'histosys', 'hit_table', 'integrate', 'interpolate', 'inverse_beta_decay', 'knn', 'kth_distance', 'kth_value', 'log_determinant', 'matrix_product', 'normalize', 'normsys', 'oscillated_spectrum', 'oscillation_probability', 'pack_bits', 'particle_gun', 'poisson', 'poisson_constraint', 'product', 'product_axis', 'propagate', 'quantile', 'radius_count', 'rebin', 'renormalize', 'reshape', 'scatter_add', 'self_power', 'simulate_hits', 'slice', 'strongest_associations', 'sum_axis', 'survival_probability', 'take', 'top_k', 'track_table', 'two_body_decay', 'unbinned_nll', 'weighted_sum']

def association(
    *arrays: Any,
    in_: Any = ...,
    score: Any = ...,
    min_count: Any = ...,
    self: Any = ...,
) -> Array:
    """How strongly each two terms go together.

    A default is given in brackets.

    in_: [A] or [A, B]: bit matrices
    score: count, jaccard, cosine or pmi (jaccard)
    min_count: a pair with fewer documents in common gets NaN (0)
    self: false gives NaN to a term's pair with itself (true)
    """

def bin_centers(
    in_: Any = ...,
) -> Array:
    """The midpoints of bins.

    A default is given in brackets.

    in_: the edges
    """

def chi2(
    *arrays: Any,
    in_: Any = ...,
    variance: Any = ...,
    covariance: Any = ...,
) -> Cost:
    """The chi-square of data for an expectation.

    A default is given in brackets.

    in_: [expectation, data]
    variance: an array, a scalar, pearson, neyman or cnp
    covariance: a matrix; a variance is added to its diagonal
    """

def cholesky(
    in_: Any = ...,
) -> Array:
    """The lower-triangular Cholesky factor.

    A default is given in brackets.

    in_: a positive definite matrix, of which only the lower triangle is read
    """

def concatenate(
    *arrays: Any,
    in_: Any = ...,
    axis: Any = ...,
) -> Array:
    """Arrays joined along one axis.

    A default is given in brackets.

    in_: a list of arrays; a scalar counts as a vector of one
    axis: (0)
    """

def cooccurrence(
    *arrays: Any,
    in_: Any = ...,
) -> Array:
    """The documents that each two terms share.

    A default is given in brackets.

    in_: [A] or [A, B]: bit matrices
    """

def covariance(
    in_: Any = ...,
    parameters: Any = ...,
) -> Array:
    """The covariance that constrained parameters give to an array, frozen at the start; port jacobian.

    A default is given in brackets.

    in_: a prediction
    parameters: a list of parameters that have a sigma
    """

def detector(
    z: Any = ...,
    angle: Any = ...,
    planes: Any = ...,
    *,
    radius: Any = ...,
    parts: Any = ...,
    resolution: Any = ...,
    thickness: Any = ...,
    material: Any = ...,
    z_range: Any = ...,
    r_range: Any = ...,
    polar: Any = ...,
) -> Array:
    """Thin planes, discs and cylinders that measure and scatter tracks.

    A default is given in brackets.

    z: of each layer, in cm
    angle: from x to its u, in radians (0)
    planes: or any planes: [layers, 3, 3] of [origin, u, v]
    radius: or cylinders about the z axis, whose u is r phi and whose v is z
    parts: or a list of detectors to join, in the order of flight
    resolution: along u and v in cm, [2] or [layers, 2]; .inf for none
    thickness: cm (0)
    material: names, or [X0 cm, g/cm^3, Z/A, I eV] (silicon)
    z_range: that a cylinder covers, [2] or [layers, 2] (all)
    r_range: the radii that make a plane a disc, [2] or [layers, 2] (all)
    polar: true if a disc's resolutions are along r phi and r (false)
    """

def energy_resolution(
    in_: Any = ...,
    edges: Any = ...,
    sigma: Any = ...,
    *,
    a: Any = ...,
    b: Any = ...,
    c: Any = ...,
    method: Any = ...,
) -> Array:
    """Histograms smeared with a Gaussian; the port matrix is [true bin, seen bin].

    A default is given in brackets.

    in_: histograms, along the last axis
    edges: of their bins
    sigma: a scalar, or one for each bin
    a: in place of sigma: sigma / E = sqrt(a^2 + b^2 / E + c^2 / E^2) (0)
    b: (0)
    c: (0)
    method: integral over each bin, or the density at the centers (integral)
    """

def energy_scale(
    in_: Any = ...,
    edges: Any = ...,
    scale: Any = ...,
    *,
    knots: Any = ...,
    curve: Any = ...,
) -> Array:
    """The histograms of scale * f(E), in the same bins.

    A default is given in brackets.

    in_: histograms, along the last axis
    edges: of their bins
    scale: a scalar, or one for each histogram in a last axis of 1 (1)
    knots: true energies (f(E) = E)
    curve: f at the knots, increasing
    """

def exp(
    in_: Any = ...,
) -> Array:
    """The exponential of each element.

    A default is given in brackets.

    in_: an array
    """

def field_at(
    field: Any = ...,
    position: Any = ...,
) -> Array:
    """A magnetic field at points.

    A default is given in brackets.

    field: a magnetic field
    position: [n, 3] cm
    """

def fit_tracks(
    field: Any = ...,
    detector: Any = ...,
    hits: Any = ...,
    *,
    layers: Any = ...,
    errors: Any = ...,
    from_: Any = ...,
    outlier_cut: Any = ...,
    mass: Any = ...,
    assumed_momentum: Any = ...,
    max_iterations: Any = ...,
    smoothed: Any = ...,
    tolerance: Any = ...,
    max_steps: Any = ...,
    max_turns: Any = ...,
) -> Ports:
    """Fits tracks to their hits, with a Kalman filter and smoother.

    A default is given in brackets.

    field: a magnetic field
    detector: a detector node
    hits: [n, slots, 2] or [n, slots] cm, or points in space [n, slots, 3]; NaN for none
    layers: [n, slots]: each slot's layer, or -1 (slot k is layer k)
    errors: of each hit (the layers' resolutions)
    from_: a node whose ports give what is not named here
    outlier_cut: a hit that adds more to the chi-square is dropped; adds the port outliers
    mass: GeV (the pion's)
    assumed_momentum: where q/p is not known, in GeV/c (1)
    max_iterations: of the filter and smoother (24)
    smoothed: adds the ports states and covariances (false)
    tolerance: of a step, in cm (1e-4)
    max_steps: for a track (100000)
    max_turns: of a track that moves away from its goal (2)
    """

def fit_vertices(
    field: Any = ...,
    position: Any = ...,
    momentum: Any = ...,
    *,
    charge: Any = ...,
    from_: Any = ...,
    covariance: Any = ...,
    axes: Any = ...,
    offsets: Any = ...,
    start: Any = ...,
    outlier_cut: Any = ...,
    beam_spot: Any = ...,
    beam_spread: Any = ...,
    beam_covariance: Any = ...,
    masses: Any = ...,
    detector: Any = ...,
    max_iterations: Any = ...,
    tolerance: Any = ...,
    max_steps: Any = ...,
    max_turns: Any = ...,
) -> Ports:
    """Fits the common vertex of each event's tracks.

    A default is given in brackets.

    field: a magnetic field
    position: [n, 3] cm
    momentum: [n, 3] GeV/c
    charge: [n], or one for all
    from_: a node whose ports give what is not named here
    covariance: [n, 5, 5] of (a, b, da/dn, db/dn, q/p)
    axes: u and v of its plane, [2, 3] or [n, 2, 3] (x and y)
    offsets: [events + 1]: each event's first track (one event)
    start: [3] or [events, 3] cm (about where the tangents meet)
    outlier_cut: the chi-square at which a track has half its weight
    beam_spot: [3] or [events, 3] cm: constrains the vertex to this point (none)
    beam_spread: its sigmas along x, y and z; .inf for none
    beam_covariance: or its covariance, [3, 3]
    masses: in GeV: one, [n], or one for each place in an event; adds the ports mass, mass_error and total_momentum
    detector: whose layers' material lies between the tracks and the vertex (none)
    max_iterations: propagations to the vertex, from each start (16)
    tolerance: of a step, in cm (1e-4)
    max_steps: for a track (100000)
    max_turns: of a track that moves away from its goal (2)
    """

def gauss_legendre(
    edges: Any = ...,
    order: Any = ...,
    y_edges: Any = ...,
    *,
    y_order: Any = ...,
) -> Ports:
    """A mesh for integrals over bins; ports x, weights and, in two dimensions, y.

    A default is given in brackets.

    edges: of the bins
    order: the points in each bin
    y_edges: of a second dimension
    y_order: (the same order)
    """

def histogram(
    in_: Any = ...,
    edges: Any = ...,
    weights: Any = ...,
) -> Array:
    """Counts or sums of weights in bins, by NumPy's conventions.

    A default is given in brackets.

    in_: the values
    edges: a vector that does not decrease
    weights: one for each value (1)
    """

def histosys(
    alpha: Any = ...,
    low: Any = ...,
    high: Any = ...,
    *,
    nominal: Any = ...,
) -> Array:
    """The shift that takes the nominal yields to low at alpha = -1 and to high at +1 (HistFactory's code 4p).

    A default is given in brackets.

    alpha: the nuisance parameter
    low: the yields at -1
    high: the yields at +1
    nominal: the yields at 0
    """

def hit_table(
    detector: Any = ...,
    track: Any = ...,
    x: Any = ...,
    *,
    y: Any = ...,
    z: Any = ...,
    u: Any = ...,
    v: Any = ...,
    layer: Any = ...,
    error_u: Any = ...,
    error_v: Any = ...,
    event: Any = ...,
    order: Any = ...,
    noise: Any = ...,
    length_unit: Any = ...,
    max_distance: Any = ...,
    skip_far_hits: Any = ...,
) -> Ports:
    """Groups a table with a row for each hit into tracks; the ports are hits, layers, rows and track.

    A default is given in brackets.

    detector: a detector node
    track: the number of each hit's track
    x: of each hit
    y: likewise
    z: likewise
    u: or else its first coordinate on its layer
    v: and perhaps its second
    layer: its layer, counted from 0 (for x, y and z, the nearest)
    error_u: its error along u (the layer's resolution); adds the port errors
    error_v: and along v
    event: the number of its event; adds the ports offsets and event
    order: rises along a track (for points, from the inside out; else the layer)
    noise: the track number of hits without a track (-1)
    length_unit: of the columns: um, mm, cm or m (cm)
    max_distance: of a hit from its layer, in cm (2)
    skip_far_hits: true to leave out the hits beyond that, which are else refused (false)
    """

def integrate(
    in_: Any = ...,
    weights: Any = ...,
) -> Array:
    """The integral over each bin.

    A default is given in brackets.

    in_: a function of a mesh's ports
    weights: that mesh's port weights
    """

def interpolate(
    x: Any = ...,
    y: Any = ...,
    at: Any = ...,
    *,
    method: Any = ...,
    outside: Any = ...,
    fill: Any = ...,
) -> Array:
    """Curves through knots, at other points.

    A default is given in brackets.

    x: the knots, increasing
    y: the values there, along the last axis
    at: the points, in any shape
    method: linear or exponential (linear)
    outside: extrapolate, nearest or constant (extrapolate)
    fill: that constant (0)
    """

def inverse_beta_decay(
    energy: Any = ...,
    cosine: Any = ...,
    electron_mass: Any = ...,
    *,
    proton_mass: Any = ...,
    neutron_mass: Any = ...,
    neutron_lifetime: Any = ...,
    phase_space: Any = ...,
    f: Any = ...,
    g: Any = ...,
    f2: Any = ...,
) -> Ports:
    """Ports neutrino_energy, its jacobian, and cross_section per cosine in cm^2.

    A default is given in brackets.

    energy: that the positron deposits, E_e + m_e, in MeV
    cosine: of its angle to the neutrino
    electron_mass: in MeV (0.51099895)
    proton_mass: (938.27208816)
    neutron_mass: (939.5654205)
    neutron_lifetime: in s (878.4)
    phase_space: of the neutron's decay (1.71465)
    f: the vector coupling (1)
    g: the axial coupling (1.2701)
    f2: weak magnetism (3.706)
    """

def knn(
    points: Any = ...,
    queries: Any = ...,
    k: Any = ...,
    *,
    radius: Any = ...,
    metric: Any = ...,
    box: Any = ...,
    method: Any = ...,
) -> Ports:
    """The k nearest points, nearest first; ports indices and distances.

    A default is given in brackets.

    points: [n, d]
    queries: [m, d] (the points)
    k: how many
    radius: beyond which no point counts (none)
    metric: euclidean or manhattan (euclidean)
    box: [L1, ..., Ld], which makes space periodic; .inf for an open axis
    method: automatic, tree, morton or brute_force (automatic)
    """

def kth_distance(
    points: Any = ...,
    queries: Any = ...,
    k: Any = ...,
    *,
    radius: Any = ...,
    metric: Any = ...,
    box: Any = ...,
    method: Any = ...,
) -> Array:
    """The distance to the k-th nearest point.

    A default is given in brackets.

    points: [n, d]
    queries: [m, d] (the points)
    k: which, counted from 1
    radius: beyond which no point counts (none)
    metric: euclidean or manhattan (euclidean)
    box: [L1, ..., Ld], which makes space periodic; .inf for an open axis
    method: automatic, tree, morton or brute_force (automatic)
    """

def kth_value(
    in_: Any = ...,
    k: Any = ...,
    largest: Any = ...,
    *,
    confidence: Any = ...,
) -> Ports:
    """The k-th best along the last axis; ports values and indices.

    A default is given in brackets.

    in_: the values
    k: which, counted from 1
    largest: false for the smallest (true)
    confidence: that the first pivots hit; it changes no result (0.999)
    """

def log_determinant(
    in_: Any = ...,
) -> Array:
    """ln det of a covariance.

    A default is given in brackets.

    in_: a positive definite matrix, or a vector of variances
    """

def matrix_product(
    *arrays: Any,
    in_: Any = ...,
) -> Array:
    """The product of matrices, in the cheapest order.

    A default is given in brackets.

    in_: a list of matrices; the first and the last may be vectors
    """

def normalize(
    in_: Any = ...,
    segment: Any = ...,
) -> Array:
    """An array divided by its sum.

    A default is given in brackets.

    in_: an array
    segment: [start, length] of the elements to sum (all)
    """

def normsys(
    alpha: Any = ...,
    low: Any = ...,
    high: Any = ...,
) -> Array:
    """A factor that is low at alpha = -1, 1 at 0 and high at +1 (HistFactory's code 4).

    A default is given in brackets.

    alpha: the nuisance parameter
    low: the factor at -1
    high: the factor at +1
    """

def oscillated_spectrum(
    baselines: Any = ...,
    energies: Any = ...,
    flux: Any = ...,
    *,
    weights: Any = ...,
    sin2_2theta12: Any = ...,
    sin2_2theta13: Any = ...,
    dm2_21: Any = ...,
    dm2_32: Any = ...,
    amplitudes: Any = ...,
    splittings: Any = ...,
) -> Array:
    """Flux times survival probability, summed over the sources and within the bins.

    A default is given in brackets.

    baselines: [detectors, sources], in m
    energies: [points in a bin, bins], in MeV
    flux: at those energies, for all sources or for each
    weights: for each baseline (1)
    sin2_2theta12: of three flavours
    sin2_2theta13: likewise
    dm2_21: in eV^2
    dm2_32: in eV^2; negative for the inverted ordering
    amplitudes: in place of those four: a list of a in P = 1 - sum a sin^2(1.267 dm2 L / E)
    splittings: and a list of dm2
    """

def oscillation_probability(
    from_: Any = ...,
    to: Any = ...,
    baseline: Any = ...,
    *,
    energy: Any = ...,
    sin2_theta12: Any = ...,
    sin2_theta13: Any = ...,
    sin2_theta23: Any = ...,
    delta_cp: Any = ...,
    dm2_21: Any = ...,
    dm2_32: Any = ...,
    density: Any = ...,
    electron_fraction: Any = ...,
    antineutrino: Any = ...,
) -> Array:
    """The probability that a neutrino goes from one flavour to another, in vacuum or matter.

    A default is given in brackets.

    from_: the flavour at the source: e, mu or tau
    to: the flavour at the detector
    baseline: in m
    energy: in MeV; all numbers may be arrays, which broadcast
    sin2_theta12: the squared sine of a mixing angle, in the PDG's convention
    sin2_theta13: likewise
    sin2_theta23: likewise
    delta_cp: the CP phase, in radians
    dm2_21: in eV^2
    dm2_32: in eV^2; negative for the inverted ordering
    density: of the matter on the way, in g/cm^3 (0)
    electron_fraction: its electrons for each nucleon (0.5)
    antineutrino: true for an antineutrino (false)
    """

def pack_bits(
    in_: Any = ...,
    indptr: Any = ...,
    indices: Any = ...,
    *,
    documents: Any = ...,
) -> Array:
    """A bit matrix, of 64 documents to a word.

    A default is given in brackets.

    in_: [terms, documents], where anything but 0 is present; or else:
    indptr: [terms + 1]: where each term's indices start
    indices: the documents of each term in turn
    documents: how many there are
    """

def particle_gun(
    events: Any = ...,
    tracks: Any = ...,
    vertex: Any = ...,
    *,
    spread: Any = ...,
    momentum: Any = ...,
    theta: Any = ...,
    phi: Any = ...,
    seed: Any = ...,
) -> Ports:
    """Draws events of tracks from a common vertex.

    A default is given in brackets.

    events: how many
    tracks: in each: a number, or [fewest, most] (1)
    vertex: the mean, in cm (the origin)
    spread: its sigmas (0)
    momentum: a range, in GeV/c (1)
    theta: a range, in radians (all)
    phi: a range (all)
    seed: a whole number
    """

def poisson(
    *arrays: Any,
    in_: Any = ...,
    form: Any = ...,
    allow_negative: Any = ...,
) -> Cost:
    """-2 ln L of counts, summed over pairs of arrays; the port per_pair has each pair's.

    A default is given in brackets.

    in_: [expectation, counts, expectation, counts, ...]
    form: full, or ratio to the saturated model (full)
    allow_negative: whether a bin without counts may expect less than 0 (false)
    """

def poisson_constraint(
    in_: Any = ...,
    tau: Any = ...,
    counts: Any = ...,
) -> Cost:
    """-2 ln L of auxiliary counts, whose expectations are factors times tau.

    A default is given in brackets.

    in_: the factors
    tau: for each factor, 1 over the square of its relative error
    counts: the auxiliary counts (tau)
    """

def product(
    *arrays: Any,
    in_: Any = ...,
) -> Array:
    """The element-wise product of arrays.

    A default is given in brackets.

    in_: a list of arrays that broadcast together
    """

def product_axis(
    in_: Any = ...,
    axis: Any = ...,
) -> Array:
    """The product along axes.

    A default is given in brackets.

    in_: an array
    axis: an axis or a list of them (all)
    """

def propagate(
    field: Any = ...,
    position: Any = ...,
    momentum: Any = ...,
    *,
    charge: Any = ...,
    from_: Any = ...,
    covariance: Any = ...,
    axes: Any = ...,
    to_z: Any = ...,
    to_plane: Any = ...,
    to_radius: Any = ...,
    to_line: Any = ...,
    length: Any = ...,
    direction: Any = ...,
    detector: Any = ...,
    mass: Any = ...,
    tolerance: Any = ...,
    max_steps: Any = ...,
    max_turns: Any = ...,
) -> Ports:
    """Moves tracks through a magnetic field.

    A default is given in brackets.

    field: a magnetic field
    position: [n, 3] cm
    momentum: [n, 3] GeV/c
    charge: [n], or one for all
    from_: a node whose ports give what is not named here
    covariance: [n, 5, 5] of (a, b, da/dn, db/dn, q/p)
    axes: u and v of its plane, [2, 3] or [n, 2, 3] (x and y)
    to_z: the plane to go to, in cm
    to_plane: or any plane, as [origin, u, v]
    to_radius: or a cylinder about the z axis
    to_line: or the closest approach to [point, direction]; adds the port perigee
    length: or the path, in cm; negative for backwards
    direction: to a plane or a cylinder: nearest, forward or backward (nearest)
    detector: whose layers' material the tracks cross (none)
    mass: GeV (the pion's)
    tolerance: of a step, in cm (1e-4)
    max_steps: for a track (100000)
    max_turns: of a track that moves away from its goal (2)
    """

def quantile(
    in_: Any = ...,
    levels: Any = ...,
) -> Array:
    """Quantiles along the last axis, interpolated linearly.

    A default is given in brackets.

    in_: the values
    levels: a number from 0 to 1, or a list of them
    """

def radius_count(
    points: Any = ...,
    queries: Any = ...,
    radius: Any = ...,
    *,
    metric: Any = ...,
    box: Any = ...,
    method: Any = ...,
) -> Array:
    """How many points lie within a radius.

    A default is given in brackets.

    points: [n, d]
    queries: [m, d] (the points)
    radius: a point on it counts too
    metric: euclidean or manhattan (euclidean)
    box: [L1, ..., Ld], which makes space periodic; .inf for an open axis
    method: automatic, tree, morton or brute_force (automatic)
    """

def rebin(
    in_: Any = ...,
    edges: Any = ...,
    to: Any = ...,
) -> Array:
    """Histograms in other bins; a bin that is cut is shared by length.

    A default is given in brackets.

    in_: contents, along the last axis
    edges: of its bins
    to: the new edges
    """

def renormalize(
    in_: Any = ...,
    scale: Any = ...,
    diagonals: Any = ...,
    *,
    target: Any = ...,
    upper: Any = ...,
) -> Array:
    """A matrix with a band or the rest scaled, and each column then summing to 1.

    A default is given in brackets.

    in_: a matrix
    scale: a scalar (1)
    diagonals: the band is abs(row - column) < diagonals (1)
    target: what is scaled: diagonal or offdiagonal (diagonal)
    upper: whether to drop the lower triangle (false)
    """

def reshape(
    in_: Any = ...,
    shape: Any = ...,
) -> Array:
    """The same elements under another shape.

    A default is given in brackets.

    in_: an array
    shape: a list of extents, one of which may be -1
    """

def scatter_add(
    in_: Any = ...,
    indices: Any = ...,
    size: Any = ...,
    *,
    axis: Any = ...,
) -> Array:
    """The sum of the elements that have each index.

    A default is given in brackets.

    in_: an array with an element for each index
    indices: whole numbers; a negative one counts from the end
    size: the number of sums along the axis
    axis: the axis of the result that is indexed (the result is a vector)
    """

def self_power(
    in_: Any = ...,
    scale: Any = ...,
    sign: Any = ...,
) -> Array:
    """u^(sign u) with u = in / scale; 1 at u = 0.

    A default is given in brackets.

    in_: an array
    scale: a scalar (1)
    sign: +1 or -1 (+1)
    """

def simulate_hits(
    field: Any = ...,
    detector: Any = ...,
    position: Any = ...,
    *,
    momentum: Any = ...,
    charge: Any = ...,
    from_: Any = ...,
    mass: Any = ...,
    efficiency: Any = ...,
    seed: Any = ...,
    tolerance: Any = ...,
    max_steps: Any = ...,
    max_turns: Any = ...,
) -> Ports:
    """Draws the hits that tracks leave in a detector.

    A default is given in brackets.

    field: a magnetic field
    detector: a detector node
    position: [n, 3] cm
    momentum: [n, 3] GeV/c
    charge: [n], or one for all
    from_: a node whose ports give what is not named here
    mass: GeV (the pion's)
    efficiency: of a layer (1)
    seed: a whole number
    tolerance: of a step, in cm (1e-4)
    max_steps: for a track (100000)
    max_turns: of a track that moves away from its goal (2)
    """

def slice(
    in_: Any = ...,
    start: Any = ...,
    stop: Any = ...,
    *,
    step: Any = ...,
    axis: Any = ...,
) -> Array:
    """start:stop:step along one axis.

    A default is given in brackets.

    in_: an array
    start: the first position (0)
    stop: the position after the last (the end)
    step: at least 1 (1)
    axis: (0)
    """

def strongest_associations(
    indptr: Any = ...,
    indices: Any = ...,
    documents: Any = ...,
    *,
    k: Any = ...,
    score: Any = ...,
    min_count: Any = ...,
    self: Any = ...,
    method: Any = ...,
) -> Ports:
    """The k terms that go best with each term of a sparse matrix; ports values and indices.

    A default is given in brackets.

    indptr: [terms + 1]: where each term's indices start
    indices: the documents of each term in turn
    documents: how many there are
    k: how many terms to find for each
    score: count, jaccard, cosine or pmi (jaccard)
    min_count: pairs with fewer documents in common are left out (1)
    self: true lets a term be paired with itself (false)
    method: automatic, dense or sparse (automatic)
    """

def sum(
    *arrays: Any,
    in_: Any = ...,
) -> Array:
    """The element-wise sum of arrays.

    A default is given in brackets.

    in_: a list of arrays that broadcast together
    """

def sum_axis(
    in_: Any = ...,
    axis: Any = ...,
) -> Array:
    """The sum along axes.

    A default is given in brackets.

    in_: an array
    axis: an axis or a list of them (all)
    """

def survival_probability(
    baseline: Any = ...,
    energy: Any = ...,
    sin2_2theta12: Any = ...,
    *,
    sin2_2theta13: Any = ...,
    dm2_21: Any = ...,
    dm2_32: Any = ...,
    amplitudes: Any = ...,
    splittings: Any = ...,
) -> Array:
    """The probability that a neutrino keeps its flavour.

    A default is given in brackets.

    baseline: in m
    energy: in MeV; the two broadcast
    sin2_2theta12: of three flavours
    sin2_2theta13: likewise
    dm2_21: in eV^2
    dm2_32: in eV^2; negative for the inverted ordering
    amplitudes: in place of those four: a list of a in P = 1 - sum a sin^2(1.267 dm2 L / E)
    splittings: and a list of dm2
    """

def take(
    in_: Any = ...,
    indices: Any = ...,
    axis: Any = ...,
) -> Array:
    """The elements at some indices, as in NumPy.

    A default is given in brackets.

    in_: an array
    indices: whole numbers; a negative one counts from the end
    axis: the axis that is indexed (all, flattened)
    """

def top_k(
    in_: Any = ...,
    k: Any = ...,
    largest: Any = ...,
    *,
    confidence: Any = ...,
) -> Ports:
    """The k best along the last axis, best first; ports values and indices.

    A default is given in brackets.

    in_: the values
    k: how many
    largest: false for the smallest (true)
    confidence: that the first pivots hit; it changes no result (0.999)
    """

def track_table(
    x: Any = ...,
    y: Any = ...,
    z: Any = ...,
    *,
    px: Any = ...,
    py: Any = ...,
    pz: Any = ...,
    charge: Any = ...,
    length_unit: Any = ...,
    momentum_unit: Any = ...,
) -> Ports:
    """Tracks from separate columns; the ports are position, momentum and charge.

    A default is given in brackets.

    x: of each track, or one for all
    y: likewise
    z: likewise
    px: its momentum along x
    py: along y
    pz: along z
    charge: in units of the proton's
    length_unit: of the columns: um, mm, cm or m (cm)
    momentum_unit: GeV or MeV (GeV)
    """

def transpose(
    in_: Any = ...,
) -> Array:
    """An array with its axes in reverse order.

    A default is given in brackets.

    in_: an array
    """

def two_body_decay(
    position: Any = ...,
    momentum: Any = ...,
    from_: Any = ...,
    *,
    mass: Any = ...,
    masses: Any = ...,
    ctau: Any = ...,
    seed: Any = ...,
) -> Ports:
    """Lets neutral particles decay, each into a positive and a negative track.

    A default is given in brackets.

    position: [n, 3] cm
    momentum: [n, 3] GeV/c
    from_: a node whose ports give what is not named here
    mass: of the parents, in GeV
    masses: of the positive and the negative track (the pion's)
    ctau: the parents' mean life times c, in cm (0)
    seed: a whole number
    """

def weighted_sum(
    *arrays: Any,
    in_: Any = ...,
    weights: Any = ...,
    fill: Any = ...,
) -> Array:
    """fill + the sum of weight times array.

    A default is given in brackets.

    in_: a list of arrays that broadcast together
    weights: a list of scalars, or of vectors of them; further inputs get the weight 1
    fill: a scalar (0)
    """
