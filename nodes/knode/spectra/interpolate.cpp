#include <knode/spectra/detail/binning.hpp>
#include <knode/spectra/detail/order.hpp>
#include <knode/spectra/detail/scatter.hpp>
#include <knode/spectra/interpolate.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::spectra;
using Outside = Interpolation::Outside;

Shape result_shape(const Shape& x, const Shape& y, const Shape& at) {
  require(x.squeezed().rank() == 1 && x.size() >= 2,
          "interpolate: 'x' must be a vector of at least 2 knots, not of shape ", x);
  require(y.rank() > 0 && y[y.rank() - 1] == x.size(), "interpolate: there are ", x.size(),
          " knots, but 'y' has the shape ", y);
  Shape shape(std::span(y.begin(), y.end() - 1));
  for (const Index extent : at) shape.push_back(extent);
  return shape;
}

// A curve at one point, which lies the fraction t along a segment.
struct Sample {
  Index segment;
  double t, value, slope, by_low, by_high;
};

struct Curves {
  Source x, y, at;
  Index knots, points, rows;
  Interpolation settings;

  Curves(const ConstArrayRef& x, const ConstArrayRef& y, const ConstArrayRef& at,
         const Interpolation& settings)
      : x(x),
        y(y),
        at(at),
        knots(x.size()),
        points(at.size()),
        rows(y.size() / knots),
        settings(settings) {}

  KOKKOS_FUNCTION Sample sample(Index entry, Index row, Index point) const {
    const double *knot = x[entry], where = at[entry][point];
    const Index k = Binning(knot, knots - 1).nearest(where);
    const bool outside = where < knot[0] || where > knot[knots - 1];
    if (outside && settings.outside == Outside::constant) return {k, 0, settings.fill, 0, 0, 0};

    const bool flat = outside && settings.outside == Outside::nearest;
    const double width = knot[k + 1] - knot[k], per_x = flat ? 0 : 1 / width;
    const double t = flat ? (where < knot[0] ? 0 : 1) : (where - knot[k]) / width;
    const double low = y[entry][row * knots + k], high = y[entry][row * knots + k + 1];
    if (settings.method == Interpolation::Method::linear)
      return {k, t, t == 1 ? high : low + t * (high - low), (high - low) * per_x, 1 - t, t};
    const double rate = low > 0 ? Kokkos::log(high / low) : not_a_number;
    const double value = low * Kokkos::exp(t * rate) + 0 * rate;
    return {k, t, value, value * rate * per_x, value * (1 - t) / low, value * t / high};
  }
};

struct ForwardKernel {
  static constexpr const char* messages[] = {
      "knot {0} is not above the one before it", "element {0} of the result is not finite",
      "element {0} of the result is not finite: the method needs a positive 'y'"};

  Curves curves;
  Target out;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Index entry = tile.entry / curves.rows, row = tile.entry % curves.rows;
    // A fault of the knots must come before those that it causes.
    if (const Index k = first_unordered(tile.block, curves.x[entry], curves.knots); k > 0)
      return record(faults, entry, k);
    tile.inspect([&](Index point) {
      const Index i = row * curves.points + point;
      out[entry][i] = curves.sample(entry, row, point).value;
      if (!Kokkos::isfinite(out[entry][i]))
        record(faults, entry, i, curves.settings.method == Interpolation::Method::linear ? 1 : 2);
    });
  }
};

void backward(const Context& context, const Frame& frame, const Interpolation& settings) {
  const char* label = "knode::interpolate::backward";
  const Curves curves(frame.in[0], frame.in[1], frame.in[2], settings);
  const Source seed = frame.out_adjoint[0];
  const Index points = curves.points;
  if (frame.in_adjoint[0]) {
    scatter_pairs(
        label, context, curves.rows * points, curves.knots,
        KOKKOS_LAMBDA(Index entry, Index, Index i) {
          const Sample s = curves.sample(entry, i / points, i % points);
          const double shift = -seed[entry][i] * s.slope;
          return PairShare{s.segment, shift * (1 - s.t), shift * s.t};
        },
        frame.in_adjoint[0]);
  }
  if (frame.in_adjoint[1]) {
    scatter_pairs(
        label, context, points, curves.knots,
        KOKKOS_LAMBDA(Index entry, Index row, Index point) {
          const Sample s = curves.sample(entry, row, point);
          const double factor = seed[entry][row * points + point];
          return PairShare{s.segment, factor * s.by_low, factor * s.by_high};
        },
        frame.in_adjoint[1]);
  }
  if (const Target adjoint = frame.in_adjoint[2]) {
    for_each_tile(
        label, context, {frame.out[0].batch, points, 4 * transcendental * curves.rows},
        KOKKOS_LAMBDA(const Tile& tile) {
          const Index b = tile.entry;
          tile.inspect([&](Index point) {
            for (Index row = 0; row < curves.rows; ++row)
              adjoint[b][point] +=
                  seed[b][row * points + point] * curves.sample(b, row, point).slope;
          });
        });
  }
}

Value build(const Arguments& a) {
  Interpolation settings;
  if (a.has("method"))
    settings.method = Interpolation::Method(a["method"].choice({"linear", "exponential"}));
  if (a.has("outside"))
    settings.outside = Outside(a["outside"].choice({"extrapolate", "nearest", "constant"}));
  if (a.has("fill")) {
    if (settings.outside != Outside::constant) a["fill"].fail("'fill' needs 'outside: constant'");
    settings.fill = a["fill"].number();
  }
  return interpolate(a.value("x"), a.value("y"), a.value("at"), settings);
}

}  // namespace

void interpolate(const Context& context, const ConstArrayRef& x, const ConstArrayRef& y,
                 const ConstArrayRef& at, const ArrayRef& out, const Interpolation& settings) {
  check_result("knode::interpolate", out, result_shape(x.shape, y.shape, at.shape), {x, y, at});
  check_distinct("knode::interpolate", out, {x, y});
  const Curves curves(x, y, at, settings);
  Tiling tiling{out.batch * curves.rows, curves.points, 4 * transcendental};
  tiling.tile = std::max(tiling.tile, curves.knots / 8);  // each tile checks the knots
  for_each_tile("knode::interpolate", context, tiling,
                ForwardKernel{curves, out, context.faults(out.batch, ForwardKernel::messages)});
}

Value interpolate(const Value& x, const Value& y, const Value& at, const Interpolation& settings) {
  return x.graph().add(
      {.op = "interpolate",
       .inputs = {x, y, at},
       .outputs = {result_shape(x.shape(), y.shape(), at.shape())},
       .forward =
           [=](const Context& c, const Frame& f) {
             interpolate(c, f.in[0], f.in[1], f.in[2], f.out[0], settings);
           },
       .backward = [=](const Context& c, const Frame& f) { backward(c, f, settings); },
       .kinked_inputs = {0, 2}});
}

void detail::spectra::add_interpolate_op(Registry& registry) {
  registry.add({"interpolate",
                "Curves through knots, at other points",
                {{"x", "the knots, increasing"},
                 {"y", "the values there, along the last axis"},
                 {"at", "the points, in any shape"},
                 {"method", "linear or exponential (linear)"},
                 {"outside", "extrapolate, nearest or constant (extrapolate)"},
                 {"fill", "that constant (0)"}},
                build});
}

}  // namespace knode
