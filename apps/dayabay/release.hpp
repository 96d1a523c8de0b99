#pragma once

// The Daya Bay collaboration's data release, in its HDF5 form, as it is published.

#include <knode/graph/parameters.hpp>
#include <knode/graph/setting.hpp>

#include <filesystem>

namespace knode::dayabay {

using Names = std::vector<std::string>;

inline const Names detectors{"AD11", "AD12", "AD21", "AD22", "AD31", "AD32", "AD33", "AD34"};
inline const Names periods{"6AD", "8AD", "7AD"};
inline const Names reactors{"R1", "R2", "R3", "R4", "R5", "R6"};
inline const Names isotopes{"U235", "U238", "Pu239", "Pu241"};

inline constexpr Index halls = 3;
inline constexpr double seconds_per_day = 86400;

/// Whether a detector took data in a period.
bool is_live(Index detector, Index period);

/// Curves over the same points: y is [curve, point].
struct Curves {
  HostArray x, y;
};

/// Sums over the days of each period, for [detector, period].
struct Exposure {
  HostArray seconds;        ///< live time times efficiency
  HostArray accidentals;    ///< their expected number
  HostArray antineutrinos;  ///< that each reactor emitted in that time, along a third axis
};

/// Whatever is missing or malformed throws an InputError that names the file.
class Release {
 public:
  /// The folder with dataset_info.yaml, or one in which the Python package is unpacked.
  explicit Release(const std::filesystem::path& folder);

  std::vector<std::filesystem::path> files() const;

  /// A parameter with its constraint, from parameters/FILE.yaml, under these nested keys.
  ParameterSettings parameter(const std::string& file, const Names& keys) const;
  double number(const std::string& file, const Names& keys) const;
  /// Of these parameters of a group, which the file must list in this order.
  HostArray correlation(const std::string& file, const std::string& group,
                        const Names& names) const;
  /// The column of parameters/FILE.tsv.
  HostArray edges(const std::string& file) const;

  /// The datasets PREFIX + name, with the field E_MeV and this one.
  Curves curves(const std::string& file, const std::string& prefix, const Names& names,
                const std::string& field) const;
  /// The relative errors, "corr" or "uncorr", of each isotope's spectrum.
  Curves spectrum_errors(const std::string& kind) const;
  HostArray iav_matrix() const;
  Exposure exposure() const;

  /// Those of all histograms.
  const HostArray& fine_edges() const { return fine_edges_; }
  /// [detector, period, fine bin] of the datasets PREFIX + detector in dayabay_FILE_PERIOD.hdf5.
  HostArray histograms(const std::string& file, const std::string& prefix) const;

 private:
  template <class Use>
  auto with_yaml(const std::filesystem::path& file, Use use) const;
  std::filesystem::path yaml_path(const std::string& file) const;

  std::filesystem::path folder_;
  HostArray fine_edges_ = linspace(0, 12, 241);
  mutable std::map<std::filesystem::path, Setting> parsed_;
};

}  // namespace knode::dayabay
