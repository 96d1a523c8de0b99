// The constructor that copies a job with Asimov data in place of its real data.

#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/asimov_builder.hpp>
#include <knode/inference/warnings.hpp>
#include <knode/io/job.hpp>
#include <knode/io/output_file.hpp>

#include <algorithm>
#include <iterator>
#include <set>

namespace knode::io {
namespace {

// Returns the first two parts of a path. For example, "/projections/nll" holds everything that the
// node 'nll' adds to /projections.
std::string group_of(const std::string& path) {
  return path.substr(0, path.find('/', path.find('/', 1) + 1));
}

}  // namespace

Job::Job(const Job& real, const std::vector<double>& truth)
    : graph_(real.graph_.split()),
      labels_(real.labels_),
      warnings_(real.warnings_),
      fields_(real.fields_),
      text_(real.text_),
      files_(real.files_),
      poi_(real.poi_),
      offered_pois_(real.offered_pois_) {
  knode::detail::require(real.graph_.has_objective(), "Asimov data needs an objective");
  knode::detail::require(std::ssize(truth) == real.graph_.parameters().size(),
                         "Asimov data needs a value for each parameter");
  knode::detail::graph::AsimovBuilder asimov(real.graph_, graph_, truth);
  asimov.copy_names();
  std::ranges::move(asimov_warnings(real.graph_), std::back_inserter(warnings_));
  std::ranges::move(truth_warnings(real.graph_), std::back_inserter(warnings_));
  const auto copy = [&](const std::vector<Output>& from, std::vector<Output>& to) {
    for (const auto& [name, path, original] : from) {
      if (const Value value = asimov(original)) {
        to.push_back({name, path, value});
      } else {
        warnings_.push_back("'" + name + "' needs the real data, so it is left out");
      }
    }
  };
  copy(real.outputs_, outputs_);
  copy(real.derived_, derived_);

  // A node's attachments are useful only together, so a group that lacks one is left out whole.
  std::set<std::string> incomplete;
  for (const auto& [name, path, original] : real.attachments_) {
    attachments_.push_back({name, path, path.starts_with("/asimov/") ? Value() : asimov(original)});
    if (!attachments_.back().value) incomplete.insert(group_of(path));
  }
  std::erase_if(attachments_,
                [&](const Output& each) { return incomplete.contains(group_of(each.path)); });
  std::erase_if(labels_,
                [&](const auto& label) { return incomplete.contains(group_of(label.first)); });
  for (FitAttachment attachment : real.fit_attachments_) {
    attachment.value = asimov(attachment.value);
    if (attachment.variance) attachment.variance = asimov(attachment.variance);
    if (attachment.value) fit_attachments_.push_back(std::move(attachment));
  }
  for (const auto& [name, value] : asimov.data())
    attachments_.push_back({name, "/asimov/" + path_part(name), value});
}

}  // namespace knode::io
