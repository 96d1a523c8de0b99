# The times are those at which an orbit with e = 0.6 and phase = 0.2 reaches the measured anomalies.
parameters:
  e: {value: 0.3, min: 0, max: 0.99}
  phase: 0
nodes:
  mean: {op: sum, in: [phase, [0.012345, 0.701503, 1.940917, 4.254081]]}
  anomaly: {op: kepler, in: mean, e: e}
  stat: {op: chi2, in: [anomaly, [0.5, 1.5, 2.5, 4]], variance: 0.0001}
minimize: stat
