#pragma once

// A HistFactory workspace that has been checked, with its measurement applied.

#include <knode/graph/parameters.hpp>

#include <array>

namespace knode::detail::workspace {

/// The types are in alphabetical order, which is also the order of their parameters.
enum class ModifierType { histosys, lumi, normfactor, normsys, shapefactor, shapesys, staterror };

inline constexpr std::array modifier_names{"histosys",    "lumi",     "normfactor", "normsys",
                                           "shapefactor", "shapesys", "staterror"};

/// Returns whether a modifier of this type has a parameter for each bin.
inline bool is_per_bin(ModifierType type) { return type >= ModifierType::shapefactor; }

struct Modifier {
  ModifierType type;
  /// The position of the modifier's ParameterSet, and the element of that set for the first bin.
  Index set = 0, first = 0;
  /// For a normsys, each vector holds one factor. For a histosys, they hold the varied yields. For
  /// a staterror or a shapesys, `high` holds the errors.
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
  /// The settings of each parameter, which include its Gaussian constraint.
  std::vector<ParameterSettings> elements;
  /// The Poisson constraints of a shapesys: `counts` are observed where tau times the parameter is
  /// expected.
  std::vector<double> tau, counts;

  Shape shape() const { return is_per_bin(type) ? Shape{std::ssize(elements)} : Shape(); }
};

struct Specification {
  /// The channels are in the alphabetical order of their names.
  std::vector<Channel> channels;
  std::vector<ParameterSet> sets;
  std::string measurement, poi;
};

/// Returns a whole number that changes if any of the specification's numbers changes. Checkpoints
/// store it.
double fingerprint(const Specification& specification);

}  // namespace knode::detail::workspace
