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

/// Returns whether a detector took data in a period.
bool is_live(Index detector, Index period);

/// Curves that share the points x. The shape of y is [curve, point].
struct Curves {
  HostArray x, y;
};

/// Sums over the days of each period, in the shape [detector, period].
struct Exposure {
  HostArray seconds;        ///< live time times efficiency
  HostArray accidentals;    ///< the expected number of accidental coincidences
  HostArray antineutrinos;  ///< the number that each reactor emitted, along a third axis
};

/// Reads the files of the release. If anything is missing or malformed, its functions throw an
/// InputError that names the file.
class Release {
 public:
  /// `folder` is the folder with dataset_info.yaml, or a folder into which the release's Python
  /// package was unpacked.
  explicit Release(const std::filesystem::path& folder);

  std::vector<std::filesystem::path> files() const;

  /// Returns the parameter under these nested keys in parameters/FILE.yaml, with its constraint.
  ParameterSettings parameter(const std::string& file, const Names& keys) const;
  double number(const std::string& file, const Names& keys) const;
  /// Returns the correlation matrix of a group's parameters, which the file must list in the order
  /// of `names`.
  HostArray correlation(const std::string& file, const std::string& group,
                        const Names& names) const;
  /// Returns the column of increasing numbers in parameters/FILE.tsv.
  HostArray edges(const std::string& file) const;

  /// Returns a curve for each name, from the dataset PREFIX + name in FILE.hdf5. x is the dataset's
  /// field E_MeV, and y is the given field.
  Curves curves(const std::string& file, const std::string& prefix, const Names& names,
                const std::string& field) const;
  /// Returns the relative errors of each isotope's spectrum. `kind` is "corr" or "uncorr".
  Curves spectrum_errors(const std::string& kind) const;
  /// Returns the matrix of the energy loss in the inner acrylic vessel.
  HostArray iav_matrix() const;
  Exposure exposure() const;

  /// Returns the edges that all histograms of the release share.
  const HostArray& fine_edges() const { return fine_edges_; }
  /// Returns the datasets PREFIX + detector of the files dayabay_FILE_PERIOD.hdf5, in the shape
  /// [detector, period, fine bin].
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
