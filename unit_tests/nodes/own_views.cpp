// knode from a Kokkos application: kernels on its own Views, and a node of its own.

#include "support/support.hpp"

#include <knode/core/activity.hpp>

#include <Kokkos_Core.hpp>

namespace knode::test {
namespace {

template <class Data>
using View = Kokkos::View<Data, Kokkos::LayoutRight, ExecutionSpace>;

template <class Data, class... Extents>
View<Data> view_of(const std::vector<double>& values, Extents... extents) {
  View<Data> view("test", extents...);
  const auto host = Kokkos::create_mirror_view(view);
  std::copy(values.begin(), values.end(), host.data());
  Kokkos::deep_copy(view, host);
  return view;
}

template <class V>
HostArray values_of(const V& view) {
  Kokkos::fence();
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  return std::vector<double>(host.data(), host.data() + host.size());
}

void cube(const Context& context, const Frame& frame) {
  if (context.dry_run()) return;
  const double* x = frame.in[0].data;
  double* y = frame.out[0].data;
  Kokkos::parallel_for(
      "cube",
      Kokkos::RangePolicy<ExecutionSpace>(context.space(), 0,
                                          frame.out[0].batch * frame.out[0].size()),
      KOKKOS_LAMBDA(Index i) { y[i] = x[i] * x[i] * x[i]; });
}

std::vector<std::uint32_t> launch_devices;

}  // namespace

TEST_CASE("kernels work on a caller's Views, without a copy", "[nodes]") {
  const ExecutionSpace space;
  const auto x = view_of<double*>({1, 3}, 2), y = view_of<double*>({}, 2);
  const auto m = view_of<double**>({4, 2, 2, 3}, 2, 2), r = view_of<double**>({}, 2, 2);
  const auto two = view_of<double>({2}), scalar = view_of<double>({});
  {
    const Activity activity;
    normalize(space, x, y);
    CHECK(activity.count(Event::Kind::upload) + activity.count(Event::Kind::download) == 0);
  }
  check_close(values_of(y), {0.25, 0.75});
  exp(space, View<const double*>(x), y);
  check_close(values_of(y), {std::exp(1.0), std::exp(3.0)});
  self_power(space, x, {}, +1, y);
  check_close(values_of(y), {1, 27});
  weighted_sum(space, {m, x}, {x}, two, r);
  check_close(values_of(r), {9, 13, 7, 14});
  Formula(space, "a - 2 * b", {"b", "a"})(space, {x, m}, r);
  check_close(values_of(r), {2, -4, 0, -3});
  cholesky(space, m, r);
  check_close(values_of(r), {2, 0, 1, std::sqrt(2.0)});
  renormalize(space, m, two, r);
  check_close(values_of(r), {0.8, 0.25, 0.2, 0.75});
  sum_axis(space, m, {0}, y);
  check_close(values_of(y), {6, 5});
  matrix_product(space, m, x, y);
  check_close(values_of(y), {10, 11});
  chi2(space, y, x, Variance::neyman, scalar);
  CHECK_THAT(values_of(scalar)[0], WithinRel(81 + 64.0 / 3, 1e-14));
  poisson(space, x, x, scalar);
  CHECK_THAT(values_of(scalar)[0], WithinRel(2 * (4 - 3 * std::log(3.0) + std::log(6.0)), 1e-14));
}

TEST_CASE("searches take Views of other numbers too", "[nodes]") {
  const ExecutionSpace space;
  const auto x = view_of<float*>({2, 7, 1, 7}, 4), best = view_of<float*>({}, 2);
  const auto indices = view_of<std::int64_t*>({}, 2);
  top_k(space, x, 2, {best, indices});
  CHECK(values_of(best).values() == std::vector<double>{7, 7});
  CHECK(values_of(indices).values() == std::vector<double>{1, 3});

  const KdTree tree(space, view_of<double**>({0, 0, 3, 4, 9, 9}, 3, 2));
  const auto distances = view_of<double**>({}, 1, 2);
  knn(space, tree, view_of<double**>({6, 8}, 1, 2), 2, indices, distances);
  check_close(values_of(distances), {std::sqrt(10.0), 5});

  const auto bits = view_of<std::uint64_t**>({}, 2, 1);
  const auto counts = view_of<double**>({}, 2, 2);
  pack_bits(space, view_of<int**>({1, 1, 0, 0, 1, 0}, 2, 3), bits);
  cooccurrence(space, bits, bits, counts);
  check_close(values_of(counts), {2, 1, 1, 1});
}

TEST_CASE("a View's first axis can be a batch, with a fault for each entry", "[nodes]") {
  const ExecutionSpace space;
  const auto x = view_of<double**>({1, 3, 1, -1, 2, 2}, 3, 2), y = view_of<double**>({}, 3, 2);
  Status status(space, 3);
  normalize({space, status}, batched(x), batched(y));
  CHECK_THROWS_WITH(status.check(), "batch entry 1: the elements sum to 0");
  CHECK(status.take().empty());
  CHECK(values_of(y)[1] == 0.75);
  CHECK(values_of(y)[5] == 0.5);
}

TEST_CASE("the manual's calls on Views", "[nodes]") {
  const ExecutionSpace space;
  const Index rows = 2;
  const auto x = view_of<double*>({1, 3}, 2), y = view_of<double*>({}, 2);
  const auto matrix = view_of<double**>({1, 3, 2, 2}, 2, 2), result = view_of<double**>({}, 2, 2);
  knode::normalize(space, x, y);

  knode::Status status(space, rows);  // a fault for each row
  knode::normalize({space, status}, knode::batched(matrix), knode::batched(result));
  status.check();  // waits, and throws for the first fault
  check_close(values_of(y), {0.25, 0.75});
  check_close(values_of(result), {0.25, 0.75, 0.5, 0.5});
}

TEST_CASE("Views that do not fit are refused", "[nodes]") {
  const ExecutionSpace space;
  const View<double**> m("m", 3, 3), other("other", 2, 3);
  const Kokkos::View<double**, Kokkos::LayoutLeft, ExecutionSpace> left("left", 3, 3);
  CHECK_THROWS_WITH(exp(space, m, other),
                    "knode::exp: the result must have the shape [3, 3], not [2, 3]");
  CHECK_THROWS_WITH(exp(space, batched(m), batched(other)),
                    ContainsSubstring("a batch of 3 but the result has 2"));
  CHECK_THROWS_WITH(exp(space, left, m), ContainsSubstring("row-major"));
  CHECK_THROWS_WITH(bin_centers(space, Kokkos::subview(m, Kokkos::ALL, 1), m),
                    ContainsSubstring("contiguous"));
  CHECK_THROWS_WITH(transpose(space, m, m), ContainsSubstring("cannot take the place of an input"));
}

TEST_CASE("a graph uses a View in place, on the caller's instance", "[nodes]") {
  const ExecutionSpace space =
      on_gpu ? Kokkos::Experimental::partition_space(ExecutionSpace(), std::vector{1})[0]
             : ExecutionSpace();
  const auto x = view_of<double*>({1, 3}, 2);
  Graph graph;
  const Value y = normalize(reshape(graph.external("x", x), {-1}));
  Evaluator evaluator(graph, {.space = &space});
  check_close(evaluator.read(y), {0.25, 0.75});
  Kokkos::deep_copy(x, 7);
  evaluator.touch(graph["x"]);

  namespace tools = Kokkos::Tools::Experimental;
  tools::set_begin_parallel_for_callback(
      [](const char*, std::uint32_t device, std::uint64_t*) { launch_devices.push_back(device); });
  evaluator.compute({y});
  tools::set_begin_parallel_for_callback(nullptr);
  CHECK(launch_devices == std::vector(3, tools::device_id(space)));
  check_close(evaluator.read(y), {0.5, 0.5});
}

TEST_CASE("a tool that is loaded sees the launches that an Activity counts", "[nodes]") {
  Graph graph;
  const Value y = normalize(graph.constant({1, 3}));
  Evaluator evaluator(graph);
  static Index begun, ended;
  begun = ended = 0;
  namespace tools = Kokkos::Tools::Experimental;
  tools::set_begin_parallel_for_callback(
      [](const char*, std::uint32_t, std::uint64_t* kernel) { *kernel = ++begun; });
  tools::set_end_parallel_for_callback([](std::uint64_t kernel) { ended = kernel; });
  {
    const Activity activity;
    evaluator.compute({y});
    CHECK(activity.count(Event::Kind::launch) > 0);
    CHECK(begun >= activity.count(Event::Kind::launch));
  }
  tools::set_begin_parallel_for_callback(nullptr);
  tools::set_end_parallel_for_callback(nullptr);
  CHECK(ended == begun);
}

TEST_CASE("a program registers a node of its own, with ports", "[nodes]") {
  Registry registry = builtin_ops();
  registry.add({"cube", "x and x^3", {{"in", "an array"}}, [](const Arguments& a) {
                  const Value in = a.value("in");
                  Results results;
                  results.ports = {{"plain", in},
                                   {"cubed", a.graph().add({"cube", {in}, {in.shape()}, cube})}};
                  return results;
                }});
  const Folder folder;
  const io::Job job(folder.write("job.yaml", "nodes: {c: {op: cube, in: [2, 3]}}\noutputs: c"),
                    registry);
  REQUIRE(job.outputs().size() == 2);
  CHECK(job.outputs()[1].path == "/outputs/c/cubed");
  check_close(evaluate(job.outputs()[1].value), {8, 27});
}

}  // namespace knode::test
