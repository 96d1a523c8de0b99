#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/blinding.hpp>
#include <knode/graph/detail/priors.hpp>
#include <knode/inference/derived.hpp>
#include <knode/inference/warnings.hpp>
#include <knode/io/detail/job_fit.hpp>

#include <algorithm>
#include <cmath>

namespace knode::io::detail {
namespace {

using namespace knode::detail::graph;

// Returns the declared values of the constrained parameters, and their constraints' covariance.
FitResult before_fit(const Graph& graph) {
  const std::vector<Prior> priors = priors_of(graph);
  FitResult prior;
  std::map<Index, Index> rows;
  for (const Index p : graph.parameters().free()) {
    if (std::isnan(priors[p].sigma)) continue;
    rows[p] = std::ssize(prior.names);
    prior.names.push_back(graph.parameters()[p].name);
    prior.values.push_back(graph.parameters()[p].value);
    prior.errors.push_back(priors[p].sigma);
  }
  const Index n = std::ssize(rows);
  prior.covariance = HostArray::zeros({n, n});
  for (Index k = 0; k < n; ++k) prior.covariance[k * (n + 1)] = prior.errors[k] * prior.errors[k];
  for (const auto& [members, covariance] : graph.parameters().constraints()) {
    for (std::size_t k = 0; k < covariance.size(); ++k) {
      const auto i = rows.find(members[k / members.size()]),
                 j = rows.find(members[k % members.size()]);
      if (i != rows.end() && j != rows.end())
        prior.covariance[i->second * n + j->second] = covariance[k];
    }
  }
  return prior;
}

// Returns the fit for propagating its errors. The error of a parameter at its limit ignores the
// other parameters, so that parameter is treated as fixed.
FitResult after_fit(const FitResult& fit) {
  FitResult held{
      .names = fit.names, .values = fit.values, .errors = fit.errors, .covariance = fit.covariance};
  const Index n = std::ssize(fit.names);
  for (Index k = 0; k < n && fit.converged; ++k) {
    if (!fit.at_limit[k]) continue;
    for (Index j = 0; j < n; ++j) held.covariance[k * n + j] = held.covariance[j * n + k] = 0;
  }
  return held;
}

HostArray at_best_fit(const std::string& name, const Value& value, Evaluator& evaluator,
                      const FitResult& fit) {
  return reveals_blind_parameter(value) ? derive(name, value, fit).value : evaluator.read(value);
}

// After a fit without errors, the prefit errors are left out too, because they need as much memory.
HostArray compute(const Job::FitAttachment& attachment, Evaluator& evaluator,
                  const FitResult& fit) {
  using Quantity = Job::FitAttachment::Quantity;
  const auto& [group, parts, quantity, value, variance] = attachment;
  const bool is_prefit = quantity == Quantity::prefit || quantity == Quantity::prefit_errors;
  const auto read = [&](const Value& wanted) {
    return is_prefit ? declared_value(wanted)
                     : at_best_fit(attachment.group, wanted, evaluator, fit);
  };
  if (quantity == Quantity::prefit || quantity == Quantity::postfit) return read(value);
  if (!fit.has_errors) return std::vector(value.shape().size(), knode::detail::not_a_number);
  HostArray errors =
      derive(group, value, is_prefit ? before_fit(value.graph()) : after_fit(fit)).error;
  if (!variance) return errors;
  const HostArray more = read(variance);
  for (Index i = 0; i < errors.size(); ++i) errors[i] = std::sqrt(errors[i] * errors[i] + more[i]);
  return errors;
}

}  // namespace

std::vector<std::string> notes_of(const Job& job, Evaluator& evaluator) {
  std::vector<std::string> notes;
  for (const Results::Note& note : job.notes()) {
    if (!evaluator.compute({note.count}).empty()) break;
    const auto count = static_cast<Index>(evaluator.read(note.count)[0]);
    if (count == 0) continue;
    notes.push_back(knode::detail::text(count, ' ', count == 1 ? note.of_one : note.of_several));
  }
  return notes;
}

Contents labels_of(const Job& job) {
  Contents contents;
  for (const auto& [path, texts] : job.labels()) contents.push_back(text_entry(path, texts));
  return contents;
}

JobFit fit_job(const Job& job, Evaluator& evaluator, const FitOptions& options, int refreshes,
               bool with_contents) {
  FitOptions next = options;
  for (int round = 0; round < refreshes; ++round) {
    FitOptions rough = next;
    rough.minos.clear();
    rough.errors = false;
    fit(evaluator, rough);
    evaluator.refresh();
    next.start.reset();
  }
  JobFit done{fit(evaluator, next)};
  done.failure = done.result.failure;
  // A value that is invalid at the best fit is left out, and the rest of the fit is kept.
  const auto unless_invalid = [&](const std::string& consequence, const auto& compute) {
    try {
      compute();
    } catch (const ComputeError& error) {
      if (done.failure.empty()) done.failure = error.what() + consequence;
    }
  };
  std::vector<Value> derived;
  for (const Job::Output& quantity : job.derived()) {
    unless_invalid("", [&] {
      done.result.derived.push_back(derive(quantity.name, quantity.value, done.result));
    });
    derived.push_back(quantity.value);
  }
  for (const std::string& warning : point_warnings(evaluator, derived)) {
    if (std::ranges::count(done.result.warnings, warning) == 0)
      done.result.warnings.push_back(warning);
  }
  if (!with_contents) return done;

  done.contents = contents_of(done.result);
  done.contents.push_back({"/objective", done.result.minimum});
  for (const auto* list : {&job.outputs(), &job.attachments()}) {
    for (const Job::Output& output : *list) {
      unless_invalid(", so the output '" + output.name + "' is left out", [&] {
        HostArray array = at_best_fit(output.name, output.value, evaluator, done.result);
        done.contents.push_back(value_entry(output.path, output.value, std::move(array)));
      });
    }
  }
  for (const Job::FitAttachment& attachment : job.fit_attachments()) {
    unless_invalid(", so a part of /" + attachment.group + " is left out", [&] {
      const HostArray whole = compute(attachment, evaluator, done.result);
      const double* next = whole.data();
      for (const auto& [path, shape] : attachment.parts) {
        done.contents.push_back({path[0], {shape, std::vector(next, next + shape.size())}});
        next += shape.size();
      }
    });
  }
  std::ranges::move(labels_of(job), std::back_inserter(done.contents));
  return done;
}

}  // namespace knode::io::detail
