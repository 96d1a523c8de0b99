#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace knode::detail::fusion {

/// Compiled kernels in a folder, one file each. Any number of processes may use it at once. Nothing
/// here throws: what cannot be read is compiled again, and what cannot be written is not kept.
class DiskCache {
 public:
  /// With an empty path, nothing is kept. Once the files take more than `most_bytes`, those that
  /// were used longest ago are removed.
  explicit DiskCache(std::filesystem::path folder, std::uintmax_t most_bytes = 256 << 20)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  /// KNODE_CACHE_DIR, or else knode/kernels in XDG_CACHE_HOME or in ~/.cache.
  static std::filesystem::path usual_folder();

  /// Empty unless a whole file has exactly this key, and belongs to this user or to root.
  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, const std::string& code) const;

 private:
  std::filesystem::path file_of(const std::string& key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace knode::detail::fusion
