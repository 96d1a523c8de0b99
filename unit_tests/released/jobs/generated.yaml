# A million events are drawn on the device and fitted, with sWeights for a second observable.
version: 1
parameters:
  n_signal: {value: 2e5, min: 0}
  n_background: {value: 7e5, min: 0}
  mean: {value: 5.28, min: 5.2, max: 5.4}
  sigma: {value: 0.025, min: 0.001}
  core: {value: 0.7, min: 0, max: 1}
  slope: -1
nodes:
  wide: {op: product, in: [sigma, 2.5]}
  sample:
    op: generate
    events: 1000000
    seed: 7
    at: {n_signal: 2.5e5, n_background: 7.5e5, sigma: 0.02, core: 0.8, slope: -2}
    observables: {mass: [5, 5.6], time: [0, 10]}
    species:
      - yield: n_signal
        factors:
          - &peak
            pdf: mixture
            of: mass
            weights: [core]
            components:
              - {pdf: crystal_ball, mean: mean, sigma: sigma, alpha: 1.5, n: 3}
              - {pdf: gauss, mean: mean, sigma: wide}
          - {pdf: exponential, of: time, slope: -0.66}
      - yield: n_background
        factors:
          - &fall {pdf: exponential, of: mass, slope: slope}
          - {pdf: formula, of: time, formula: 1 / (1 + time)^3}
  nll:
    op: unbinned_nll
    from: sample
    observables: {mass: [5, 5.6]}
    species:
      - {yield: n_signal, factors: [*peak]}
      - {yield: n_background, factors: [*fall]}
  signal_weights: {op: slice, in: nll.sweights, axis: 1, stop: 1}
  signal_times: {op: histogram, in: sample.time, edges: [0, 1, 2, 3, 4, 5], weights: signal_weights}
outputs: [signal_times]
minimize: nll
