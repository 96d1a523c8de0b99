#include <knode/arrays/conversion.hpp>
#include <knode/search/detail/select.hpp>
#include <knode/search/detail/selection.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::search;

template <class Key>
struct WriteElement {
  NumberRows<Key> rows;
  Index runs, length;
  Key* values;
  IndexTarget indices;

  KOKKOS_FUNCTION void operator()(Index task, Index j, WordOf<Key> word) const {
    if (values) values[task * length + j] = rows[task / runs].bits[index_of(word)];
    indices.set(task * length + j, index_of(word));
  }
};

// Calls use(rows) with the NumberRows whose keys are as wide as the input's numbers.
template <class Use>
void with_rows(const ConstNumberArrayRef& in, Index length, bool largest, Use use) {
  const Index count = in.batch * in.size() / std::max<Index>(length, 1);
  const auto rows = [&]<class Key>(Key) {
    return NumberRows<Key>{static_cast<const Key*>(in.data), count, length, {in.type, largest}};
  };
  bytes_of(in.type) == 4 ? use(rows(std::uint32_t{})) : use(rows(std::uint64_t{}));
}

void select_runs(const char* function, const Context& context, const ConstNumberArrayRef& in,
                 const Runs& runs, const SelectResults& results, const SelectOptions& options) {
  require(options.confidence > 0 && options.confidence < 1, function,
          ": the confidence must be between 0 and 1, not ", options.confidence);
  require(!results.values || results.values.type == in.type, function,
          ": the values must have the input's type of number");
  require(in.size() == 0 || (results.values.data != in.data && results.indices.data != in.data),
          function, ": a result cannot take the place of the input");
  const SelectSettings settings{options.confidence, options.seed, {function, results.passes}};
  const IndexTarget indices(function, results.indices);
  with_rows(in, in.shape[in.shape.rank() - 1], options.largest,
            [&]<class Key>(const NumberRows<Key>& rows) {
              auto* values = static_cast<Key*>(results.values.data);
              select(context, rows, runs, settings,
                     WriteElement<Key>{rows, runs.count, runs.length, values, indices});
            });
}

void check_results(const char* function, const SelectResults& results, const Shape& shape,
                   const Shape& rows, Index batch) {
  check_optional(function, results.values, shape, batch);
  check_optional(function, results.indices, shape, batch);
  check_optional(function, results.passes, rows, batch);
}

template <class T>
struct InterpolateKernel {
  const T* ends;  ///< [row, run, length]
  Index runs, length, levels;
  QuantilePlace places[Runs::most];
  double* out;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index task) {
      const T* pair = ends + task * length;
      out[task / runs * levels + task % runs] = places[task % runs].between(
          static_cast<double>(pair[0]), static_cast<double>(pair[length - 1]));
    });
  }
};

template <class Key>
struct FindNanKernel {
  NumberRows<Key> entries;
  FaultSink faults;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    const Key* bits = entries[tile.entry].bits;
    const KeyOrder<Key> order = entries.order;
    const double found = tile.block.lane_sum(
        tile.begin, tile.end, [=](Index i) { return bits[i]; },
        [=](Index, Key each) { return order.is_nan(each) ? 1.0 : 0.0; });
    if (found == 0) return;
    tile.inspect([&](Index i) {
      if (order.is_nan(bits[i])) record(faults, tile.entry, i);
    });
  }
};

template <class Key>
struct CountDigitsKernel {
  NumberRows<Key> rows;
  Key least;
  int shift;
  double* totals;

  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    KNODE_SHARED unsigned counts[digit_bins];
    const Block& block = tile.block;
    block.for_each(0, digit_bins, [&](Index b) { counts[b] = 0; });
    block.barrier();
    block.visit(
        tile.begin, tile.end, [&](Index i) { return rows[0].key(i); },
        [&](Index, Key key) {
          const Key bin = (key - least) >> shift;
          if (key >= least && bin < digit_bins) Block::claim(counts[bin]);
        });
    block.barrier();
    for (int b = block.lane(); b < digit_bins; b += Block::lanes) {
      if (counts[b] > 0) Kokkos::atomic_add(totals + b, static_cast<double>(counts[b]));
    }
  }
};

void scatter_adjoint(const Context& context, const Frame& frame) {
  const Source indices = frame.out[1], seed = frame.out_adjoint[0];
  const Target adjoint = frame.in_adjoint[0];
  const Index length = frame.in[0].shape[frame.in[0].shape.rank() - 1], size = frame.out[0].size();
  if (size == 0) return;
  const Index k = size / (frame.in[0].size() / length);
  for_each_tile(
      "knode::select::backward", context, {frame.out[0].batch, size},
      KOKKOS_LAMBDA(const Tile& tile) {
        const Index b = tile.entry;
        tile.inspect([&](Index i) {
          adjoint[b][i / k * length + static_cast<Index>(indices[b][i])] += seed[b][i];
        });
      });
}

using Kernel = void(const Context&, const ConstNumberArrayRef&, Index, const SelectResults&,
                    const SelectOptions&);

Selected add_node(const char* op, Kernel* kernel, const Value& in, const Shape& shape, Index k,
                  const SelectOptions& options) {
  const arrays::Stored stored = arrays::stored_form(in);
  const auto forward = [=](const Context& c, const Frame& f) {
    const NumberArrayRef best(f.out[0].data, stored.type, f.out[0].shape, f.out[0].batch);
    kernel(c, stored.view(f.in[0]), k, {best, f.out[1]}, options);
  };
  const Value values = in.graph().add({.op = op,
                                       .inputs = {stored.value},
                                       .outputs = {shape, shape},
                                       .forward = forward,
                                       .backward = scatter_adjoint,
                                       .kinked_inputs = {0},
                                       .compares_elements = true});
  return {arrays::as_doubles({values, stored.type}),
          in.graph().declare_integer(values.with_port(1))};
}

Shape followed_by(Shape shape, Index extent) {
  shape.push_back(extent);
  return shape;
}

}  // namespace

void top_k(const Context& context, const ConstNumberArrayRef& in, Index k,
           const SelectResults& results, const SelectOptions& options) {
  constexpr const char* function = "knode::top_k";
  const Shape rows = rows_shape(function, in.shape, k, 0);
  check_results(function, results, followed_by(rows, k), rows, in.batch);
  select_runs(function, context, in, {.length = k}, results, options);
}

void kth_value(const Context& context, const ConstNumberArrayRef& in, Index k,
               const SelectResults& results, const SelectOptions& options) {
  constexpr const char* function = "knode::kth_value";
  const Shape rows = rows_shape(function, in.shape, k, 1);
  check_results(function, results, rows, rows, in.batch);
  select_runs(function, context, in, {.first = {k - 1}}, results, options);
}

void quantile(const Context& context, const ConstNumberArrayRef& in,
              const std::vector<double>& levels, const ArrayRef& out) {
  constexpr const char* function = "knode::quantile";
  const Shape shape = rows_shape(function, in.shape, 0, 0);
  const Index size = in.shape[shape.rank()], rows = in.batch * shape.size();
  check_levels(function, size, levels);
  check_optional(function, out, followed_by(shape, std::ssize(levels)), in.batch);
  find_nan(context, in);
  for (Index first = 0; first < std::ssize(levels); first += Runs::most) {
    Runs runs{std::min<Index>(size, 2),
              static_cast<int>(std::min<Index>(std::ssize(levels) - first, Runs::most))};
    const Scratch ends(context, rows * runs.count * runs.length);
    with_number_type(in.type, [&]<class T>(T) {
      InterpolateKernel<T> kernel{ends.data<T>(),     runs.count, runs.length,
                                  std::ssize(levels), {},         out.data + first};
      for (int r = 0; r < runs.count; ++r)
        runs.first[r] = (kernel.places[r] = {size, levels[first + r]}).rank;
      select_runs(function, context, in, runs, {{ends.data(), in.type, {}}}, {.largest = false});
      for_each_tile("knode::quantile", context, {1, rows * runs.count}, kernel);
    });
  }
}

void detail::search::find_nan(const Context& context, const ConstNumberArrayRef& in) {
  static constexpr const char* message[] = {"element {0} is NaN"};
  const FaultSink faults = context.faults(in.batch, message);
  if (!is_floating(in.type) || !faults.words) return;
  with_rows(in, in.size(), false, [&]<class Key>(const NumberRows<Key>& entries) {
    for_each_tile("knode::quantile::find_nan", context, {in.batch, in.size(), cheap, 1 << 13},
                  FindNanKernel<Key>{entries, faults});
  });
}

std::vector<double> detail::search::count_digits(const ExecutionSpace& space,
                                                 const ConstNumberArrayRef& in, bool largest,
                                                 std::uint64_t least, int shift) {
  std::vector<double> counts(digit_bins);
  const Buffer totals = uploaded("knode::select::digits", space, counts);
  with_rows(in, in.size(), largest, [&]<class Key>(const NumberRows<Key>& rows) {
    for_each_tile("knode::select::count_digits", space, {1, in.size(), cheap, 1 << 17},
                  CountDigitsKernel<Key>{rows, static_cast<Key>(least), shift, totals.data()});
  });
  copy_to_host(space, counts.data(), totals.data(), std::span(counts).size_bytes());
  return counts;
}

Selected top_k(const Value& in, Index k, const SelectOptions& options) {
  const Shape shape = followed_by(rows_shape("top_k", in.shape(), k, 0), k);
  return add_node("top_k", top_k, in, shape, k, options);
}

Selected kth_value(const Value& in, Index k, const SelectOptions& options) {
  return add_node("kth_value", kth_value, in, rows_shape("kth_value", in.shape(), k, 1), k,
                  options);
}

Value quantile(const Value& in, const std::vector<double>& levels) {
  const Shape rows = rows_shape("quantile", in.shape(), 0, 0);
  check_levels("quantile", in.shape()[rows.rank()], levels);
  const arrays::Stored stored = arrays::stored_form(in);
  return in.graph().add({.op = "quantile",
                         .inputs = {stored.value},
                         .outputs = {followed_by(rows, std::ssize(levels))},
                         .forward = [=](const Context& c, const Frame& f) {
                           quantile(c, stored.view(f.in[0]), levels, f.out[0]);
                         }});
}

}  // namespace knode
