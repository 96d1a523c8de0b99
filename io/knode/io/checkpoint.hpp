#pragma once

#include <knode/inference/campaign.hpp>

#include <chrono>
#include <filesystem>

namespace knode::io {

/// A checkpoint in an HDF5 file, which is replaced whole or not at all.
class CheckpointFile : public Checkpoint {
 public:
  /// `settings` is any text that, with the graph's data and parameters, decides the results. A file
  /// that is there and was saved for other ones is refused. It saves at most every `seconds`.
  CheckpointFile(std::filesystem::path file, const Graph& graph, const std::string& settings,
                 double seconds);

  /// Throws an InputError if the results do not match their checksum.
  std::vector<double> load() override;
  void offer(std::span<const double> results) override;
  /// For when the results are safe elsewhere.
  void remove() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::filesystem::path file_;
  std::vector<double> fingerprint_;
  std::chrono::duration<double> period_;
  std::chrono::time_point<Clock, std::chrono::duration<double>> due_;
};

}  // namespace knode::io
