#include "support/support.hpp"

#include <knode/core/runtime.hpp>
#include <knode/fusion/detail/kernel.hpp>
#include <knode/fusion/detail/nvrtc.hpp>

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

TEST_CASE("a wrong KNODE_COMPILE is refused", "[fusion]") {
  const Folder folder;
  const std::string job = folder.write(
      "job.yaml", "{parameters: {a: 1}, nodes: {y: {op: formula, formula: 2 * a}}, outputs: [y]}");
  const Finished run = shell("KNODE_COMPILE=yes knode run " + job);
  CHECK(run.status != 0);
  CHECK_THAT(run.err, ContainsSubstring("KNODE_COMPILE must be auto, never or always, not 'yes'"));
}

}  // namespace knode::test
