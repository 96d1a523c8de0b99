# A near and a far detector of reactor antineutrinos, with made-up fluxes and counts. The detectors'
# systematic errors enter through a covariance matrix.
version: 1
inputs:
  edges: {linspace: [1, 9, 81]}            # of the deposited energy, MeV
  final_edges: [1, 2, 3, 4, 5, 6, 9]
  baselines: [[400, 900], [1900, 1500]]    # [detector, reactor], m
  flux_energy: [1.8, 4, 6, 8, 10]          # MeV
  flux_table: [1.5, 0.28, 0.036, 0.0014, 0.00002]
  counts: [[116837, 252257, 252130, 163856, 78427, 29044], [10858, 22570, 22562, 15047, 7214, 2722]]
parameters:
  sin2_2theta13: {value: 0.085, min: 0, max: 1}
  dm2_32: {value: 2.45e-3, min: 0}
  exposure: 1
  efficiency: {value: [[1], [1]], sigma: 0.002, fixed: true}
  scale: {value: [[1], [1]], sigma: 0.002, fixed: true}
nodes:
  mesh: {op: gauss_legendre, edges: [-1, 1], order: 3, y_edges: edges, y_order: 4}
  ibd: {op: inverse_beta_decay, energy: mesh.y, cosine: mesh.x}
  flux: {op: interpolate, x: flux_energy, y: flux_table, at: ibd.neutrino_energy, method: exponential}
  rate: {op: formula, formula: flux * ibd.cross_section * ibd.jacobian * mesh.weights}
  weights: {op: formula, formula: 2e53 * exposure * efficiency / baselines^2}
  deposited:
    op: oscillated_spectrum
    baselines: baselines
    energies: ibd.neutrino_energy
    flux: rate
    weights: weights
    sin2_2theta12: 0.851
    sin2_2theta13: sin2_2theta13
    dm2_21: 7.53e-5
    dm2_32: dm2_32
  visible: {op: energy_scale, in: deposited, edges: edges, scale: scale}
  seen: {op: energy_resolution, in: visible, edges: edges, b: 0.08}
  expected: {op: rebin, in: seen, edges: edges, to: final_edges}
  systematics: {op: covariance, in: expected, parameters: [efficiency, scale]}
  stat: {op: chi2, in: [expected, counts], variance: cnp, covariance: systematics}
outputs: [expected]
minimize: stat
