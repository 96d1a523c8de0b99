// The warnings that a fit of a general density can give.

#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/likelihood.hpp>
#include <knode/pdf/detail/dataset.hpp>
#include <knode/spectra/histogram.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::density {
namespace {

std::string rounded(double value) { return format_resolved(value, value, 2); }

}  // namespace

Expression Likelihood::mean_over_events(const Expression& expression, Index rows) {
  if (calculus_.needs(expression).empty()) return expression;
  const auto& [some, weight] = some_events(rows);
  const Expression total = calculus_.sum(abs(weight), {some});
  return where(total, calculus_.sum(weighted(abs(weight), expression), {some}) / total, 0);
}

// Estimates the error from the scatter among consecutive parts of the sample, which is right for
// quasi-random points too.
Expression Likelihood::sample_error(const Block& block) {
  constexpr Index parts = 16;
  Integrator& integrator = density_.integrator;
  Variables others = block.of;
  std::erase_if(others, [&](Variable v) { return integrator.sampled().contains(v); });
  const Expression on_sample =
      integrator.integral(block, others, density_.whole(), Integrator::Effort::picture);
  Assignment typical;
  for (const Variable v : calculus_.needs(on_sample)) {
    if (!integrator.sampled().contains(v)) typical[v] = integrator.typical(calculus_[v]);
  }
  Points points = calculus_.extended({}, {integrator.sample()});
  const Index length = points.shape.size() / parts;
  if (length == 0) return 1;
  const auto part_sums = [&](const Expression& term) {
    const Value all = calculus_.apply(weighted(integrator.sample_weight(), term), points);
    return sum_axis(reshape(slice(all, {0, parts * length}), {parts, length}), 1);
  };
  const Value sums = part_sums(calculus_.substitute(on_sample, typical)), weights = part_sums(1);
  const Value deviations = sums / sum_all(sums) - weights / sum_all(weights);
  return calculus_.scalar(knode::sqrt(sum_all(deviations * deviations) * (parts / (parts - 1.0))));
}

// A relative error d that changes with the parameters can move them by about d sqrt(N) standard
// deviations.
const std::vector<Likelihood::Diagnostic>& Likelihood::error_diagnostics() {
  if (error_diagnostics_) return *error_diagnostics_;
  std::vector<Diagnostic>& diagnostics = error_diagnostics_.emplace();
  std::optional<Density> finer;
  for (std::size_t j = 0; j < density_.species.size(); ++j) {
    for (std::size_t b = 0; b < density_.species[j].blocks.size(); ++b) {
      const Block& block = density_.species[j].blocks[b];
      if (density_.integrator.is_sampled(block.of) && !known(block.value)) {
        diagnostics.push_back(
            {sample_error(block), [name = block.description](double error, double events) {
               const double shift = error * std::sqrt(events);
               return shift < 0.5
                          ? ""
                          : text(name,
                                 ": its integral over the Monte Carlo sample has a relative error "
                                 "of about ",
                                 rounded(error), ", which can move the parameters by about ",
                                 rounded(shift),
                                 " standard deviations; use a larger sample, in random order");
             }});
      }
      if (!block.is_approximate) continue;
      if (!finer) finer.emplace(calculus_.graph(), model_, density_.domain, columns_, true);
      const Block& other = finer->species[j].blocks[b];
      const auto& [some, weight] = some_events(dimensions() > 2 ? 8 : 64);
      Rows rows = some;
      std::erase_if(rows.columns,
                    [&](const auto& column) { return column.first >= density_.domain.width(); });
      Points points = finer->calculus.extended({}, {rows});
      rows = some;
      const Expression exact =
          calculus_.add_column(rows, finer->calculus.apply(other.value / other.norm, points));
      const Expression own = block.value / block.norm;
      // Each event is weighted with this species' share of the event's density.
      const Expression share = abs(weight * density_.species[j].value / density_.total);
      const Expression total = calculus_.sum(abs(weight), {some});
      diagnostics.push_back(
          {where(total, calculus_.sum(weighted(share, abs(exact / own - 1)), {rows}) / total, 0),
           [name = block.description](double error, double events) {
             return error * std::sqrt(events) < 0.02
                        ? ""
                        : text(name,
                               ": its numerical integral or table has a relative error of about ",
                               rounded(error), ", which matters for ", events,
                               " events; raise 'fineness', give the place of a narrow peak as "
                               "'peaks', and check any 'integral' that you have given");
           }});
    }
  }
  return diagnostics;
}

// The likelihood does not see a density that is negative only where there are no events.
std::vector<Likelihood::Diagnostic> Likelihood::sign_diagnostics() {
  std::vector<Diagnostic> diagnostics;
  const auto add = [&](Part part, const Expression& norm, const std::string& name,
                       const char* advice) {
    part.value = max(-part.value, 0);
    part.area = nullptr;
    const Expression share =
        density_.integrator.integral(part, part.of, density_.whole(), Integrator::Effort::picture) /
        norm;
    diagnostics.push_back(
        {mean_over_events(share, dimensions() > 2 ? 8 : 64), [=](double value, double) {
           return value < 1e-9 ? ""
                               : text(name,
                                      " is negative in part of the range, so it is no density and "
                                      "a fit is biased; limit ",
                                      advice);
         }});
  };
  for (const SpeciesDensity& one : density_.species) {
    for (const Block& block : one.blocks) {
      if (block.sign == Part::Sign::any)
        add(block, block.norm, block.description,
            "its parameters, or use a shape that stays positive");
    }
  }
  if (density_.species.size() > 1)
    add(density_.as_one_part(), density_.expected, "the sum of the species", "the yields");
  return diagnostics;
}

// The mean share of the sub-ranges is estimated from the fitted events, but counts as exact in the
// Hessian.
std::vector<Likelihood::Diagnostic> Likelihood::yield_diagnostics() {
  if (!density_.domain.extended || calculus_.needs(density_.expected).empty()) return {};
  constexpr Index rows = 4096;
  const Expression inverse = 1 / density_.expected;
  return {{sqrt(mean_over_events(inverse * inverse, rows)) / mean_over_events(inverse, rows),
           [](double factor, double) {
             return factor < 1.05 ? ""
                                  : text(
                                        "the sub-ranges hold a share of the events that varies "
                                        "with a conditional observable, so the errors "
                                        "of the yields can be too small by a factor of up to ",
                                        rounded(factor), "; check them with toys");
           }}};
}

// Finds the share of the events that lie in those cells of a coarse grid in which the sample has no
// row.
std::vector<Likelihood::Diagnostic> Likelihood::coverage_diagnostics() {
  const Integrator& integrator = density_.integrator;
  if (integrator.sampled().empty()) return {};
  const double cells_in_all = static_cast<double>(integrator.sample().size()) / 100;
  const auto bins = static_cast<Index>(std::clamp(
      std::pow(cells_in_all, 1 / static_cast<double>(integrator.sampled().size())), 1.0, 32.0));
  const std::vector<int> observables(integrator.sampled().begin(), integrator.sampled().end());
  std::vector<std::vector<double>> edges;
  Index cells = 1;
  for (const int o : observables)
    cells *= std::ssize(edges.emplace_back(density_.domain.edges(o, bins))) - 1;
  constexpr Index most_cells = 1 << 20;
  if (cells > most_cells) return {};
  const Expression cell = bin_of(observables, edges);
  Points rows = calculus_.extended({}, {integrator.sample()});
  const Value counts =
      histogram(calculus_.apply(cell, rows), calculus_.graph().constant(counting(cells + 1)));
  return {
      {mean_over_events(equal(calculus_.element(counts, cell), 0), 4096), [](double share, double) {
         return share < 0.01
                    ? ""
                    : text(
                          "about ", rounded(100 * share),
                          "% of the events lie where the Monte Carlo sample has none, so the model "
                          "cannot describe them and a fit is biased; use a sample that covers the "
                          "data");
       }}};
}

Value Likelihood::integral_error() {
  Expression sum = 0;
  for (const Diagnostic& diagnostic : error_diagnostics()) sum = sum + diagnostic.value;
  return calculus_.value_of(sum);
}

void Likelihood::add_cautions(const Value& nll) {
  const Index slot = pdf::CountTerms::inside;
  for (const std::vector<Diagnostic>& diagnostics :
       {error_diagnostics(), sign_diagnostics(), yield_diagnostics(), coverage_diagnostics()}) {
    if (diagnostics.empty()) continue;
    std::vector<Value> values{slice(data_->event_counts, {slot, slot + 1})};
    std::vector<decltype(Diagnostic::warning)> warning_of;
    for (const Diagnostic& diagnostic : diagnostics) {
      values.push_back(calculus_.value_of(diagnostic.value));
      warning_of.push_back(diagnostic.warning);
    }
    const auto warnings = [warning_of](const HostArray& found) {
      std::vector<std::string> all;
      for (Index k = 1; k < found.size(); ++k) {
        std::string warning = warning_of[k - 1](found[k], found[0]);
        // A negative factor explains a negative sum.
        if (!warning.empty() && (all.empty() || !warning.starts_with("the sum")))
          all.push_back(std::move(warning));
      }
      return all;
    };
    nll.graph().caution({nll, graph::Caution::Occasion::point, warnings, concatenate(values)});
  }
}

}  // namespace knode::detail::density
