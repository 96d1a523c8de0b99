# The least squares are 0 where softplus(a) = [1, 2], which is at a = ln(e^y - 1).
parameters:
  a: [0, 0]
nodes:
  y: {op: softplus, in: a}
  stat: {op: chi2, in: [y, [1, 2]], variance: 0.01}
minimize: stat
