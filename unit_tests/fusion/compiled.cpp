#include "support/support.hpp"

#include <knode/core/runtime.hpp>
#include <knode/fusion/detail/kernel.hpp>
#include <knode/fusion/detail/nvrtc.hpp>
#include <knode/fusion/detail/payoff.hpp>

#include <numbers>

namespace knode::test {
namespace {

using namespace detail::fusion;
using detail::expression::Opcode;

// The source of a kernel with every operation, its derivatives and both kinds of check.
std::string source_of_all_operations() {
  Code code;
  const int a = code.tape.load(0), b = code.tape.load(1);
  int sum = a;
  for (int op = 0; op < static_cast<int>(Opcode::load); ++op)
    sum = code.tape.make(Opcode::add, sum, code.tape.make(static_cast<Opcode>(op), a, b, sum));
  const int seed = code.tape.number(1);
  code.outputs = differentiate(code.tape, {&sum, 1}, {&seed, 1}, std::array{0, 1});
  code.checks = {{sum, true, {0, 3}}, {b, false, {1, 2}}};
  std::vector<double> memory(600);
  const std::vector<Input> inputs{{ConstArrayRef(memory.data(), {3, 200}), 3},
                                  {ConstArrayRef(memory.data(), {3}), 1}};
  const std::vector<Output> outputs{{ArrayRef(memory.data(), {3, 200}), 3},
                                    {ArrayRef(memory.data(), {3}), 1}};
  return Kernel(default_space(), code).source({"test", {2, {3, 200}}, 3, 1, inputs, outputs});
}

std::optional<Nvrtc> any_nvrtc() {
  for (const char* library : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
    try {
      return Nvrtc(library);
    } catch (const ComputeError&) {
      continue;
    }
  }
  return std::nullopt;
}

// Its kernels have enough work to be compiled.
std::string large_job(const Folder& folder) {
  folder.write_datasets("in.h5", {{"x", Random(1).array({4000000})}});
  return folder.write("job.yaml", R"(
inputs: {column: "in.h5:/x"}
parameters: {secret: 0.5}
nodes:
  secret_terms: {op: formula, formula: log(1 + (secret * column)^2) * sin(secret + column)}
  stat: {op: sum_axis, in: secret_terms}
minimize: stat
)");
}

}  // namespace

TEST_CASE("NVRTC compiles every operation for the oldest and a recent GPU", "[fusion]") {
  const std::optional<Nvrtc> nvrtc = any_nvrtc();
  if (!nvrtc) SKIP("it needs a GPU's toolkit with NVRTC");
  for (const int architecture : {75, 90})
    CHECK(nvrtc->compile(source_of_all_operations(), architecture).starts_with("\177ELF"));
  CHECK_THROWS_WITH(nvrtc->compile("nonsense", 90), ContainsSubstring("nonsense"));
}

TEST_CASE("a missing NVRTC is an error that names it", "[fusion]") {
  CHECK_THROWS_WITH(Nvrtc("libnvrtc.so.0"), ContainsSubstring("NVRTC cannot be loaded"));
}

TEST_CASE("a derivative of 0 times infinity is 0, in a sum too", "[fusion]") {
  const Compilation compilation = GENERATE(Compilation::never, Compilation::always);
  const Index size = GENERATE(5, 20000);
  Graph graph;
  const HostArray x = tabulate({size}, [](Index i) { return static_cast<double>(i % 5); });
  graph.minimize(sum_all(sqrt(graph.parameter("p", 4) * graph.input("x", x))));
  const double roots = (3 + std::sqrt(2) + std::sqrt(3)) * static_cast<double>(size) / 5;
  const Evaluation result =
      Evaluator(graph, {.gradient = true, .compilation = compilation}).gradient();
  CHECK_THAT(result.objective[0], WithinRel(2 * roots, 1e-13));
  CHECK_THAT(result.gradient[0], WithinRel(roots / 4, 1e-13));
}

TEST_CASE("a quotient is rounded correctly over the whole range of doubles", "[fusion]") {
  const Compilation compilation = GENERATE(Compilation::never, Compilation::always);
  const int reach = GENERATE(1, 400, 1074);
  const Index size = on_gpu ? 1000000 : 20000;
  Random random(reach);
  const std::vector<double> special{0.0,       -0.0,      1,
                                    -1,        3,         0x1.fffffffffffffp0,
                                    0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023,
                                    INFINITY,  -INFINITY, not_a_number};
  const auto number = [&](Index i) {
    if (reach > 1000 && i % 7 == 0) return special[random.integer(0, std::ssize(special) - 1)];
    return std::ldexp(random.uniform(-1, 1), static_cast<int>(random.integer(-reach, reach)));
  };
  const HostArray a = tabulate({size}, number), b = tabulate({size}, number);
  Graph graph;
  const Value quotient = graph.add(
      {.op = "quotient",
       .inputs = {graph.input("a", a), graph.input("b", b)},
       .outputs = {Shape{size}},
       .description = Description{Expression::input(0) / Expression::input(1), {size}, {}, ""}});
  const HostArray actual = Evaluator(graph, {.compilation = compilation}).read(quotient);
  Index wrong = 0;
  for (Index i = 0; i < size; ++i) {
    const double expected = a[i] / b[i];
    const bool same = actual[i] == expected && std::signbit(actual[i]) == std::signbit(expected);
    wrong += (std::isnan(expected) ? std::isnan(actual[i]) : same) ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("sines and cosines are accurate for any argument, and near their zeros", "[fusion]") {
  const Compilation compilation = GENERATE(Compilation::never, Compilation::always);
  Random random(5);
  const HostArray x = tabulate({30000}, [&](Index i) {
    const double size = std::ldexp(random.uniform(-1, 1),
                                   static_cast<int>(random.integer(-30, i < 25000 ? 30 : 200)));
    return i % 3 == 0 ? std::round(size) * (std::numbers::pi / 2) : size;
  });
  Graph graph;
  const Value in = graph.input("x", x), sine = sin(in), cosine = cos(in);
  Evaluator evaluator(graph, {.compilation = compilation});
  const HostArray sines = evaluator.read(sine), cosines = evaluator.read(cosine);
  const auto units_off = [](double actual, long double exact) {
    return exact == 0
               ? std::abs(actual) * 1e300
               : std::ldexp(static_cast<double>(std::abs(actual - exact)), 52 - std::ilogb(exact));
  };
  double worst = 0;
  for (Index i = 0; i < x.size(); ++i) {
    const long double angle = x[i];
    worst = std::max(
        {worst, units_off(sines[i], std::sin(angle)), units_off(cosines[i], std::cos(angle))});
    REQUIRE(std::max(std::abs(sines[i]), std::abs(cosines[i])) <= 1);
  }
  CHECK(worst <= (on_gpu ? 2 : 4));
}

TEST_CASE("a long kernel takes very large angles, and names the place of a fault", "[fusion]") {
  const Compilation compilation = GENERATE(Compilation::never, Compilation::always);
  constexpr int depth = 30;
  const HostArray x{0.5, 1e30, 3};
  Graph graph;
  const Value a = graph.parameter("a", 1), in = graph.input("x", x);
  Value y = in;
  for (int k = 0; k < depth; ++k) y = sin(a * y);
  graph.minimize(sum_all(y + log(abs(in - a))));
  double sum = 0;
  for (Index i = 0; i < x.size(); ++i) {
    double angle = x[i];
    for (int k = 0; k < depth; ++k) angle = std::sin(angle);
    sum += angle + std::log(std::abs(x[i] - 1));
  }
  Evaluator evaluator(graph, {.compilation = compilation});
  check_close(evaluator.objective().objective[0], sum);
  evaluator.set("a", 3.0);
  const std::vector<Fault> faults = evaluator.objective().faults;
  REQUIRE(faults.size() == 1);
  CHECK_THAT(faults[0].message, ContainsSubstring("element 2"));
}

TEST_CASE("a job gives the same whether it is interpreted, compiled or cached", "[fusion]") {
  if (!on_gpu) SKIP("it needs a GPU");
  const Folder folder, cache;
  const std::string job = large_job(folder);
  const auto run = [&](const std::string& setting, const std::string& flags = "") {
    return run_or_fail(text("KNODE_CACHE_DIR=", cache / "", " KNODE_COMPILE=", setting,
                            " knode run --gradient ", job, flags))
        .out;
  };
  const std::string interpreted = run("never");
  CHECK(cache.list().empty());
  CHECK(run("auto") == interpreted);
  REQUIRE_FALSE(cache.list().empty());
  CHECK_THAT(run("auto", " --report"), ContainsSubstring("compiled"));
  for (const std::string& name : cache.list()) {
    const std::string content = read_file(cache / name);
    CHECK_THAT(content, !ContainsSubstring("secret"));
    cache.write(name, content.substr(0, content.size() - 100));
  }
  CHECK(run("always") == interpreted);
}

TEST_CASE("many short rows are summed exactly, forwards and backwards", "[fusion]") {
  const Compilation compilation = GENERATE(Compilation::never, Compilation::always);
  const Index width = GENERATE(9, 24, 70), rows = 2200003 / width;
  HostArray x = HostArray::zeros({rows, width});
  std::vector<double> sums(rows);
  for (Index i = 0; i < x.size(); ++i) sums[i / width] += x[i] = static_cast<double>(i % 13);
  double squares = 0;
  for (const double sum : sums) squares += sum * sum;

  Graph graph;
  const Value row = sum_axis(graph.parameter("a", 3) * graph.constant(x), 1);
  graph.minimize(sum_all(row * row));
  Evaluator evaluator(graph, {.gradient = true, .compilation = compilation});
  const Evaluation& result = evaluator.gradient();
  CHECK(result.objective[0] == 9 * squares);
  CHECK(result.gradient[0] == 6 * squares);
}

TEST_CASE("long code is compiled only for much work", "[fusion]") {
  const auto of_sines = [](std::size_t count, Index elements, Index batch = 1) {
    detail::expression::Tape tape;
    detail::expression::Id term = tape.load(0);
    for (std::size_t k = 0; k < count; ++k) term = tape.make(Opcode::sin, term);
    return payoff(compile(tape, {{Opcode::emit, term, 0}}), tile({1, {elements}}, 1, 1), batch);
  };
  CHECK(of_sines(10, 2) == Payoff::small);
  CHECK(of_sines(10, 1000, 10000) == Payoff::large);
  CHECK(of_sines(10, 10000000) == Payoff::clear);
  CHECK(of_sines(1500, 2) == Payoff::none);
  CHECK(of_sines(500, 100000) == Payoff::none);
  CHECK(of_sines(500, 10000000) == Payoff::clear);
}

TEST_CASE("a small model is compiled in a long run, and keeps its bits", "[fusion]") {
  Graph graph;
  const Value x = graph.constant(linspace(0, 1, 50)), a = graph.parameter("a", 1);
  const Value statistic = poisson(exp(a * x) + sin(a), graph.constant(linspace(1, 50, 50)));
  graph.minimize(statistic);
  Evaluator tiered(graph, {.gradient = true});
  Evaluator interpreted(graph, {.gradient = true, .compilation = Compilation::never});
  const auto agree = [&](int calls) {
    bool same = true;
    for (int call = 0; call < calls; ++call) {
      const std::array point{1 + 1e-3 * call};
      tiered.set_points(point);
      interpreted.set_points(point);
      const Evaluation &ours = tiered.gradient(), &other = interpreted.gradient();
      same = same && ours.objective == other.objective && ours.gradient == other.gradient;
    }
    return same;
  };
  CHECK(agree(20));
  CHECK_FALSE(tiered.usage()[statistic.node()].compiled);
  CHECK(agree(300));
  CHECK(tiered.usage()[statistic.node()].compiled == on_gpu);
  CHECK_FALSE(interpreted.usage()[statistic.node()].compiled);
}

TEST_CASE("a wrong KNODE_COMPILE is refused", "[fusion]") {
  const Folder folder;
  const std::string job = folder.write(
      "job.yaml", "{parameters: {a: 1}, nodes: {y: {op: formula, formula: 2 * a}}, outputs: [y]}");
  const Finished run = shell("KNODE_COMPILE=yes knode run " + job);
  CHECK(run.status != 0);
  CHECK_THAT(run.err, ContainsSubstring("KNODE_COMPILE must be auto, never or always, not 'yes'"));
}

}  // namespace knode::test
