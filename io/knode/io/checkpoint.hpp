#pragma once

#include <knode/inference/campaign.hpp>

#include <chrono>
#include <filesystem>

namespace knode::io {

/// A checkpoint in an HDF5 file, which is replaced whole or not at all.
class CheckpointFile : public Checkpoint {
 public:
  /// `settings` is any text that, together with the graph's data and parameters, determines the
  /// results. Throws an InputError if the file exists and was saved for other data, parameters or
  /// settings. At least `seconds` pass between two saves.
  CheckpointFile(std::filesystem::path file, const Graph& graph, const std::string& settings,
                 double seconds);

  /// Returns the saved results, or an empty vector if there is no file. Throws an InputError if the
  /// results do not match their checksum.
  std::vector<double> load() override;
  /// Saves the results if a save is due.
  void offer(std::span<const double> results) override;
  /// Removes the file. Call this once the results have been saved elsewhere.
  void remove() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::filesystem::path file_;
  std::vector<double> fingerprint_;
  std::chrono::duration<double> period_;
  std::chrono::time_point<Clock, std::chrono::duration<double>> due_;
};

}  // namespace knode::io
