#include <knode/core/detail/contraction.hpp>
#include <knode/core/detail/launch.hpp>
#include <knode/neutrino/detail/paths.hpp>

#include <numbers>

namespace knode::detail::neutrino {
namespace {

// The sine and the cosine of pi x, for x = a b. Both may have the wrong sign, which cancels in
// their products. The range reduction then needs only two additions and no branch. The polynomials
// are interpolated at Chebyshev nodes, and their error is 2e-16.
class HalfTurn {
 public:
  KOKKOS_FUNCTION HalfTurn(double a, double b) {
    constexpr double rounder = 0x1.8p52;
    x_ = a * b - ((a * b + rounder) - rounder);
    square_ = x_ * x_;
  }

  KOKKOS_FUNCTION double sine() const {
    return x_ * series(3.1415926535897927, -5.1677127800497855, 2.5501640398618677,
                       -0.599264528825224, 0.08214587881631043, -0.0073703643265304155,
                       0.0004659870158043378, -2.113362735205297e-05);
  }

  KOKKOS_FUNCTION double cosine() const {
    return series(1.0, -4.934802200544676, 4.058712126416497, -1.335262768843447,
                  0.23533063012953284, -0.025806888737002202, 0.0019295562724817132,
                  -0.00010456655338748738, 4.149564353942586e-06);
  }

 private:
  template <class... Rest>
  KOKKOS_FORCEINLINE_FUNCTION double series(double first, Rest... rest) const {
    if constexpr (sizeof...(rest) > 0) first += square_ * series(rest...);
    return first;
  }

  double x_, square_;
};

// One term of one path's weighted probability. The first term also includes the constant 1.
struct Term {
  double whole, lost, frequency;

  KOKKOS_FUNCTION double operator()(double turns) const {
    const double sine = HalfTurn(frequency, turns).sine();
    return whole - lost * (sine * sine);
  }
};

struct Paths : PathInputs {
  Source amplitude, splitting, baseline, weight, mesh, fluxes;
  Index terms, detectors, sources, points, bins;
  Index flux_step;  ///< from one source to the next

  explicit Paths(const Frame& frame)
      : amplitude(frame.in[amplitudes]),
        splitting(frame.in[splittings]),
        baseline(frame.in[baselines]),
        weight(frame.in[weights]),
        mesh(frame.in[turns]),
        fluxes(frame.in[flux]),
        terms(frame.in[amplitudes].size()) {
    bins = frame.in[turns].shape.end()[-1];
    points = frame.in[turns].size() / bins;
    detectors = frame.out[0].size() / bins;
    sources = frame.in[baselines].size() / detectors;
    flux_step = frame.in[flux].size() > points * bins ? points * bins : 0;
  }

  KOKKOS_FUNCTION Term term(Index entry, Index path, Index t) const {
    const double w = weight[entry][path];
    return {t == 0 ? w : 0, w * amplitude[entry][t], splitting[entry][t] * baseline[entry][path]};
  }
};

// A lane works on this many rows at once, which shares its loads and gives it independent chains.
constexpr int group = on_gpu ? 4 : 1;

// The rows from `first` on. Those beyond the end repeat the last, and are not stored.
struct RowGroup {
  Index first, end;

  KOKKOS_FUNCTION Index operator[](int k) const { return Kokkos::min(first + k, end - 1); }

  // list(add) passes functions of (k, b) to `add`, and each function's value is added to element b
  // of row k. A GPU's lane keeps its sums in registers, and a CPU runs a vector loop for each
  // function.
  template <class List>
  KOKKOS_FORCEINLINE_FUNCTION void add_all(const Tile& tile, double* rows, Index bins, bool clear,
                                           List list) const {
    double* row = rows + first * bins;
    if constexpr (on_gpu) {
      tile.for_each([&](Index b) {
        double sums[group] = {};
        list([&](auto function) {
          for (int k = 0; k < group; ++k) sums[k] += function(k, b);
        });
        for (int k = 0; k < group; ++k) {
          if (first + k < end) row[k * bins + b] = sums[k] + (clear ? 0 : row[k * bins + b]);
        }
      });
    } else {
      if (clear) tile.for_each([=](Index b) { row[b] = 0; });
      list([&](auto function) { tile.for_each([=](Index b) { row[b] += function(0, b); }); });
    }
  }
};

// Computes the spectra. Its rows are the detectors.
struct SpectrumKernel : Paths {
  Target out;
  Index groups;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index entry = tile.entry / groups;
    const RowGroup rows{(tile.entry - entry * groups) * group, detectors};
    rows.add_all(tile, out[entry], bins, true, [&](auto add) {
      for (Index r = 0; r < sources; ++r) {
        KNODE_NO_UNROLL
        for (Index t = 0; t < terms; ++t) {
          Term probability[group];
          for (int k = 0; k < group; ++k) probability[k] = term(entry, rows[k] * sources + r, t);
          const double *x = mesh[entry], *f = fluxes[entry] + r * flux_step;
          KNODE_NO_UNROLL
          for (int g = 0; g < points; ++g, x += bins, f += bins)
            add([=](int k, Index b) { return f[b] * probability[k](x[b]); });
        }
      }
    });
    tile.inspect([&](Index b) {
      for (int k = 0; k < group; ++k) {
        if (!Kokkos::isfinite(out[entry][rows[k] * bins + b]))
          record(faults, entry, rows[k] * bins + b);
      }
    });
  }
};

// Computes the adjoint of the flux. Its rows are the points within a bin, either of one source's
// flux or of the flux that all sources share.
struct FluxKernel : Paths {
  Source seed;
  Target adjoint;
  Index flux_count, groups;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index line = tile.entry / groups, entry = line / flux_count, first = line % flux_count;
    const RowGroup rows{tile.entry % groups * group, points};
    const double* x = mesh[entry];
    rows.add_all(tile, adjoint[entry] + first * flux_step, bins, false, [&](auto add) {
      for (Index r = first; r < sources; r += flux_count) {
        for (Index d = 0; d < detectors; ++d) {
          const double* seeds = seed[entry] + d * bins;
          KNODE_NO_UNROLL
          for (Index t = 0; t < terms; ++t) {
            const Term probability = term(entry, d * sources + r, t);
            add([&](int k, Index b) { return seeds[b] * probability(x[rows[k] * bins + b]); });
          }
        }
      }
    });
  }
};

// A warp sums one term of one path over the mesh, for the derivatives of the first four inputs.
struct PathKernel : Paths {
  static constexpr Index warps = Block::lanes / Block::warp;
  Source seed;
  Target parts[4];  ///< [term, path]
  Index batch;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index paths = detectors * sources,
                job = block.rank() * warps + block.lane() / Block::warp;
    const Index entry = job / (terms * paths), part = job - entry * terms * paths;
    if (entry >= batch) return;
    const Index t = part / paths, path = part - t * paths, d = path / sources;
    const double length = baseline[entry][path], dm2 = splitting[entry][t],
                 frequency = dm2 * length;
    const double *seeds = seed[entry] + d * bins, *x = mesh[entry];
    const double* f = fluxes[entry] + (path - d * sources) * flux_step;
    const int lane = block.lane() % Block::warp, count = static_cast<int>(bins);
    double whole = 0, lost = 0, turning = 0;
    for (int g = 0; g < points; ++g, x += bins, f += bins) {
#ifndef KNODE_BACKEND_CUDA
#pragma omp simd reduction(+ : whole, lost, turning)
#endif
      for (int b = lane; b < count; b += Block::warp) {
        const HalfTurn phase(frequency, x[b]);
        const double pull = seeds[b] * f[b], sine = phase.sine(), pulled = pull * sine;
        whole += pull;
        lost += pulled * sine;
        turning += pulled * x[b] * phase.cosine();
      }
    }
    whole = Block::warp_sum(whole);
    lost = Block::warp_sum(lost);
    turning = Block::warp_sum(turning);
    if (lane > 0) return;
    const double w = weight[entry][path], a = amplitude[entry][t];
    const double by_frequency = -2 * std::numbers::pi * w * a * turning;
    parts[amplitudes][entry][part] = -w * lost;
    parts[splittings][entry][part] = by_frequency * length;
    parts[baselines][entry][part] = by_frequency * dm2;
    parts[weights][entry][part] = (t == 0 ? whole : 0) - a * lost;
  }
};

}  // namespace

void sum_paths(const Context& context, const Frame& frame) {
  const Paths paths(frame);
  const ArrayRef& out = frame.out[0];
  const Index groups = ceil_div(paths.detectors, group);
  for_each_tile<3>(
      "knode::oscillated_spectrum", context,
      {out.batch * groups, paths.bins, 4 * paths.sources * paths.terms * paths.points},
      SpectrumKernel{paths, out, groups, context.faults(out.batch, not_finite_message)});
}

void sum_paths_backward(const Context& context, const Frame& frame) {
  const char* label = "knode::oscillated_spectrum::backward";
  const Paths paths(frame);
  const ConstArrayRef& seed = frame.out_adjoint[0];
  const Index batch = seed.batch, count = paths.detectors * paths.sources;
  if (const ArrayRef& adjoint = frame.in_adjoint[Paths::flux]) {
    const Index fluxes = paths.flux_step > 0 ? paths.sources : 1,
                groups = ceil_div(paths.points, group);
    for_each_tile<3>(label, context,
                     {batch * fluxes * groups, paths.bins, 4 * paths.detectors * paths.terms},
                     FluxKernel{paths, seed, adjoint, fluxes, groups});
  }

  const Shape shape{paths.terms, count};
  const Scratch memory(context, 4 * batch * shape.size());
  PathKernel kernel{paths, seed, {}, batch};
  std::vector<Contraction> sums;
  for (int k = 0; k < 4; ++k) {
    const ArrayRef part(memory.data() + k * batch * shape.size(), shape, batch);
    kernel.parts[k] = part;
    if (!frame.in_adjoint[k]) continue;
    const Shape kept = k < Paths::baselines ? Shape{paths.terms, 1} : Shape{count};
    sums.push_back(
        broadcast_contraction(shape, part, {}, {frame.in_adjoint[k].data, kept, batch}, true));
  }
  if (sums.empty()) return;
  const Index jobs = batch * shape.size();
  for_each_block(label, context, ceil_div(jobs, PathKernel::warps),
                 8 * jobs * paths.points * paths.bins, kernel);
  contract(label, context, sums);
}

}  // namespace knode::detail::neutrino
