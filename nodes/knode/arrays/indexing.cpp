// Each of take and scatter_add is the derivative of the other. In this file, an item is an element
// that has an index, and a place is a position along the axis that the indices point into. `take`
// copies from places to items, and `scatter_add` adds items to places.

#include <knode/arrays/detail/around_axis.hpp>
#include <knode/arrays/detail/index_order.hpp>
#include <knode/arrays/indexing.hpp>
#include <knode/core/detail/contraction.hpp>
#include <knode/graph/detail/traversal.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::arrays;

struct Input {
  enum { values, indices, order, starts };
};

struct Mapping {
  AroundAxis items, places;

  /// Returns the number of items that one block of `scatter_runs` takes. It is larger than the
  /// number of the block's partial sums.
  Index run_length() const {
    return std::max(4 * places.extent * Block::lanes,
                    ceil_div(8192, std::max<Index>(items.inner, 1)));
  }

  /// Returns whether there are so few places that each lane can have its own copy of them.
  bool has_few_places() const {
    return items.extent >= 8 * run_length() && (!on_gpu || places.extent * places.inner <= 16);
  }
};

template <bool accumulate>
void gather(const char* label, const Context& context, const Frame& frame, const Mapping& mapping,
            const ConstArrayRef& from, const ArrayRef& to) {
  const AroundAxis items = mapping.items, places = mapping.places;
  const Source indices = frame.in[Input::indices], source = from;
  const Target target = to;
  for_each_tile(
      label, context, {to.batch, items.size()}, KOKKOS_LAMBDA(const Tile& tile) {
        const double *index = indices[tile.entry], *x = source[tile.entry];
        double* y = target[tile.entry];
        items.for_each(tile, [=](Index o, Index i, Index j) {
          const double value = x[places.at(o, place_of(index[i], places.extent), j)];
          double& item = y[items.at(o, i, j)];
          item = accumulate ? item + value : value;
        });
      });
}

// Each lane adds its share of a run of items into its own copies of the places.
void scatter_runs(const char* label, const Context& context, const Frame& frame,
                  const Mapping& mapping, const ConstArrayRef& from, const ArrayRef& to,
                  bool accumulate) {
  const AroundAxis items = mapping.items;
  const Index places = mapping.places.extent, width = places * items.inner;
  const Index length = mapping.run_length(), runs = ceil_div(items.extent, length);
  // A CPU alternates between several copies, so that equal indices do not wait for each other.
  const Index lane_copies = !on_gpu && width <= 256 ? 4 : 1, copies = lane_copies * Block::lanes;
  const ScratchArray partials(context, {items.outer, runs, width, copies}, to.batch);
  const Source indices = frame.in[Input::indices], source = from;
  double* all_sums = partials.ref.data;
  for_each_tile(
      label, context, {to.batch * items.outer, items.extent, items.inner, length},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index entry = tile.entry / items.outer, inner = items.inner;
        const double* index = indices[entry];
        const double* x = source[entry] + items.at(tile.entry % items.outer, 0, 0);
        double* sums = all_sums + tile.block.rank() * width * copies;
        tile.block.for_each(0, width * copies, [&](Index k) { sums[k] = 0; });
        sums += tile.block.lane();
        Index i = tile.begin + tile.block.lane();
        // Loads are issued in groups, because a load cannot overtake a store to an unknown address.
        constexpr int group = 8;
        for (; inner == 1 && i + (group - 1) * Block::lanes < tile.end; i += group * Block::lanes) {
          Index at[group];
          double terms[group];
          KNODE_UNROLL
          for (int k = 0; k < group; ++k) {
            at[k] =
                place_of(index[i + k * Block::lanes], places) * copies + (k & (lane_copies - 1));
            terms[k] = x[i + k * Block::lanes];
          }
          KNODE_UNROLL
          for (int k = 0; k < group; ++k) sums[at[k]] += terms[k];
        }
        for (; i < tile.end; i += Block::lanes) {
          double* row = sums + place_of(index[i], places) * inner * copies;
          for (Index j = 0; j < inner; ++j) row[j * copies] += x[i * inner + j];
        }
      });
  contract(label, context,
           broadcast_contraction(partials.ref.shape, partials.ref, {},
                                 {to.data, {items.outer, 1, width, 1}, to.batch}, accumulate));
}

// A tree of partial sums, whose lowest level is the sorted items. If `fan` neighbours have the
// same place, the next level holds their sum. So no lane adds many terms, even if one place gets
// all the items.
struct SumTree {
  static constexpr Index fan = 32;

  struct Level {
    Index offset;  ///< in `sums`; negative for the items
    Index count;
    KOKKOS_FUNCTION Level next() const { return {offset + count, count / fan}; }
  };

  AroundAxis items, upper;
  Source values, order;
  Target sums;  ///< the upper levels, one after the other

  KOKKOS_FUNCTION Level lowest() const { return {-items.extent, items.extent}; }
  KOKKOS_FUNCTION Index item(Index entry, Index k) const {
    return static_cast<Index>(order[entry][k]);
  }

  KOKKOS_FUNCTION double sum(Index entry, Index o, Index j, Level level, Index begin,
                             Index end) const {
    double total = 0;
    if (level.offset < 0) {
      for (Index k = begin; k < end; ++k) total += values[entry][items.at(o, item(entry, k), j)];
    } else {
      for (Index k = begin; k < end; ++k) total += sums[entry][upper.at(o, level.offset + k, j)];
    }
    return total;
  }

  /// Returns the sum of the sorted items [begin, end), which must all have the same place.
  KOKKOS_FUNCTION double range_sum(Index entry, Index o, Index j, Index begin, Index end) const {
    double total = 0;
    for (Level level = lowest();; level = level.next()) {
      const Index first = (begin + fan - 1) / fan, last = end / fan;
      if (first >= last) return total + sum(entry, o, j, level, begin, end);
      total += sum(entry, o, j, level, begin, first * fan);
      total += sum(entry, o, j, level, last * fan, end);
      begin = first;
      end = last;
    }
  }
};

void scatter_sorted(const char* label, const Context& context, const Frame& frame,
                    const Mapping& mapping, const ConstArrayRef& from, const ArrayRef& to,
                    bool accumulate) {
  constexpr Index tile_size = 256;
  const AroundAxis items = mapping.items, places = mapping.places;
  const AroundAxis upper = items.with(items.extent / (SumTree::fan - 1));
  const ScratchArray sums(context, {upper.size()}, to.batch);
  const SumTree tree{items, upper, from, frame.in[Input::order], sums.ref};
  const Source indices = frame.in[Input::indices], starts = frame.in[Input::starts];
  const Target target = to;

  SumTree::Level level = tree.lowest();
  for (Index span = SumTree::fan; span <= items.extent; span *= SumTree::fan) {
    const SumTree::Level below = level;
    level = below.next();
    const AroundAxis nodes = items.with(level.count);
    for_each_tile(
        label, context, {to.batch, nodes.size(), SumTree::fan, tile_size},
        KOKKOS_LAMBDA(const Tile& tile) {
          const Index b = tile.entry;
          const auto place = [&](Index k) {
            return place_of(indices[b][tree.item(b, k)], places.extent);
          };
          nodes.for_each(tile, [&](Index o, Index k, Index j) {
            if (place(k * span) != place((k + 1) * span - 1)) return;
            tree.sums[b][upper.at(o, level.offset + k, j)] =
                tree.sum(b, o, j, below, k * SumTree::fan, (k + 1) * SumTree::fan);
          });
        });
  }
  const Index cost = 2 + std::min(items.extent / std::max<Index>(places.extent, 1), SumTree::fan);
  for_each_tile(
      label, context, {to.batch, places.size(), cost, tile_size}, KOKKOS_LAMBDA(const Tile& tile) {
        const double* start = starts[tile.entry];
        places.for_each(tile, [&](Index o, Index p, Index j) {
          const double sum = tree.range_sum(tile.entry, o, j, static_cast<Index>(start[p]),
                                            static_cast<Index>(start[p + 1]));
          double& place = target[tile.entry][places.at(o, p, j)];
          place = accumulate ? place + sum : sum;
        });
      });
}

void scatter(const char* label, const Context& context, const Frame& frame, const Mapping& mapping,
             const ConstArrayRef& from, const ArrayRef& to, bool accumulate) {
  if (to.size() == 0) return;
  (mapping.has_few_places() ? scatter_runs : scatter_sorted)(label, context, frame, mapping, from,
                                                             to, accumulate);
}

// Returns the shape with `middle` in place of its axes [first, last).
Shape spliced(const Shape& shape, int first, int last, const Shape& middle) {
  Shape result(std::span(shape.begin(), shape.begin() + first));
  for (const Index extent : middle) result.push_back(extent);
  for (int d = last; d < shape.rank(); ++d) result.push_back(shape[d]);
  return result;
}

bool depends_on_parameters(const Value& value) {
  const std::vector<bool> needed = graph::ancestors(value.graph(), {value});
  for (int n = 0; n <= value.node(); ++n) {
    if (needed[n] && value.graph().vertex(n).kind == graph::Vertex::Kind::parameter) return true;
  }
  return false;
}

// Gives the node its inputs and adds it to the graph. `scatters` says whether its forward or its
// backward pass scatters.
Value add_indexed(Node node, const Value& in, const Value& indices, const Mapping& mapping,
                  bool scatters) {
  Graph& graph = in.graph();
  const IndexOrder sorted =
      check_indices(node.op, indices, mapping.places.extent, scatters && !mapping.has_few_places());
  node.inputs = {in, indices, sorted.order, sorted.starts};
  node.constant_inputs = {Input::indices, Input::order, Input::starts};
  node.adds_elements = true;
  const Value result = graph.add(std::move(node));
  return graph.is_integer(in) ? graph.declare_integer(result) : result;
}

std::optional<Index> axis_of(const Arguments& a) {
  return a.has("axis") ? std::optional(a["axis"].integer()) : std::nullopt;
}

}  // namespace

Value take(const Value& in, const Value& indices, std::optional<Index> axis) {
  const Shape shape = axis ? in.shape() : Shape{in.shape().size()};
  const int d = shape.axis("take", axis.value_or(0));
  const AroundAxis places = AroundAxis::of(shape, d, d + 1);
  const Mapping mapping{places.with(indices.shape().size()), places};
  Node node{.op = "take",
            .outputs = {spliced(shape, d, d + 1, indices.shape())},
            .forward = [=](const Context& c, const Frame& f) {
              gather<false>("knode::take", c, f, mapping, f.in[Input::values], f.out[0]);
            }};
  // Only the derivative needs sorted indices, and plain data has none.
  const bool has_derivative = depends_on_parameters(in);
  if (has_derivative) {
    node.backward = [=](const Context& c, const Frame& f) {
      scatter("knode::take::backward", c, f, mapping, f.out_adjoint[0], f.in_adjoint[Input::values],
              true);
    };
  }
  return add_indexed(std::move(node), in, indices, mapping, has_derivative);
}

Value scatter_add(const Value& in, const Value& indices, Index size, std::optional<Index> axis) {
  const Shape shape = in.shape(), listed = indices.shape();
  require(size >= 0, "scatter_add: the size must not be negative, but it is ", size);
  require(axis ? shape.rank() >= listed.rank() : shape == listed,
          "scatter_add: the values have the shape ", shape, " but the indices ", listed);
  const Index rank = shape.rank() - listed.rank() + 1, given = axis.value_or(0);
  require(-rank <= given && given < rank, "scatter_add: a result of rank ", rank, " has no axis ",
          given);
  const int first = static_cast<int>(given < 0 ? given + rank : given),
            last = first + listed.rank();
  require(spliced(shape, first, last, listed) == shape, "scatter_add: the values have the shape ",
          shape, ", which does not have the indices' shape ", listed, " from axis ", first, " on");
  const AroundAxis items = AroundAxis::of(shape, first, last);
  const Mapping mapping{items, items.with(size)};
  const auto forward = [=](const Context& c, const Frame& f) {
    scatter("knode::scatter_add", c, f, mapping, f.in[Input::values], f.out[0], false);
  };
  const auto backward = [=](const Context& c, const Frame& f) {
    gather<true>("knode::scatter_add::backward", c, f, mapping, f.out_adjoint[0],
                 f.in_adjoint[Input::values]);
  };
  return add_indexed({.op = "scatter_add",
                      .outputs = {spliced(shape, first, last, {size})},
                      .forward = forward,
                      .backward = backward},
                     in, indices, mapping, true);
}

void detail::arrays::add_indexing_ops(Registry& registry) {
  const Op::Key indices{"indices", "whole numbers; a negative one counts from the end"};
  registry.add(
      {"take",
       "The elements at some indices, as in NumPy",
       {{"in", "an array"}, indices, {"axis", "the axis that is indexed (all, flattened)"}},
       [](const Arguments& a) { return take(a.value("in"), a.value("indices"), axis_of(a)); }});
  registry.add({"scatter_add",
                "The sum of the elements that have each index",
                {{"in", "an array with an element for each index"},
                 indices,
                 {"size", "the number of sums along the axis"},
                 {"axis", "the axis of the result that is indexed (the result is a vector)"}},
                [](const Arguments& a) {
                  return scatter_add(a.value("in"), a.value("indices"), a["size"].integer(),
                                     axis_of(a));
                }});
}

}  // namespace knode
