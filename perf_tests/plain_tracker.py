"""The peer of `propagate` on a GPU: plain_tracker.hpp as a CUDA kernel, with a thread a track."""

import numpy as np
from five_species import Call

KERNEL = r"""
__device__ void rate(const float* map, const double* y, double bending, double* result) {
  const int nodes[] = {80, 52, 131};
  double part[] = {fabs(y[0]) / 2, fabs(y[1]), (y[2] - 342) / 2}, b[3] = {};
  int corner = 0;
  bool inside = true;
  for (int a = 0; a < 3; ++a) {
    inside &= part[a] >= 0 && part[a] < nodes[a] - 1;
    const int cell = part[a];
    part[a] -= cell;
    corner = corner * nodes[a] + cell;
  }
  if (inside) {
    for (int i = 0; i < 2; ++i)
      for (int j = 0; j < 2; ++j)
        for (int k = 0; k < 2; ++k) {
          const double weight = (i ? part[0] : 1 - part[0]) * (j ? part[1] : 1 - part[1]) *
                                (k ? part[2] : 1 - part[2]);
          const float* node = map + 3 * (corner + (i * nodes[1] + j) * nodes[2] + k);
          for (int c = 0; c < 3; ++c) b[c] += weight * node[c];
        }
  }
  if ((y[0] < 0) != (y[1] < 0)) b[0] = -b[0];
  if (y[1] < 0) b[2] = -b[2];
  for (int a = 0; a < 3; ++a) result[a] = y[3 + a];
  result[3] = bending * (y[4] * b[2] - y[5] * b[1]);
  result[4] = bending * (y[5] * b[0] - y[3] * b[2]);
  result[5] = bending * (y[3] * b[1] - y[4] * b[0]);
}

extern "C" __global__ void follow(const float* map, const double* start, double* end, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const double h = 5, bending = 0.00299792458 * start[6 * n + i];
  const double ahead[] = {h / 2, h / 2, h, 0}, weights[] = {h / 6, h / 3, h / 3, h / 6};
  double y[6];
  for (int k = 0; k < 6; ++k) y[k] = start[k * n + i];
  for (int step = 0; step < 30; ++step) {
    double trial[6], next[6], slope[6];
    for (int k = 0; k < 6; ++k) trial[k] = next[k] = y[k];
#pragma unroll
    for (int stage = 0; stage < 4; ++stage) {
      rate(map, trial, bending, slope);
      for (int k = 0; k < 6; ++k) {
        trial[k] = y[k] + ahead[stage] * slope[k];
        next[k] += weights[stage] * slope[k];
      }
    }
    for (int k = 0; k < 6; ++k) y[k] = next[k];
  }
  for (int k = 0; k < 6; ++k) end[k * n + i] = y[k];
}
"""


def in_cupy(n: int) -> Call:
    import cupy

    x, y, z = np.ogrid[0:159:2, 0:52, -130:131:2]
    by = np.exp(-((x / 200) ** 2) - (z / 90) ** 2) * np.ones_like(y)
    b = np.stack([-2 * x * y * by / 200**2, by, -2 * z * y * by / 90**2], axis=-1)

    rng = np.random.default_rng(1)
    slopes = np.array([rng.uniform(-0.15, 0.15, n), rng.uniform(-0.08, 0.08, n), np.ones(n)])
    q_over_p = rng.choice([-1, 1], n) / rng.uniform(1, 15, n)
    start = np.vstack([342 * slopes, slopes / np.linalg.norm(slopes, axis=0), q_over_p])

    kernel = cupy.RawKernel(KERNEL, "follow")
    arguments = cupy.asarray(b, cupy.float32), cupy.asarray(start), cupy.empty((6, n)), np.int32(n)
    wait = cupy.cuda.Device().synchronize
    return lambda: (kernel((-(-n // 128),), (128,), arguments), wait())
