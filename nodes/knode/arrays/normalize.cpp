#include <knode/arrays/normalize.hpp>
#include <knode/core/detail/launch.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::arrays;

Segment checked(const Shape& shape, const std::optional<Segment>& segment) {
  if (!segment) return {0, shape.size()};
  require(segment->start >= 0 && segment->length > 0 &&
              segment->length <= shape.size() - segment->start,
          "normalize: a segment of ", segment->length, " elements from ", segment->start,
          " does not lie in an array of ", shape.size());
  return *segment;
}

void forward(const Context& context, const ConstArrayRef& in, Segment segment, const ArrayRef& out,
             double* sums) {
  static constexpr const char* messages[] = {"the elements sum to 0", "the sum is not finite",
                                             not_finite_message[0]};
  const Source x = in;
  const Target y = out;
  const FaultSink faults = context.faults(out.batch, messages);
  sum_tiles(
      "knode::normalize::sum", context, {out.batch, segment.length},
      KOKKOS_LAMBDA(const Tile& tile) { return tile.sum(x[tile.entry] + segment.start); },
      KOKKOS_LAMBDA(Index b, double sum) {
        sums[b] = sum;
        if (sum == 0 || !Kokkos::isfinite(sum)) record(faults, b, 0, sum == 0 ? 0 : 1);
      });
  for_each_tile(
      "knode::normalize::divide", context, {out.batch, out.size()},
      KOKKOS_LAMBDA(const Tile& tile) {
        const double sum = sums[tile.entry];
        tile.store(
            y[tile.entry], elements(x[tile.entry]), [=](double value) { return value / sum; },
            [&](Index i) { record(faults, tile.entry, i, 2); });
      });
}

// With y = x / S:  dx_i = (dy_i - [i is in the segment] sum_j dy_j y_j) / S.
void backward(const Context& context, const Frame& frame, Segment segment) {
  const Tiling tiling{frame.out[0].batch, frame.out[0].size()};
  const Source seed = frame.out_adjoint[0];
  const Target y = frame.out[0], sums = frame.out[1], adjoint = frame.in_adjoint[0];
  const Scratch memory(context, tiling.batch);
  double* dots = memory.data();
  sum_tiles(
      "knode::normalize::backward::sum", context, tiling,
      KOKKOS_LAMBDA(const Tile& tile) {
        return tile.sum(pairs(seed[tile.entry], y[tile.entry]),
                        [](Index, Pair p) { return p.first * p.second; });
      },
      KOKKOS_LAMBDA(Index b, double sum) { dots[b] = sum; });
  for_each_tile(
      "knode::normalize::backward", context, tiling, KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry, end = segment.start + segment.length;
        const double dot = dots[b], sum = *sums[b];
        tile.for_each([&](Index i) {
          adjoint[b][i] += (seed[b][i] - (i >= segment.start && i < end ? dot : 0)) / sum;
        });
      });
}

}  // namespace

void normalize(const Context& context, const ConstArrayRef& in, const ArrayRef& out,
               const std::optional<Segment>& segment) {
  check_result("knode::normalize", out, in.shape, {in});
  const Scratch sums(context, out.batch);
  forward(context, in, checked(in.shape, segment), out, sums.data());
}

Value normalize(const Value& in, const std::optional<Segment>& segment) {
  const Segment s = checked(in.shape(), segment);
  return in.graph().add(
      {.op = "normalize",
       .inputs = {in},
       .outputs = {in.shape(), Shape()},  // the sum is kept for the derivative
       .forward = [=](const Context& c,
                      const Frame& f) { forward(c, f.in[0], s, f.out[0], f.out[1].data); },
       .backward = [=](const Context& c, const Frame& f) { backward(c, f, s); }});
}

void detail::arrays::add_normalize_op(Registry& registry) {
  registry.add({"normalize",
                "An array divided by its sum",
                {{"in", "an array"}, {"segment", "[start, length] of the elements to sum (all)"}},
                [](const Arguments& a) {
                  if (!a.has("segment")) return normalize(a.value("in"));
                  const std::vector<Index> segment = a["segment"].integers();
                  if (segment.size() != 2) a["segment"].fail("'segment' must be [start, length]");
                  return normalize(a.value("in"), Segment{segment[0], segment[1]});
                }});
}

}  // namespace knode
