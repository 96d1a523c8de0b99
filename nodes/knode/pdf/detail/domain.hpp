#pragma once

#include <knode/pdf/detail/limits.hpp>
#include <knode/pdf/model.hpp>

namespace knode::detail::pdf {

/// The checked observables of a model, and the regions that are fitted.
struct Domain {
  /// The range of a discrete observable reaches half a step beyond its outer categories.
  std::vector<Observable> observables;
  std::map<std::string, std::vector<double>> categories;
  bool extended = true;
  /// [region, observable]. Region 0 is the whole range, and the others are the sub-ranges.
  std::vector<Limits> limits;

  explicit Domain(const Model& model, const std::vector<SubRange>& sub_ranges = {});

  int width() const { return static_cast<int>(observables.size()); }
  int regions() const { return static_cast<int>(limits.size()) / width(); }
  int position_of(const std::string& observable) const;
  /// The limits of each observable in a box. Those of a discrete one lie between its categories.
  std::vector<Limits> limits_of(const SubRange& box) const;
  /// The same for each fitted region.
  std::vector<std::vector<Limits>> fitted() const;
  /// Of equal bins, or of one bin for each category.
  std::vector<double> edges(int observable, Index bins) const;
};

}  // namespace knode::detail::pdf
