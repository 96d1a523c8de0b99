#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace knode::detail::fusion {

/// Keeps compiled kernels in a folder, with one file for each. Any number of processes may use the
/// folder at once. No function here throws: a kernel that cannot be read is compiled again, and one
/// that cannot be written is not kept.
class DiskCache {
 public:
  /// With an empty path, nothing is kept. Once the files take more than `most_bytes`, the least
  /// recently used ones are removed.
  explicit DiskCache(std::filesystem::path folder, std::uintmax_t most_bytes = 256 << 20)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  /// Returns KNODE_CACHE_DIR, or else knode/kernels in XDG_CACHE_HOME or in ~/.cache.
  static std::filesystem::path usual_folder();

  /// Returns the code for this key. The result is empty unless an undamaged file has exactly this
  /// key, belongs to this user or to root, and cannot be written by others.
  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, const std::string& code) const;

 private:
  std::filesystem::path file_of(const std::string& key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace knode::detail::fusion
