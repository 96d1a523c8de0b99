# From simulated hits in a barrel to a fitted K0S mass peak, in one graph.
#   knode fit inputs/k0s.yaml -o k0s.h5
#   knode-plot k0s.h5
version: 1
inputs:
  field: {uniform: [0, 0, 2]}
  pairs: {linspace: [0, 30000, 15001]}  # the offsets of 15,000 events of two tracks each
parameters:
  n_kaons: {value: 4000, min: 0}
  n_background: {value: 1000, min: 0}
  kaon_mass: {value: 0.495, min: 0.48, max: 0.52}
  sigma: {value: 0.002, min: 0.0001}
  slope: 0
nodes:
  pipe: {op: detector, radius: 2, resolution: .inf, thickness: 0.08, material: beryllium}
  barrel:
    op: detector
    radius: [3, 5, 8, 12, 17, 23, 30, 38, 47, 57]
    z_range: [-120, 120]
    resolution: [0.002, 0.005]
    thickness: 0.03
  detector: {op: detector, parts: [pipe, barrel]}

  # The simulation: kaons that decay into two pions, and pairs of pions that have no common parent.
  kaons: {op: particle_gun, events: 5000, momentum: [1, 4], theta: [0.6, 2.5], seed: 1}
  decays: {op: two_body_decay, from: kaons, mass: 0.497611, ctau: 2.684, seed: 2}
  others: {op: particle_gun, events: 10000, tracks: 2, momentum: [0.3, 1], theta: [0.6, 2.5], phi: [0, 1], seed: 3}
  position: {op: concatenate, in: [decays.position, others.position]}
  momentum: {op: concatenate, in: [decays.momentum, others.momentum]}
  charge: {op: concatenate, in: [decays.charge, others.charge]}
  simulation:
    {op: simulate_hits, field: field, detector: detector, position: position, momentum: momentum, charge: charge, seed: 4}

  # The reconstruction. The slice leaves out the pipe's slot, since many kaons decay outside the pipe.
  hits: {op: slice, in: simulation.hits, axis: 1, start: 1}
  tracks: {op: fit_tracks, field: field, detector: barrel, hits: hits}
  vertices: {op: fit_vertices, field: field, from: tracks, offsets: pairs, masses: 0.13957039, detector: detector}

  nll:
    op: unbinned_nll
    from: vertices
    observables: {mass: {range: [0.47, 0.525], label: "$m_{\\pi\\pi}$", unit: GeV}}
    where: vertices.chi2 < 10
    drop_nan: true
    bins: 55
    species:
      - name: K0S
        yield: n_kaons
        factors: [{pdf: gauss, mean: kaon_mass, sigma: sigma}]
      - name: Other pairs
        yield: n_background
        factors: [{pdf: exponential, slope: slope}]
minimize: nll
