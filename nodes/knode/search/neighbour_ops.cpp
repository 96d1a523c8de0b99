#include <knode/search/detail/search.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::search;

// Returns the node that builds the tree. It is added only if the graph does not have it yet.
Value tree_node(const Value& points, const Tree& plan, const TreeOptions& options) {
  Graph& graph = points.graph();
  const std::vector<double> periods = periods_of(plan, options);
  const Shape shape{plan.doubles()};
  for (int n = 0; n < graph.size(); ++n) {
    const Node& node = graph.vertex(n).node;
    if (node.op == "kd_tree" && node.inputs[0] == points && node.outputs[0] == shape &&
        graph.vertex(node.inputs[1].node()).data.values() == periods)
      return graph.value(n);
  }
  return graph.add({.op = "kd_tree",
                    .inputs = {points, graph.constant(periods)},
                    .outputs = {shape},
                    .forward =
                        [plan](const Context& c, const Frame& f) {
                          for (Index b = 0; b < f.out[0].batch; ++b) {
                            build_tree(c, f.in[0].entry(b).data, f.in[1].data,
                                       plan.in(f.out[0].entry(b).data), b, f.out[0].batch);
                          }
                        },
                    .replayable = !plan.morton});
}

// Adds a search with one result of [m], or with two of [m, k]. `run` gets the search and the
// results of one batch entry.
template <class Run>
Value add_search(const char* op, const Value& points, const Value& queries, std::optional<Index> k,
                 const SearchOptions& options, const TreeOptions& tree, int results, Run run) {
  const Search plan(op, plan_tree(op, points.shape(), tree),
                    queries ? std::optional(queries.shape()) : std::nullopt, k, options);
  std::vector inputs{tree_node(points, plan.tree, tree)};
  if (queries && queries != points) inputs.push_back(queries);
  const Shape shape = results == 2 ? Shape{plan.count, k.value_or(0)} : Shape{plan.count};
  return points.graph().add({.op = op,
                             .inputs = inputs,
                             .outputs = std::vector(results, shape),
                             .forward =
                                 [plan, run](const Context& c, const Frame& f) {
                                   Search search = plan;
                                   search.batch = f.out[0].batch;
                                   for (Index b = 0; b < search.batch; ++b) {
                                     search.tree = plan.tree.in(f.in[0].entry(b).data);
                                     search.queries = graph::optional_input(f, 1).entry(b).data;
                                     search.entry = b;
                                     run(c, search, f.out.front().entry(b), f.out.back().entry(b));
                                   }
                                 },
                             // Brute force can take too many launches to keep.
                             .replayable = !plan.tree.brute_force,
                             .compares_elements = true});
}

struct Settings {
  Value points, queries;
  SearchOptions options;
  TreeOptions tree;

  explicit Settings(const Arguments& a)
      : points(a.value("points")), queries(a.has("queries") ? a.value("queries") : Value()) {
    if (a.has("metric"))
      options.metric = static_cast<Metric>(a["metric"].choice({"euclidean", "manhattan"}));
    options.radius = a.settings().number_or("radius", infinity);
    if (a.has("method")) {
      tree.method = static_cast<SearchMethod>(
          a["method"].choice({"automatic", "tree", "brute_force", "morton"}));
    }
    if (a.has("box")) tree.box = a["box"].array().values();
  }
};

std::vector<Op::Key> keys_with(std::initializer_list<Op::Key> own) {
  std::vector<Op::Key> keys{
      {"points", "[n, d]"},
      {"queries", "[m, d] (the points)"},
      {"metric", "euclidean or manhattan (euclidean)"},
      {"box", "[L1, ..., Ld], which makes space periodic; .inf for an open axis"},
      {"method", "automatic, tree, morton or brute_force (automatic)"}};
  keys.insert(keys.begin() + 2, own);
  return keys;
}

}  // namespace

Neighbours knn(const Value& points, const Value& queries, Index k, const SearchOptions& options,
               const TreeOptions& tree) {
  const Value indices = add_search(
      "knn", points, queries, k, options, tree, 2,
      [k](const Context& c, const Search& search, const ArrayRef& first, const ArrayRef& second) {
        find_nearest(c, search, {.k = k, .indices = {"knn", first}, .distances = second.data});
      });
  return {points.graph().declare_integer(indices), indices.with_port(1)};
}

Value kth_distance(const Value& points, const Value& queries, Index k, const SearchOptions& options,
                   const TreeOptions& tree) {
  return add_search("kth_distance", points, queries, k, options, tree, 1,
                    [k](const Context& c, const Search& search, const ArrayRef& out,
                        const ArrayRef&) { find_nearest(c, search, {.k = k, .kth = out.data}); });
}

Value radius_count(const Value& points, const Value& queries, const SearchOptions& options,
                   const TreeOptions& tree) {
  const Value counts =
      add_search("radius_count", points, queries, std::nullopt, options, tree, 1,
                 [](const Context& c, const Search& search, const ArrayRef& out, const ArrayRef&) {
                   count_within(c, search, {"radius_count", out});
                 });
  return points.graph().declare_integer(counts);
}

void detail::search::add_neighbour_ops(Registry& registry) {
  const Op::Key radius{"radius", "beyond which no point counts (none)"};
  registry.add({"knn", "The k nearest points, nearest first; ports indices and distances",
                keys_with({{"k", "how many"}, radius}), [](const Arguments& a) {
                  const Settings s(a);
                  const Neighbours found =
                      knn(s.points, s.queries, a["k"].integer(), s.options, s.tree);
                  Results results;
                  results.ports = {{"indices", found.indices}, {"distances", found.distances}};
                  return results;
                }});
  registry.add({"kth_distance", "The distance to the k-th nearest point",
                keys_with({{"k", "which, counted from 1"}, radius}), [](const Arguments& a) {
                  const Settings s(a);
                  return kth_distance(s.points, s.queries, a["k"].integer(), s.options, s.tree);
                }});
  registry.add(
      {"radius_count", "How many points lie within a radius",
       keys_with({{"radius", "a point on it counts too"}}), [](const Arguments& a) {
         const Settings s(a);
         return radius_count(s.points, s.queries, {s.options.metric, a["radius"].number()}, s.tree);
       }});
}

}  // namespace knode
