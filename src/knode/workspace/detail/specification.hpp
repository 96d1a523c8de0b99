#pragma once

// A HistFactory workspace that has been checked, with its measurement applied.

#include <knode/graph/parameters.hpp>

#include <array>

namespace knode::detail::workspace {

/// In alphabetical order, which is also the order of their parameters.
enum class ModifierType { histosys, lumi, normfactor, normsys, shapefactor, shapesys, staterror };

inline constexpr std::array modifier_names{"histosys",    "lumi",     "normfactor", "normsys",
                                           "shapefactor", "shapesys", "staterror"};

/// Whether it has a parameter for each bin.
inline bool is_per_bin(ModifierType type) { return type >= ModifierType::shapefactor; }

struct Modifier {
  ModifierType type;
  /// The position of its ParameterSet, and the element of that set for the first bin.
  Index set = 0, first = 0;
  /// One factor each for a normsys, and the yields of a histosys. `high` also holds the errors of a
  /// staterror or a shapesys.
  std::vector<double> low, high;
};

struct Sample {
  std::string name;
  std::vector<double> nominal;
  std::vector<Modifier> modifiers;
};

struct Channel {
  std::string name;
  std::vector<double> data;
  std::vector<Sample> samples;
};

/// The parameter, or the array of parameters, that all modifiers of one name share.
struct ParameterSet {
  std::string name;
  ModifierType type;
  /// They hold the Gaussian constraints.
  std::vector<ParameterSettings> elements;
  /// The Poisson constraints of a shapesys: `counts` are observed where tau times the parameter is
  /// expected.
  std::vector<double> tau, counts;

  Shape shape() const { return is_per_bin(type) ? Shape{std::ssize(elements)} : Shape(); }
};

struct Specification {
  /// In the alphabetical order of their names.
  std::vector<Channel> channels;
  std::vector<ParameterSet> sets;
  std::string measurement, poi;
};

/// A whole number that changes with any of the specification's numbers. Checkpoints store it.
double fingerprint(const Specification& specification);

}  // namespace knode::detail::workspace
