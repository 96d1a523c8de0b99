#include "support/support.hpp"

namespace knode::test {
namespace {

double objective_of(const std::string& job_text) {
  const Folder folder;
  folder.write_datasets("data.h5", {{"/n", {{2, 1}, {1, 6}}}});
  const io::Job job(folder.write("job.yaml", job_text), builtin_ops());
  return Evaluator(job.graph()).objective().objective[0];
}

std::string replaced(std::string content, const std::string& from, const std::string& to) {
  for (auto at = content.find(from); at != std::string::npos;
       at = content.find(from, at + to.size())) {
    content.replace(at, from.size(), to);
  }
  return content;
}

}  // namespace

TEST_CASE("a job lists its names in any order, with ports and correlations", "[io]") {
  const std::string job = R"(
minimize: [second, stat]
nodes:
  second: {op: slice, in: stat.per_pair, start: 1}
  stat: {op: poisson, in: [mu, n, [2], 0]}
  mu: {op: formula, formula: w * pi}
correlations:
  - {parameters: w, matrix: rho}
parameters:
  w: {value: [0.75, 2], sigma: [1, 2], center: [-0.25, 0], min: 0, fixed: [false, true]}
inputs:
  n: data.h5:/n
  rho: [[1, 0.5], [0.5, 1]]
  pi: 2
)";
  CHECK_THAT(objective_of(job), WithinAbs(4 + 10.712039874365 + 4.0 / 3, 1e-11));
}

TEST_CASE("a job reads the same however it was saved", "[io]") {
  const std::string clean =
      "parameters:\n  a: 2\nnodes:\n  y:\n    op: formula\n    formula: a^2\nminimize: y\n";
  std::string wide = "\xFF\xFE";
  for (const char c : replaced(clean, "\n", "\r\n")) wide += std::string{c, '\0'};
  const std::vector<std::string> forms{
      clean,
      wide,
      "\xEF\xBB\xBF" + clean,
      replaced(clean, "\n", "\r\n"),
      replaced(clean, "\n", "\r"),
      "# caf\xE9\n---\n" + replaced(clean, "\n", "  \n\n") + "...\n",
      R"({"parameters": {"a": 2.0}, "nodes": {"y": {"op": "formula", "formula": "a^2"}}, "minimize": ["y"]})",
      R"(
parameters: {b: &b {value: 1, fixed: yes}, a: {<<: *b, value: 2}}
inputs:
nodes: {y: {op: product, in: [a, a]}}
minimize: y)"};
  for (const std::string& form : forms) CHECK(objective_of(form) == 4);
}

TEST_CASE("a job's paths may have backslashes and colons", "[io]") {
  const Folder folder;
  std::filesystem::create_directory(folder / "run:1");
  folder.write_datasets("run:1/data.h5", {{"/a:b", 3.0}});
  const auto read = [&](const std::string& source) {
    const io::Job job(folder.write("job.yaml", "inputs:\r\n  x: " + source + "\r\n"),
                      builtin_ops());
    return evaluate(job.graph()["x"])[0];
  };
  CHECK(read("run:1/data.h5:/a:b") == 3);
  CHECK(read("run:1/data.h5:a:b") == 3);
  CHECK(read(R"(.\run:1\data.h5:/a:b)") == 3);
  CHECK_THROWS_WITH(read(R"("run:1\data.h5:/a:b")"), ContainsSubstring("use single ones"));
}

TEST_CASE("a file's column that is spread against a vector gets a warning", "[io]") {
  const Folder folder;
  folder.write_datasets("data.h5", {{"/n", {{2, 1}, {1, 6}}}});
  const auto warnings = [&](const std::string& column, const std::string& node) {
    const std::string job = text("inputs: {n: ", column, ", v: [1, 2]}\nnodes:\n",
                                 "  e: {op: exp, in: n}\n  y: {", node, "}");
    return detail::join(io::Job(folder.write("job.yaml", job), builtin_ops()).warnings());
  };
  CHECK_THAT(warnings("data.h5:/n", "op: formula, formula: e - v"),
             ContainsSubstring(":4: node 'y' spreads the column [2, 1] of 'n' against a vector"));
  CHECK(warnings("data.h5:/n", "op: poisson, in: [v, n]").empty());
  CHECK(warnings("[[1], [6]]", "op: formula, formula: e - v").empty());
}

TEST_CASE("a bad job is refused with its line and cause", "[io]") {
  const std::string head = "inputs: {x: [1, 2, 3]}\nnodes:\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "job.yaml:1: the job is empty"},
      {"[1, 2]", ":1: expected a map"},
      {"inputs: {a: 1\nnodes: [", "not valid YAML"},
      {"\n, inputs: {}", ":2: it is not valid YAML: column 1 has a stray character"},
      {"{inputs: {a: 1}},", ":1: it is not valid YAML: column 17 has a stray character"},
      {"minimize: x\n---\nminimize: y", ":3: a job is one YAML document"},
      {"inputs:\n\ta: 1\n\tb: 2", "is indented with a tab"},
      {"version: 2", ":1: this knode reads jobs of version 1, not 2"},
      {"\nparamters: {}", ":2: unknown key 'paramters'; did you mean 'parameters'?"},
      {"inputs:\n  a: 1\n  a: 2", ":3: the key 'a' is given twice"},
      {"inputs: {a: 1}\nparameters: {a: 2}", ":2: the name 'a' is already used in line 1"},
      {"inputs: {12: 1}", "the number 12 cannot be a name"},
      {"inputs:\n  a:\n  - [1, 2]\n  - [3]",
       ":4: input 'a': 'a': a row of length 1 follows one of length 2"},
      {"inputs:\n  a: data.h5", ":2: input 'a': expected FILE:/DATASET"},
      {"inputs:\n  a: data.h5:/nn", "data.h5:/nn: there is no 'nn'; did you mean 'n'?"},
      {"inputs:\n  a: {linspace: [0, 1, 2.5]}", "expected a whole number but found '2.5'"},
      {"inputs:\n  a: {linspace: [0, 1, 1e15]}", "at most"},
      {"parameters:\n  p: 1,5", ":2: parameter 'p': 'p': expected a number but found '1,5'"},
      {"parameters:\n  p: {value: 1, mim: 0}", "unknown key 'mim'; did you mean 'min'?"},
      {"parameters:\n  p: {min: 0}", "the key 'value' is missing"},
      {"parameters:\n  p: {value: 1, max: 0}", ":2: parameter 'p': the value 1 is outside"},
      {"parameters:\n  p: {value: [1, 2], min: [0]}", "'min' has the shape [1] but the value [2]"},
      {head + "  y: {op: normalise, in: x}",
       ":3: node 'y': unknown op 'normalise'; did you mean 'normalize'?"},
      {head + "  y:\n    op: exp\n    inn: x",
       ":5: node 'y': unknown key 'inn'; did you mean 'in'?"},
      {head + "  y: {op: exp}", ":3: node 'y': the key 'in' is missing"},
      {head + "  y: {op: exp, in: xx}", ":3: node 'y': nothing is named 'xx'; did you mean 'x'?"},
      {head + "  y: {op: exp, in: [x, x]}", "'in' takes one array, not 2"},
      {head + "  y: {op: exp, in: z}\n  z: {op: sum, in: [x, [1, 2]]}",
       ":4: node 'z': sum: the shapes [3] and [2]"},
      {head + "  a: {op: exp, in: b}\n  b: {op: formula, formula: a + 1}", "a cycle: a -> b -> a"},
      {head + "  y: {op: poisson, in: [x, x]}\noutputs: [y.pairs]",
       ":4: outputs: 'y' has no port 'pairs'"},
      {head + "  y: {op: poisson, in: [x, x, x]}", "pairs of expectation and counts"},
      {head + "  y: {op: chi2, in: [x, x], variance: person}", "did you mean 'pearson'?"},
      {head + "  y: {op: chi2, in: [x, x]}", "either 'variance' or 'covariance'"},
      {head + "minimize: x",
       ":3: minimize: only a scalar can be minimised, but 'x' has the shape [3]"}};
  for (const auto& [job, message] : cases) {
    INFO(job);
    CHECK_THROWS_AS(objective_of(job), InputError);
    CHECK_THROWS_WITH(objective_of(job), ContainsSubstring(message));
  }
}

TEST_CASE("a job past a limit is refused", "[io]") {
  std::string aliases = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]\n",
              chain = "inputs: {n600: 1}\nnodes:\n";
  for (int k = 1; k < 15; ++k) {
    aliases +=
        text("a", k, ": &a", k, " [", detail::join(std::vector(9, text("*a", k - 1))), "]\n");
  }
  for (int k = 0; k < 600; ++k) chain += text("  n", k, ": {op: sum, in: n", k + 1, "}\n");
  CHECK_THROWS_WITH(objective_of(aliases), ContainsSubstring("with its aliases written out"));
  CHECK_THROWS_WITH(objective_of("a: &a [*a]"), ContainsSubstring("nested more than 32 deep"));
  CHECK_THROWS_WITH(objective_of("a: " + std::string(100000, '[')),
                    ContainsSubstring("nested too deep"));
  CHECK_THROWS_WITH(objective_of(std::string(5 << 20, ' ')), ContainsSubstring("at most 4.0 MiB"));
  CHECK_THROWS_WITH(objective_of(chain), ContainsSubstring("used before they are defined"));
}

}  // namespace knode::test
