#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/density.hpp>
#include <knode/density/detail/separation.hpp>
#include <knode/expression/complex.hpp>
#include <knode/pdf/fit_fractions.hpp>

#include <algorithm>

namespace knode {

namespace {

Value fractions_on_mesh(Graph& graph, const Model& model, const std::vector<Amplitude>& amplitudes,
                        const Operand& region, bool is_finer) {
  using namespace detail::density;

  Model empty = model;
  empty.species.clear();
  Density density(graph, empty, detail::pdf::Domain(empty), {}, is_finer);
  Calculus& calculus = density.calculus;
  const auto integral = [&](const ComplexExpression& amplitude) {
    Part part{.value = weighted(density.tracer(region), norm(amplitude))};
    for (const Variable v : density.modelled) {
      if (!calculus.is_discrete(v)) part.other_features[v] = kinks_of(calculus, part.value, v);
    }
    return density.integrator.integral(part, density.modelled, density.whole());
  };
  std::vector<Expression> integrals;
  ComplexExpression sum{0, 0};
  for (const auto& [real, imag] : amplitudes) {
    const ComplexExpression own{density.tracer(real), density.tracer(imag)};
    integrals.push_back(integral(own));
    sum = sum + own;
  }
  const Expression total = integral(sum);
  std::vector<Value> fractions;
  fractions.reserve(integrals.size());
  for (const Expression& own : integrals)
    fractions.push_back(calculus.value_of(
        own / total,
        {"fit_fractions", 0, "the amplitudes are not finite everywhere, or their sum is 0"}));
  return concatenate(fractions);
}

}  // namespace

Value fit_fractions(Graph& graph, const Model& model, const std::vector<Amplitude>& amplitudes,
                    const Operand& region) {
  detail::require(!amplitudes.empty(), "fit_fractions: it needs at least one amplitude");
  detail::require(model.conditional.empty(), "fit_fractions: no observable can be conditional");
  const Value fractions = fractions_on_mesh(graph, model, amplitudes, region, false);
  if (model.sample.columns.size() == model.observables.size()) return fractions;
  const auto warnings = [](const HostArray& changes) {
    const double error = std::ranges::max(changes.values());
    if (error < 2e-3) return std::vector<std::string>();
    return std::vector{detail::text("the numerical integrals leave an error of about ",
                                    detail::format_resolved(error, error, 2),
                                    " in a fit fraction; raise 'fineness', or give a sample")};
  };
  graph.caution({fractions, detail::graph::Caution::Occasion::point, warnings,
                 abs(fractions - fractions_on_mesh(graph, model, amplitudes, region, true))});
  return fractions;
}

}  // namespace knode
