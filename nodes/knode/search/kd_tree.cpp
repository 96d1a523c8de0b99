#include <knode/core/detail/text.hpp>
#include <knode/core/numbers.hpp>
#include <knode/search/detail/words.hpp>
#include <knode/search/kd_tree.hpp>

namespace knode {

using detail::require;
using detail::search::Tree;

Shape detail::search::points_shape(std::string_view function, std::string_view name,
                                   const Shape& shape) {
  if (shape.rank() == 1) return {shape[0], 1};
  require(shape.rank() == 2 && shape[1] > 0, function, ": the ", name,
          " must have the shape [n, dimensions], not ", shape);
  return shape;
}

Tree detail::search::plan_tree(std::string_view function, const Shape& points,
                               const TreeOptions& options) {
  constexpr Index most_coordinates = 1 << 16;
  const Shape shape = points_shape(function, "points", points);
  const Index size = shape[0], dimensions = shape[1];
  require(size <= longest_row, function, ": there can be at most ", longest_row, " points, not ",
          size);
  require(dimensions <= most_coordinates, function, ": a point can have at most ", most_coordinates,
          " coordinates, not ", dimensions);
  const bool automatic = options.method == SearchMethod::automatic;
  require(automatic || options.method == SearchMethod::brute_force ||
              dimensions <= Tree::most_dimensions,
          function, ": a tree has at most ", Tree::most_dimensions, " dimensions, not ",
          dimensions);
  require(options.box.empty() || std::ssize(options.box) == dimensions, function, ": the box has ",
          options.box.size(), " lengths, but the points have ", dimensions, " dimensions");
  for (const double length : options.box)
    require(length > 0, function, ": a length of the box must be positive, not ", length);

  Tree tree{.size = size, .dimensions = static_cast<int>(dimensions)};
  tree.periodic = !options.box.empty();
  // A search visits some 2^d leaves, so with few points it visits them all.
  tree.brute_force = automatic
                         ? dimensions > Tree::most_dimensions ||
                               (dimensions > 6 && size < Index{on_gpu ? 256 : 8} << dimensions)
                         : options.method == SearchMethod::brute_force;
  while (!tree.brute_force && size > Tree::largest_leaf << tree.depth) ++tree.depth;
  tree.most_leaves = Index{1} << tree.depth;

  // In many dimensions, a Morton code has too few bits for each axis. For a small tree, median
  // splits are fast enough, and that build does not have to wait for the device.
  tree.morton = tree.depth > 0 && (automatic ? dimensions <= 4 && size > 4096
                                             : options.method == SearchMethod::morton);
  if (!tree.morton) return tree;
  // Leaves are typically two thirds full. This leaves room for twice as many.
  tree.most_leaves = std::max(tree.most_leaves, 3 * size / Tree::largest_leaf + 16);
  return tree;
}

Tree detail::search::build_tree(const Context& context, const double* points, const double* periods,
                                Tree tree, Index entry, Index batch) {
  static constexpr const char* message[] = {
      "row {0} of the points is NaN, infinite or beyond 1e150"};
  const TreeInput input{points, periods, context.faults(batch, message), entry};
  const std::optional<int> depth =
      tree.morton ? build_morton_tree(context, input, tree) : std::nullopt;
  tree.morton = depth.has_value();
  tree.depth = depth.value_or(tree.depth);
  if (!tree.morton) build_median_tree(context, input, tree);
  return tree;
}

std::vector<double> detail::search::periods_of(const Tree& tree, const TreeOptions& options) {
  return tree.periodic ? options.box : std::vector(tree.dimensions, infinity);
}

KdTree::KdTree(const Context& context, const ConstArrayRef& points, const TreeOptions& options)
    : tree_(detail::search::plan_tree("knode::KdTree", points.shape, options)) {
  require(points.batch == 1, "knode::KdTree: the points cannot have a batch");
  memory_ = detail::Buffer("knode::kd_tree", tree_.doubles());
  tree_.memory = memory_.data();
  const std::vector<double> periods = detail::search::periods_of(tree_, options);
  detail::copy_to_device(context.space(), tree_.periods(), periods.data(),
                         std::span(periods).size_bytes());
  Status status(context.space());
  tree_ =
      detail::search::build_tree(context.with_status(status), points.data, tree_.periods(), tree_);
  status.check();
}

SearchMethod KdTree::method() const {
  if (tree_.brute_force) return SearchMethod::brute_force;
  return tree_.morton ? SearchMethod::morton : SearchMethod::tree;
}

}  // namespace knode
