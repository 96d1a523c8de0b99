#include "search_tools.hpp"
#include "tool_output.hpp"

#include <knode/core/runtime.hpp>
#include <knode/io/input_file.hpp>
#include <knode/parallel/detail/pipeline.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/search/detail/search.hpp>

#include <numeric>

namespace knode::app {
namespace {

using detail::parallel::Pipeline;

// Every rank has the whole tree, and the ranks take chunks of the queries in turn.
class KnnCommand {
 public:
  KnnCommand(const JobFlags& job_flags, const KnnFlags& flags)
      : flags_(flags),
        points_(flags.points, "/points"),
        queries_(flags.queries.value_or(flags.points), "/points"),
        search_(points_.name(),
                detail::search::plan_tree(
                    points_.name(), io::dataset_shape(points_.file, points_.path), flags.tree),
                io::dataset_shape(queries_.file, queries_.path), flags.k ? flags.k : flags.kth,
                flags.options),
        output_(job_flags, {points_.file, queries_.file}),
        tree_(build_tree()) {}

  void run() {
    if (flags_.k) {
      find_nearest(*flags_.k);
    } else if (flags_.kth) {
      find_kth(*flags_.kth);
    } else {
      find_within();
    }
    output_.print();
    output_.finish();
  }

 private:
  using Compute =
      std::function<void(const Context&, const Pipeline::Arrays&, const Pipeline::Arrays&)>;
  using Write = std::function<void(Index first_query, const Pipeline::Arrays&)>;

  static NumberArrayRef as_integers(const ArrayRef& array) {
    return {array.data, NumberType::int64, array.shape};
  }

  void read(const DataSource& source, Index first, const ArrayRef& rows) const {
    io::read_numbers(source.file, source.path, first, rows);
    const bool integers = !is_floating(io::dataset_type(source.file, source.path));
    for (Index i = 0; i < rows.size(); ++i) {
      const double x = rows.data[i];
      if (integers ? std::abs(x) < 0x1p53 : std::abs(x) <= detail::search::largest_coordinate)
        continue;
      throw ComputeError(detail::text(
          source.name(), ": row ", first + i / search_.tree.dimensions, " has the coordinate ", x,
          integers ? ", which a double cannot hold exactly; subtract an origin" : ""));
    }
  }

  KdTree build_tree() const {
    const Shape shape{search_.tree.size, search_.tree.dimensions};
    std::vector<double> points(shape.size());
    read(points_, 0, {points.data(), shape});
    const detail::Buffer on_device =
        detail::uploaded("knode::knn::points", default_space(), points);
    return {default_space(), {on_device.data(), shape}, flags_.tree};
  }

  // Runs the queries in chunks, each with at least one query. `start` returns the index in the
  // results at which a query's results begin.
  void stream(const std::function<Index(Index)>& start,
              const std::function<std::vector<Shape>(Index first, Index end)>& results,
              const Compute& compute, const Write& write) {
    constexpr Index most_numbers = 1 << 25;
    const Index count = search_.count, dimensions = search_.tree.dimensions;
    const Index most = std::min(flags_.chunk.value_or(most_numbers / dimensions),
                                detail::ceil_div(count, Ranks::count()));
    std::vector<Index> boundaries{0};
    for (Index i = 1; i <= count; ++i) {
      if (i == count || i - boundaries.back() == most ||
          start(i + 1) - start(boundaries.back()) > most_numbers)
        boundaries.push_back(i);
    }
    const auto shapes = [&](Index chunk) {
      const Index size = boundaries[chunk + 1] - boundaries[chunk];
      return Pipeline::Shapes{{{size, dimensions}, {offsets_.empty() ? 0 : size + 1}},
                              results(boundaries[chunk], boundaries[chunk + 1])};
    };
    const auto read_chunk = [&](Index chunk, const Pipeline::Arrays& in) {
      read(queries_, boundaries[chunk], in[0]);
      auto* offsets = static_cast<Index*>(as_integers(in[1]).data);
      for (Index i = 0; i < in[1].size(); ++i)
        offsets[i] = start(boundaries[chunk] + i) - start(boundaries[chunk]);
    };
    detail::parallel::run_pipeline(
        {std::ssize(boundaries) - 1, shapes, read_chunk, compute,
         [&](Index chunk, const auto& out) { write(boundaries[chunk], out); }});
  }

  // Streams `arrays` results, each of which has the shape `row` for every query.
  void stream_rows(const Shape& row, int arrays, const Compute& compute, const Write& write) {
    stream([&](Index i) { return i * row.size(); },
           [&](Index first, Index end) { return std::vector(arrays, row.batched(end - first)); },
           compute, write);
  }

  void reserve_lists(const std::string& node, const Shape& shape) {
    output_.reserve(node + "/indices", shape, NumberType::int64);
    output_.reserve(node + "/distances", shape);
  }

  void write_lists(const std::string& node, Index first, const Pipeline::Arrays& out) {
    output_.write(node + "/indices", as_integers(out[0]), first);
    output_.write(node + "/distances", out[1], first);
  }

  void find_nearest(Index k) {
    reserve_lists("knn", {search_.count, k});
    stream_rows(
        {k}, 2,
        [&](const Context& context, const auto& in, const auto& out) {
          knn(context, tree_, in[0], k, as_integers(out[0]), out[1], flags_.options);
        },
        [&](Index first, const auto& out) { write_lists("knn", first, out); });
  }

  void find_kth(Index k) {
    output_.reserve("kth_distance", {search_.count});
    stream_rows(
        {}, 1,
        [&](const Context& context, const auto& in, const auto& out) {
          kth_distance(context, tree_, in[0], k, out[0], flags_.options);
        },
        [&](Index first, const auto& out) { output_.write("kth_distance", out[0], first); });
  }

  void find_within() {
    output_.reserve("radius_count", {search_.count}, NumberType::int64);
    std::vector<double> offsets(flags_.count ? 0 : search_.count + 1);
    stream_rows(
        {}, 1,
        [&](const Context& context, const auto& in, const auto& out) {
          radius_count(context, tree_, in[0], out[0], flags_.options);
        },
        [&](Index first, const auto& out) {
          output_.write("radius_count", out[0], first);
          if (!flags_.count) std::copy_n(out[0].data, out[0].size(), &offsets[first + 1]);
        });
    if (flags_.count) return;
    detail::parallel::take_from_first_rank(offsets);
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    offsets_.assign(offsets.begin(), offsets.end());
    output_.add("radius_search/offsets", {offsets_.data(), NumberType::int64, {search_.count + 1}});
    reserve_lists("radius_search", {offsets_.back()});
    stream(
        [&](Index i) { return offsets_[i]; },
        [&](Index first, Index end) {
          return std::vector(2, Shape{offsets_[end] - offsets_[first]});
        },
        [&](const Context& context, const auto& in, const auto& out) {
          radius_search(context, tree_, in[0],
                        {static_cast<Index*>(as_integers(in[1]).data), in[1].shape},
                        as_integers(out[0]), out[1], flags_.options);
        },
        [&](Index first, const auto& out) { write_lists("radius_search", offsets_[first], out); });
  }

  const KnnFlags& flags_;
  DataSource points_, queries_;
  detail::search::Search search_;
  ToolOutput output_;
  KdTree tree_;
  std::vector<Index> offsets_;
};

}  // namespace

void knn_command(const JobFlags& job_flags, const KnnFlags& flags) {
  detail::require(flags.k || flags.kth || flags.options.radius != infinity,
                  "knn needs -k, --kth or a finite --radius");
  KnnCommand(job_flags, flags).run();
}

}  // namespace knode::app
