#include "workload.hpp"

#include <knode/search/neighbours.hpp>

#include <nanoflann.hpp>

#include <algorithm>
#include <numeric>

namespace knode::perf {
namespace {

using detail::Buffer;
using Points = std::vector<double> (*)(Index size, int dimensions);

std::vector<double> even(Index size, int dimensions) {
  return generated<double>(size * dimensions,
                           [](Index, auto& engine) { return 0x1p-53 * (engine() >> 11); });
}

// A thousand clumps, of widths from 1e-5 to 1e-2, with long tails.
std::vector<double> clustered(Index size, int dimensions) {
  constexpr Index clumps = 1000;
  const std::vector<double> centres = even(clumps, dimensions), widths = even(clumps, 1);
  return generated<double>(size * dimensions, [&](Index i, auto& engine) {
    const Index clump = i / dimensions % clumps;
    return centres[clump * dimensions + i % dimensions] +
           std::pow(10, -2 - 3 * widths[clump]) * std::student_t_distribution(3.0)(engine);
  });
}

double kth_by_naive_loop(const std::vector<double>& points, int dimensions, const double* query,
                         Index k) {
  std::vector<double> squares(points.size() / dimensions);
  for (std::size_t i = 0; i < points.size(); ++i)
    squares[i / dimensions] += std::pow(points[i] - query[i % dimensions], 2);
  std::ranges::nth_element(squares, squares.begin() + k - 1);
  return std::sqrt(squares[k - 1]);
}

struct Problem {
  Points make = even;
  Index k = 16;  ///< 0 to time the build
  int dimensions = 3;
  Index queries = 0;  ///< if they are not the points; -1 for as many
  SearchMethod method = SearchMethod::automatic;

  Call operator()(Index size) const {
    struct State {
      Buffer points, queries, indices, distances;
      ScratchPool pool;
      std::optional<KdTree> tree;
    };
    const ExecutionSpace& space = default_space();
    const Index count = queries > 0 ? queries : size, wanted = k > 0 ? k : 1;
    const std::vector<double> points = make(size, dimensions);
    const std::vector<double> others =
        queries != 0 ? make(count, dimensions) : std::vector<double>();
    const auto state = std::make_shared<State>(State{detail::uploaded("points", space, points),
                                                     detail::uploaded("queries", space, others),
                                                     {"indices", count * wanted},
                                                     {"distances", count * wanted}});
    const auto build = [=, *this](const Context& context) {
      state->tree.emplace(context, ConstArrayRef(state->points.data(), {size, dimensions}),
                          TreeOptions{{}, method});
    };
    const auto search = [=, *this](const Context& context) {
      knn(context, state->tree.value(),
          queries != 0 ? ConstArrayRef(state->queries.data(), {count, dimensions})
                       : ConstArrayRef(),
          wanted, {state->indices.data(), NumberType::int64, {count, wanted}},
          {state->distances.data(), {count, wanted}});
      fence(context.space());
    };
    count_memory([&] { build(space); });
    k == 0 ? search(space) : count_memory([&] { search(space); });
    for (const Index i : {Index{0}, count - 1}) {
      const double* query = &(queries != 0 ? others : points)[i * dimensions];
      verify(element_of<double>(state->distances, (i + 1) * wanted - 1),
             kth_by_naive_loop(points, dimensions, query, wanted));
    }
    if (k == 0) return [=] { build({default_space(), state->pool}); };
    return [=] { search({default_space(), state->pool}); };
  }
};

// The peer, with its default leaves and on the same threads.
struct Cloud {
  std::vector<double> points;

  std::size_t kdtree_get_point_count() const { return points.size() / 3; }
  double kdtree_get_pt(std::size_t i, std::size_t d) const { return points[3 * i + d]; }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

using Nanoflann =
    nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud, 3>;

Call build_nanoflann(Index size) {
  return [cloud = Cloud{even(size, 3)}] { const Nanoflann tree(3, cloud); };
}

Call search_nanoflann(Index size) {
  constexpr Index k = 16;
  const auto cloud = std::make_shared<Cloud>(Cloud{even(size, 3)});
  const auto tree = std::make_shared<Nanoflann>(3, *cloud);
  const auto indices = std::make_shared<std::vector<std::uint32_t>>(size * k);
  const auto squares = std::make_shared<std::vector<double>>(size * k);
  Call search = [=] {
    const int threads = detail::host_threads(default_space());
    detail::on_host_threads("nanoflann", default_space(), threads, [&](int thread) {
      for (Index i = size * thread / threads; i < size * (thread + 1) / threads; ++i)
        tree->knnSearch(&cloud->points[3 * i], k, &(*indices)[i * k], &(*squares)[i * k]);
    });
  };
  search();
  verify(std::sqrt((*squares)[k - 1]),
         kth_by_naive_loop(cloud->points, 3, cloud->points.data(), k));
  return search;
}

}  // namespace

Workloads neighbours() {
  Workloads all{{"kd_build", Problem{even, 0}},
                {"kd_build_clustered", Problem{clustered, 0}},
                {"kd_build_nanoflann", build_nanoflann},
                {"knn", Problem{even}},
                {"knn_clustered", Problem{clustered}},
                {"knn_other_points", Problem{.queries = -1}},
                {"knn_nanoflann", search_nanoflann},
                {"kd_build_median", Problem{.k = 0, .method = SearchMethod::tree}},
                {"knn_median", Problem{.method = SearchMethod::tree}}};
  for (const int k : {1, 32, 64, 128, 256, 512, 1024})
    all[detail::text("knn_", k)] = Problem{even, k};
  for (const int d : {4, 6, 8, 10, 12, 16}) {
    constexpr Index queries = on_gpu ? 50000 : 500;
    all[detail::text("knn_tree_", d, 'd')] = Problem{even, 16, d, queries, SearchMethod::tree};
    all[detail::text("knn_brute_force_", d, 'd')] =
        Problem{even, 16, d, queries, SearchMethod::brute_force};
  }
  return all;
}

}  // namespace knode::perf
