#pragma once

// An HDF5 file can refer to other files by external links, virtual datasets and external storage.
// Reads record the files that they reach, so that no output replaces one of them.

#include <filesystem>

namespace knode::io::detail {

/// For the lifetime of this object, the files that this thread records count as parts of `input`.
class InputScope {
 public:
  explicit InputScope(const std::filesystem::path& input);
  ~InputScope();
  InputScope(const InputScope&) = delete;
  InputScope& operator=(const InputScope&) = delete;

  static void record(const std::filesystem::path& file);

 private:
  const std::filesystem::path& input_;
  const InputScope* outer_;
};

/// Returns true if a read of the current version of `input` has reached the file.
bool has_reached(const std::filesystem::path& input, const std::filesystem::path& file);

}  // namespace knode::io::detail
