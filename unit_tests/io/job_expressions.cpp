#include "support/support.hpp"

#include <knode/io/input_file.hpp>

#include <numbers>

namespace knode::test {
namespace {

io::Job job_of(const std::string& job_text,
               const std::map<std::string, std::string>& sources = {}) {
  const Folder folder;
  folder.write_datasets("data.h5",
                        {{"/start", {{2, 2}, {1, 2, 3, 4}}}, {"/n", {{3, 1}, {1, 6, 2}}}});
  return {folder.write("job.yaml", job_text), builtin_ops(), sources};
}

double objective_of(const std::string& job_text) {
  return Evaluator(job_of(job_text).graph()).objective().objective[0];
}

void check_refused(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [job, message] : cases) {
    INFO(job);
    CHECK_THROWS_AS(job_of(job), InputError);
    CHECK_THROWS_WITH(job_of(job), ContainsSubstring(message) && !ContainsSubstring("\n"));
  }
}

}  // namespace

TEST_CASE("a job's values, outputs and terms may be expressions", "[io]") {
  const io::Job job = job_of(R"yaml(
minimize: [chi + 2 * penalty, -a]
outputs: [a * x / 2, "max(x, a)", pi, stat.per_pair * 2, x > 1 and not x > 2]
nodes:
  chi: {op: chi2, in: [a + b * x, y], variance: 1 / 2^2}
  penalty: {op: sum_axis, in: [(x - a)^2]}
  stat: {op: poisson, in: [a * x, x], form: ratio}
inputs: {x: [1, 2, 3], y: [2, 4, 3]}
parameters: {a: 2, b: 0.5}
)yaml");
  // The residuals are 0.5, -1 and 0.5.
  Evaluator evaluator(job.graph(), {.gradient = true});
  const Evaluation& at = evaluator.gradient();
  CHECK_THAT(at.objective[0], WithinAbs(6 + 2 * 2 - 2, 1e-13));
  CHECK_THAT(at.gradient[0], WithinAbs(-1, 1e-13));
  check_gradient(job.graph());

  const std::vector<io::Job::Output>& outputs = job.outputs();
  CHECK(outputs[0].path == "/outputs/a * x %2F 2");
  check_close(evaluate(outputs[0].value), {1, 2, 3});
  check_close(evaluate(outputs[1].value), {2, 2, 3});
  check_close(evaluate(outputs[2].value), std::numbers::pi);
  CHECK_THAT(evaluate(outputs[3].value)[0], WithinRel(24 * (1 - std::log(2.0)), 1e-13));
  check_close(evaluate(outputs[4].value), {0, 1, 0});
}

TEST_CASE("a name or a port wins over an expression", "[io]") {
  const std::string head = "inputs: {a: 5, b: 3, a-b: 10, f(a: 20, pi: 3, y.z: 7}\n";
  CHECK(objective_of(head + "minimize: a-b") == 10);
  CHECK(objective_of(head + "minimize: a - b") == 2);
  CHECK(objective_of(head + "minimize: [f(a, pi, 2 * pi]") == 29);
  CHECK(objective_of(head + "nodes: {y: {op: sum, in: y.z * 2}}\nminimize: y") == 14);
  CHECK(objective_of(head +
                     "nodes: {y: {op: sum, in: c}, c: {op: sum, in: y.z + 1}}\nminimize: y") == 8);

  const io::Job job = job_of(R"(
inputs: {a: 1}
nodes:
  first: {op: sum, in: toy.m-a}
  second: {op: sum, in: a-b.per_pair}
  a-b: {op: poisson, in: [2, 2], form: ratio}
  toy:
    op: generate
    observables: {m: [0, 1], m-a: [10, 11]}
    species: [{yield: 1, factors: [{pdf: flat, of: m}, {pdf: flat, of: m-a}]}]
    events: 1
    seed: 1
)");
  CHECK(evaluate(job.graph()["first"])[0] >= 10);
  CHECK_THAT(evaluate(job.graph()["second"])[0], WithinAbs(0, 1e-14));
}

TEST_CASE("a likelihood's settings may be expressions, on any number of ranks", "[io]") {
  const Folder folder;
  const HostArray x = linspace(-1, 2, 3000), w = linspace(0.5, 1, 3000);
  folder.write_datasets("data.h5", {{"/x", x}, {"/w", w}});
  const std::string job = folder.write("job.yaml", R"(
inputs: {x: data.h5:/x, w: data.h5:/w}
parameters: {n: 100, r: 0.25, shifts: {value: w, fixed: true}}
nodes:
  nll:
    op: unbinned_nll
    observables: {x: [-40, 40]}
    weights: 2 * w
    species:
      - yield: n * r
        factors: [{pdf: gauss, mean: 1 - r, sigma: sqrt(16 * r)}]
minimize: 2 * nll + r
outputs: shifts
)");
  double nll = 25;
  for (Index i = 0; i < x.size(); ++i) {
    const double pull = (x[i] - 0.75) / 2;
    nll -= 2 * w[i] * (std::log(25 / std::sqrt(8 * std::numbers::pi)) - pull * pull / 2);
  }
  for (const int ranks : {1, 2}) {
    run_or_fail(text(ranks > 1 ? mpirun(ranks) : "", "knode run ", job, " -o ", folder / "out.h5"));
    check_close(io::read_dataset(folder / "out.h5", "/objective"), 2 * nll + 0.25, 1e-12);
    check_close(io::read_dataset(folder / "out.h5", "/outputs/shifts"), w, 0);
  }
}

TEST_CASE("a fault or a warning in an expression names its line and its user", "[io]") {
  const Folder folder;
  const auto check = [&](const std::string& rest, const std::string& message) {
    check_failure("knode run " + folder.write("job.yaml", "inputs: {x: [3, 2, 1], a: 1}\n" + rest),
                  1, message);
  };
  check("nodes:\n  y: {op: sum_axis, in: log(x - a)}\nminimize: y",
        "job.yaml:3: node 'y: log(x - a)' (formula): element 2");
  check("nodes:\n  y: {op: sum_axis, in: z + 1}\n  z: {op: exp, in: 1000 * x}\nminimize: y",
        "job.yaml:4: node 'z' (exp)");
  check("minimize:\n- a\n- |\n  sqrt(-a)\n  + 1\n", "job.yaml:4: node 'sqrt(-a) + 1' (formula)");
  CHECK_THAT(
      detail::join(job_of("inputs: {n: data.h5:/n, v: [1, 2, 3]}\noutputs: n - v").warnings()),
      ContainsSubstring(":2: node 'n - v' spreads the column [3, 1] of 'n'"));
}

TEST_CASE("a bad expression is refused with its line and cause", "[io]") {
  const std::string head = "inputs: {x: [1, 2, 3], v: [1, 2], n_peak: 1, far-hall: 2}\nnodes:\n";
  const auto with = [&](const std::string& in) {
    return head + "  y:\n    op: sum\n    in: " + in;
  };
  const std::string comma = "; inside [ ] and { }, YAML ends a value at a comma";
  check_refused(
      {{with("2 * n_peek"),
        ":3: node 'y': in '2 * n_peek': nothing is named 'n_peek'; did you mean 'n_peak'?"},
       {with("inf"), "nothing is named 'inf'; YAML writes that number as .inf"},
       {with("hits.csv:x"), "a column or a dataset of a file, give it a name in 'inputs'"},
       {with("n_peek"), ":3: node 'y': nothing is named 'n_peek'; did you mean 'n_peak'?"},
       {with("n-peak"), ":3: node 'y': nothing is named 'n-peak'; did you mean 'n_peak'?"},
       {with("far-halls"), "nothing is named 'far-halls'; did you mean 'far-hall'?"},
       {with("2 * far-hall"), "an expression cannot use the name 'far-hall'"},
       {with("x +"), ":3: node 'y': in 'x +': formula, character 4: expected a name"},
       {with("x + v"), "in 'x + v': formula, at 'v': the shapes [3] and [2]"},
       {with("x[0]"), "'slice' and 'take' give elements of an array"},
       {with("y + 1"), "in 'y + 1': the nodes form a cycle: y -> y"},
       {with("x.size + 1"), "'x' has no port 'size'"},
       {with("z + 1\n  z: {op: exp, in: 2 * y}"),
        ":6: node 'z': in '2 * y': the nodes form a cycle"},
       {with("x +" + std::string(9000, '-')), "...': formula: it has 9003 characters"},
       {with("[max(x, 1), x]"), comma},
       {head + "  y: {op: exp, in: [max(x, 1)]}", comma},
       {head + "  y: {op: exp, in: max(x, 1)}", ":3: 'in' ends after 'max(x'" + comma},
       {head + "minimize: [max(n_peak, 1)]", comma},
       {with("- x"), ":5: it is not valid YAML: illegal block entry; YAML takes a '-' and a space"},
       {with("[x, *x]"), "YAML takes a '*' at the start of a value for an alias"},
       {with("* x"), "YAML takes a '*' at the start of a value for an alias"},
       {head + "minimize: 2 * x", ":3: minimize: only a scalar can be minimised, but '2 * x' has"},
       {head + "outputs: [x, 2 * xx]", ":3: outputs: in '2 * xx': nothing is named 'xx'"}});

  std::string chain = "inputs: {n600: 1}\nnodes:\n";
  for (int k = 0; k < 600; ++k) chain += text("  n", k, ": {op: sum, in: 1 + n", k + 1, "}\n");
  check_refused({{chain, "used before they are defined"}});
}

TEST_CASE("a parameter takes a shape, and numbers from inputs", "[io]") {
  const std::string text = R"(
parameters:
  many: {value: 2, shape: [20, 20], min: 0, sigma: 0.5, center: 1}
  gains: {value: start, shape: [2, 2], sigma: widths, center: 0, max: top, fixed: true}
  copy: widths
  pair: {value: top, shape: 2, fixed: [true, false]}
inputs: {start: data.h5:/start, widths: [[1, 1], [3, 2]], top: 9}
)";
  const io::Job job = job_of(text);
  const Graph& graph = job.graph();
  check_close(evaluate(graph["many"]), tabulate({20, 20}, [](Index) { return 2; }), 0);
  check_close(evaluate(graph["gains"]), {{2, 2}, {1, 2, 3, 4}}, 0);
  check_close(evaluate(graph["copy"]), {{2, 2}, {1, 1, 3, 2}}, 0);
  check_close(evaluate(graph["pair"]), {9, 9}, 0);
  CHECK(graph.parameters()[399].min == 0);
  CHECK(graph.parameters()[403].max == 9);
  CHECK(graph.parameters().free().size() == 400 + 4 + 1);
  CHECK(objective_of(text) == 400 * 4 + (1 + 4 + 1 + 4));

  const Folder folder;
  const std::string other = folder.write_datasets("other.h5", {{"/x", 7.0}}) + ":/x";
  check_close(evaluate(job_of(text, {{"start", other}}).graph()["gains"]), {{2, 2}, {7, 7, 7, 7}},
              0);
}

TEST_CASE("a parameter's bad shape or input is refused", "[io]") {
  const std::string head =
      "inputs: {start: [1, 2], b: {uniform: [0, 0, 1]}}\nparameters:\n  q: 1\n  p: ";
  check_refused(
      {{head + "{value: 0, shape: [1e9]}",
        ":4: parameter 'p': with the shape [1000000000] the job has"},
       {head + "{value: 0, shape: [1024, 1024]}", "1048577 parameters, and the limit is 1048576"},
       {head + "{value: 0, shape: [1e15, 1e15]}", ":4: parameter 'p': an array can have at most"},
       {head + "{value: 0, shape: [0]}", "needs at least one element"},
       {head + "{value: 0, shape: [-1]}", "cannot be negative"},
       {head + "{value: 0, shape: [2.5]}", "expected a whole number"},
       {head + "{value: start, shape: [3]}", "'shape' is [3] but the value has the shape [2]"},
       {head + "{value: 0, shape: [3], max: start}", "'max' has the shape [2] but the value [3]"},
       {head + "{value: strat}", "'strat', which names no input; did you mean 'start'?"},
       {head + "{value: q}", "'q', which names no input"},
       {head + "{value: b}", "'b' is a magnetic field"}});
}

}  // namespace knode::test
