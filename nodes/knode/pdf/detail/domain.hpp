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
  /// An array [region, observable]. Region 0 is the whole range, and the others are the sub-ranges.
  std::vector<Limits> limits;

  explicit Domain(const Model& model, const std::vector<SubRange>& sub_ranges = {});

  /// Returns the number of observables.
  int width() const { return static_cast<int>(observables.size()); }
  int regions() const { return static_cast<int>(limits.size()) / width(); }
  /// Returns the index of an observable. Throws an InputError for an unknown name.
  int position_of(const std::string& observable) const;
  /// Returns the limits of each observable in a box. The limits of a discrete observable lie
  /// between its categories.
  std::vector<Limits> limits_of(const SubRange& box) const;
  /// Returns the limits of each observable in each fitted region.
  std::vector<std::vector<Limits>> fitted() const;
  /// Returns the edges of equal bins over the range. A discrete observable gets one bin for each
  /// category instead.
  std::vector<double> edges(int observable, Index bins) const;
};

}  // namespace knode::detail::pdf
